"""The report's list inspector: sampled queries, each model's list, and the trust busters."""

from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from wikirecs.data.batch import Batch
from wikirecs.data.urls import link
from wikirecs.data.visits import Catalogue
from wikirecs.prediction.content_reasons import ContentReasons
from wikirecs.prediction.related import Related
from wikirecs.recommenders.filling import join
from wikirecs.runtime.clock import to_minute
from wikirecs.runtime.ragged import Array, Ragged
from wikirecs.scoring.outcomes import Fold
from wikirecs.scoring.results import Results, select

EDITORS = 150
# A trust buster is in this top of a list, unrelated to the history by editors, title or content.
TOP = 5
SHOWN = 20
WORST = 3
PLAIN, SEEN, UNRELATED = range(3)


@dataclass(frozen=True)
class Inspection:
    """The inspector's data, and each model's trust busters."""

    # For the page's script: `models`, `pages` as [label, link], and `cases` that index them.
    data: dict[str, Any]
    # model, rate, and its `worst` cases
    busters: list[dict[str, Any]]


def inspect(fold: Fold, results: Results, article_url: str, positive: float) -> Inspection:
    """Sample a fold's queries, and mark each listed page as seen, unrelated or neither."""
    split, rows = fold.split, _sample(fold)
    batch, catalogue = split.batch(rows, 0), split.snapshot.visits.catalogue
    ndcg = {
        row["model"]: row["value"] for row in select(results.scores, subset="all", metric="ndcg")
    }
    whole = {name: fold.lists[name].take(rows) for name in sorted(ndcg, key=lambda m: -ndcg[m])}
    lists = {name: pages.head(SHOWN) for name, pages in whole.items()}
    rules, edited = split.snapshot.rules, "edited" if results.wiki else "visited"
    histories, targets = batch.seen.pages, split.targets.take(rows)
    tops = reduce(join, (pages.head(TOP) for pages in lists.values()), histories.head(0))
    tops = tops.keep(~tops.repeats() & ~histories.holds(tops))
    names = catalogue.pages["name"]  # Read first, so that the models' catalogue shares it.
    related = Related.of(split.fit, batch.catalogue, np.append(histories.values, tops.values))
    sources = (
        related.by_editors(batch.editors, histories, tops)[0],
        related.by_titles(batch.catalogue, histories, tops),
    )
    apart = tops.keep((sources[0] < 0) & (sources[1] < 0))
    reasons = _reasons(batch, tops, catalogue, edited)
    index: dict[int, int] = {}
    rated = split.ratings

    def indexed(pages: Array) -> list[int]:
        return [index.setdefault(page, len(index)) for page in pages.tolist()]

    cases: list[dict[str, Any]] = []
    for row, name in enumerate(catalogue.editor_labels(batch.editors).to_pylist()):
        history, own = histories[row], [pages[row] for pages in lists.values()]
        unrelated = set(apart[row].tolist()) - reasons[row].keys()
        seen = set(history.tolist())
        ranks = [_ranks(pages[row], targets[row]) for pages in whole.values()]
        best = np.min([np.full(len(targets[row]), np.inf), *ranks], axis=0)
        order = np.argsort(best, kind="stable")[: 5 * SHOWN]
        own_targets, first = targets[row][order], split.targets.offsets[rows[row]]
        liked = (
            np.ones(len(best), bool) if rated is None else rated[first:][: len(best)] >= positive
        )
        # A resurfacing target is shown however long ago it was visited.
        places = np.flatnonzero((np.arange(len(history)) < SHOWN) | np.isin(history, own_targets))
        explained = indexed(np.array([*reasons[row]]))
        cases.append({
            "editor": name,
            "moment": to_minute(batch.moments[row]) * (rules.ordered and rules.has_times),
            "visits": int(batch.history.lengths[row]),
            "pages": len(history),
            "history": indexed(history[places]),
            "places": (places + 1).tolist(),
            "targets": indexed(own_targets),
            "allTargets": len(targets[row]),
            "ratings": _ratings(fold, first + order),
            "resurfacing": not seen.isdisjoint(targets[row].tolist()),
            "discovery": not seen.issuperset(targets[row].tolist()),
            "ranks": [int(r[liked].min()) if np.isfinite(r[liked]).any() else 0 for r in ranks],
            "lengths": [int(pages.lengths[row]) for pages in whole.values()],
            "lists": [indexed(pages) for pages in own],
            "reasons": dict(zip(explained, reasons[row].values(), strict=True)),
            "marks": [_marks(pages, seen, unrelated) for pages in own],
        })  # fmt: skip
    # The page opens on the first: a hit, with a history that can be taken in at a glance.
    cases.sort(key=lambda case: (not any(case["ranks"]), abs(case["pages"] - SHOWN // 2)))
    pages = np.array(list(index), np.int64)
    titles = names.take(pages).to_pylist()
    labels = catalogue.page_labels(pages).to_pylist()
    data = {
        "models": list(lists),
        "pages": [
            [label, link(article_url, title)] for label, title in zip(labels, titles, strict=True)
        ],
        "cases": cases,
        "positive": positive,
        "words": {word: results.say(word) for word in ("editor", "page", "visit")},
    }
    return Inspection(data, [_busters(name, column, data) for column, name in enumerate(lists)])


def _reasons(batch: Batch, pages: Ragged, names: Catalogue, edited: str) -> list[dict[int, str]]:
    """For each query, what the catalogue says for its `pages`."""
    found: list[dict[int, str]] = [{} for _ in range(len(batch))]
    if view := batch.view.catalogue:
        content = ContentReasons(batch, view, names, edited)
        for row, page, *texts in zip(
            pages.owners,
            pages.values.tolist(),
            content.by_links(pages),
            content.by_topic(pages),
            strict=True,
        ):
            if any(texts):
                found[row][page] = texts[0] or texts[1]
    return found


def _marks(pages: Array, seen: set[int], unrelated: set[int]) -> list[int]:
    return [
        SEEN if page in seen else UNRELATED if page in unrelated and place < TOP else PLAIN
        for place, page in enumerate(pages.tolist())
    ]


def _sample(fold: Fold) -> Array:
    """One random query from each of some random editors. Editors are in hash order already."""
    queries = np.random.default_rng(0).permutation(np.flatnonzero(fold.weights))
    _, first = np.unique(fold.split.queries.editor[queries], return_index=True)
    return np.asarray(queries[first[:EDITORS]])


def _ranks(listed: Array, targets: Array) -> Array:
    """Each target's rank in a list, or infinity."""
    rank = {page: place for place, page in enumerate(listed.tolist(), 1)}
    return np.array([rank.get(page, np.inf) for page in targets.tolist()], float)


def _ratings(fold: Fold, targets: Array) -> list[tuple[str, list[float]]]:
    """The actual ratings of the targets at these positions, and then each model's predictions."""
    if fold.split.ratings is None:
        return []
    made = [(n, p.ratings.values) for n, p in fold.predictions.items() if p.ratings is not None]
    columns = [("Actual", fold.split.ratings), *made]
    return [(name, ratings[targets].astype(float).round(2).tolist()) for name, ratings in columns]


def _busters(model: str, column: int, data: dict[str, Any]) -> dict[str, Any]:
    cases = data["cases"]
    counts = [case["marks"][column].count(UNRELATED) for case in cases]
    listed = sum(len(case["marks"][column][:TOP]) for case in cases)
    # The longer the history, the less excuse for missing all of it.
    order = sorted(range(len(cases)), key=lambda i: (-counts[i], -cases[i]["visits"]))
    worst: dict[int, dict[str, Any]] = {}
    for i in (i for i in order if counts[i] and len(worst) < WORST):
        page = cases[i]["lists"][column][cases[i]["marks"][column].index(UNRELATED)]
        case = {"case": i, "editor": cases[i]["editor"], "count": counts[i]}
        worst.setdefault(page, case | {"page": data["pages"][page][0]})
    return {"model": model, "rate": sum(counts) / max(listed, 1), "worst": list(worst.values())}
