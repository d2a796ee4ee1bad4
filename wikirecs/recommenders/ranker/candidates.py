"""Candidate generation and features for the ranker.

All is read from the history, the as-of view and fitted signals. So one function serves learning and
ranking, and a query from the fit period gets the features that it would have had at the time.
"""

from concurrent.futures import ThreadPoolExecutor
from functools import reduce
from types import MappingProxyType
from typing import NamedTuple, Protocol

import numpy as np

from wikirecs.data.as_of import AsOfView
from wikirecs.data.batch import Batch
from wikirecs.data.visits import Catalogue
from wikirecs.data.words import words_of
from wikirecs.recommenders.filling import join
from wikirecs.recommenders.ranker.collaborative import Fitted, MatrixFeatures, NetworkFeatures
from wikirecs.recommenders.ranker.content_features import ContentFeatures
from wikirecs.recommenders.ranker.history_features import Features, HistoryFeatures
from wikirecs.recommenders.signals.base import Sums, latest_pages, totals
from wikirecs.recommenders.signals.titles import Vectors, matches
from wikirecs.recommenders.signals.transitions import follow
from wikirecs.recommenders.signals.trending import trend
from wikirecs.runtime.clock import DAY, FOREVER, HOUR
from wikirecs.runtime.ragged import Array, Ragged

# The weight of each feature in the prior odds of a new page.
_EVIDENCE = {
    "title_lately": 1, "walk": 1, "transitions": 1, "trend": 0.01, "links_out": 1, "links_added": 1,
    "links_in": 1, "text_to_best": 0.3, "network_to_best": 10, "ridge_2_to_best": 2,
    "neighbours_0_to_best": 0.5,
}  # fmt: skip
# History features read this many visits, which bounds the cost of a query.
_LATEST_VISITS = 500


class Part(Protocol):
    """A source of candidates and features for one batch."""

    def proposals(self) -> list[Ragged]:
        """Lists of candidates, each with a row per query."""

    def of(self, pages: Ragged, is_new: Array, /) -> Features:
        """Features of all the candidates, each in the shape of `pages.values`."""


class Signals(NamedTuple):
    """What the ranker reads, which depends on the log and on the protocol."""

    # Whether pages of the history can be listed, and whether many of them are wanted at once.
    returns: bool = True
    several: bool = False
    # Whether the log has times, without which the as-of view is of no use.
    times: bool = True
    fitted: Fitted = MappingProxyType({})


class Candidates(NamedTuple):
    """Each query's candidate pages. Flat arrays have the shape of `pages.values`."""

    pages: Ragged
    is_new: Array
    features: Features
    # Heuristic log-odds, which the trees correct. With too little data, these are the scores.
    prior: Array

    def table(self, candidates: Array | None = None) -> Array:
        """The features of these candidates, or of all: float32, shape (features, candidates)."""
        size = len(self.prior if candidates is None else candidates)
        table = np.empty((len(self.features), size), np.float32)
        for row, values in zip(table, self.features.values(), strict=True):
            row[:] = values if candidates is None else values[candidates]
        return table


def build_indexes(view: AsOfView, catalogue: Catalogue) -> None:
    """Build the view's indexes and the titles' words at once: most of the wait for a first list."""
    with ThreadPoolExecutor(1) as pool:
        words = pool.submit(words_of, catalogue)
        view.prepare()
        words.result()


def make_candidates(
    batch: Batch,
    signals: Signals = Signals(),  # noqa: B008
    targets: Ragged | None = None,
) -> Candidates:
    """Gather each query's candidates from every signal, and compute their features.

    A query whose `targets` are all missed gets none, since nothing can be learnt from it.
    """
    seen, view = batch.seen.pages, batch.view.catalogue
    parts: list[Part] = [_History(batch, signals)]
    parts += [_Recent(batch, signals)] if signals.times else []
    parts += (
        [kind(batch, signals.fitted) for kind in (MatrixFeatures, NetworkFeatures)]
        if signals.fitted
        else []
    )
    # This goes last, so that trees fitted without a catalogue still find their features.
    parts += [ContentFeatures(batch, view)] if view else []
    pages = reduce(join, [pages for part in parts for pages in part.proposals()])
    pages = pages.keep(
        ~pages.repeats() & ~(batch.excluded if signals.returns else seen).holds(pages)
    )
    if targets is not None:
        pages = pages.head(pages.lengths * (totals(targets, pages.holds(targets)) > 0))
    is_new, features = ~seen.holds(pages), Features()
    for part in parts:
        features |= part.of(pages, is_new)
    evidence = sum(
        weight * features[name] for name, weight in _EVIDENCE.items() if name in features
    )
    repeat = (features["by_hours"] + features["by_steps"]) / 2 if signals.returns else 1
    repeat = np.where(np.less(repeat, 0), 1e-4, repeat)  # It was seen before `_LATEST_VISITS`.
    # The history's pages share odds of 1, so where many are wanted, each has less.
    scale = 3000 if signals.several and signals.returns else 100
    prior = np.log(np.where(is_new, 1e-4 + np.asarray(evidence) / scale, repeat))
    return Candidates(pages, is_new, features, prior)


class _History:
    """Candidates and features from the editor's own history."""

    def __init__(self, batch: Batch, signals: Signals) -> None:
        self.batch, self.count = (
            batch.latest(_LATEST_VISITS) if signals.returns else batch,
            80 if signals.several else 30,
        )
        self.own: Features = {}
        if signals.returns:
            history = HistoryFeatures(self.batch)
            self.own, self.of_queries = history.of_pages(), history.of_queries()
            self.of_queries["history"] = batch.history.lengths
        else:
            ends = (batch.times.tail(count).head(1) for count in (1, 2))
            last, before = (totals(times, times.values) for times in ends)
            self.of_queries = {
                "history": batch.history.lengths,
                "idle": (batch.moments - last) / HOUR,
                "last_pause": (last - before) / HOUR,
            }

    def proposals(self) -> list[Ragged]:
        seen = self.batch.seen.pages
        if not self.own:
            return []
        return [seen.head(30), Sums(seen, self.own["by_hours"]).top(self.count).keys]

    def of(self, pages: Ragged, _is_new: Array) -> Features:
        place = self.batch.seen.pages.find(pages)
        features = {name: np.append(values, -1)[place] for name, values in self.own.items()}
        return features | {name: values[pages.owners] for name, values in self.of_queries.items()}


class _Recent:
    """Candidates and features from the as-of view: titles, co-editors and trends."""

    def __init__(self, batch: Batch, signals: Signals) -> None:
        self.batch, self.starts = batch, latest_pages(batch, 100, 1)
        self.titles = _Titles(batch, self.starts)
        self.signals = {
            "transitions": follow(batch, latest_pages(batch, 30, 1), 5, 8, 1, arrivals=True),
            "walk": _walk(batch, self.starts),
            "trend": trend(batch, 1000),
        }

    def proposals(self) -> list[Ragged]:
        batch, seen = self.batch, self.batch.seen.pages
        return [
            matches(batch, self.titles.ever).without(seen).top(50).keys,
            matches(batch, self.titles.now).without(seen).top(15).keys,
            *(signal.without(seen).top(30).keys for signal in self.signals.values()),
            batch.view.latest_pages(15),
        ]

    def of(self, pages: Ragged, is_new: Array) -> Features:
        batch, starts = self.batch, self.starts.keys
        popularity = np.log(batch.view.count(starts, arrivals=True).clip(1))
        of_queries = {
            "usual_popularity": totals(starts, popularity) / (starts.lengths + 1),
            "coherence": self.titles.coherence(),
        }
        features = {name: values[pages.owners] for name, values in of_queries.items()}
        features |= {name: signal.at(pages) for name, signal in self.signals.items()}
        last_time = np.append(batch.seen.last_time, FOREVER)[batch.seen.pages.find(pages)]
        return features | self.titles.features(pages, is_new) | _activity(batch, pages, last_time)


class _Titles:
    """Title features, from the history's latest pages and their weights in `starts`."""

    def __init__(self, batch: Batch, starts: Sums) -> None:
        self.batch, self.starts = batch, starts
        self.vectors = vectors = Vectors.of(batch, starts.keys)
        self.now = vectors.blend(starts.values == 1)
        self.now = self.now.keep(self.now.values > 0)
        self.lately = vectors.blend(starts.values)
        self.ever = vectors.blend(np.sqrt(starts.values))
        self.uses = Sums.of(vectors.words, np.ones(len(vectors.weights)))

    def coherence(self) -> Array:
        """How much each history's titles share words: float64, shape (queries,)."""
        vectors, starts = self.vectors, self.starts
        shared = vectors.total((self.uses.at(vectors.words) > 1) * vectors.weights**2)
        whole = totals(starts.keys, starts.values) + 0.5
        return np.divide(totals(starts.keys, shared * starts.values), whole)

    def features(self, pages: Ragged, is_new: Array) -> Features:
        titles, own = Vectors.of(self.batch, pages), self.starts.at(pages)
        # A page of the history matches itself, which says nothing.
        uses = self.uses.at(titles.words) - (own > 0)[titles.sources]
        now = titles.dot(self.now)
        return {
            "title_now": now,
            "title_now_share": now / (totals(pages, now * is_new)[pages.owners] + 1e-3),
            "title_lately": (titles.dot(self.lately) - own).round(6).clip(0),
            "title_ever": (titles.dot(self.ever) - np.sqrt(own)).round(6).clip(0),
            "title_covered": titles.total((uses > 0) * titles.weights**2),
            "title_common": titles.total(np.log1p(uses) * titles.weights**2),
            "title_rarity": titles.total((uses > 0) * titles.weights) * titles.norms,
            "title_length": titles.norms,
        }


def _walk(batch: Batch, starts: Sums) -> Sums:
    """Score the latest pages of the editors who most recently arrived at `starts`."""
    found = batch.view.visits_to(starts.keys, 8, arrivals=True)
    shares = starts.values / batch.view.count(starts.keys, arrivals=True).clip(1)
    editors = Sums.of(found.pages.like(found.editors), shares[found.sources])
    editors = editors.keep(editors.keys.values != batch.editors[editors.keys.owners]).top(15)
    found = batch.view.visits_by(editors.keys, 60)
    shares = editors.values / np.sqrt(np.bincount(found.sources, minlength=len(editors.values)))
    return Sums.of(found.pages, shares[found.sources])


def _activity(batch: Batch, pages: Ragged, last_time: Array) -> Features:
    """Features of everyone's recent visits. `last_time` is that of the editor's own last."""
    view, now = batch.view, batch.moments
    last, quiet = view.visits_to(pages, 3), np.full(len(pages.values), 1e6)
    age = (now[last.pages.owners] - last.times) / HOUR
    by_others = last.editors != batch.editors[last.pages.owners]
    np.minimum.at(quiet, last.sources[by_others], age[by_others])
    visits, in_an_hour, in_a_week = view.counts(pages, [now - HOUR, now - 7 * DAY])
    editors, in_a_day, in_a_month = view.counts(pages, [now - DAY, now - 30 * DAY], arrivals=True)
    return {
        "others_quiet": quiet,
        "others_since": np.bincount(last.sources, last.times > last_time[last.sources], len(quiet)),
        "editors": editors,
        "loyalty": visits / editors.clip(1),
        "visits_in_an_hour": in_an_hour,
        "editors_in_a_day": in_a_day,
        "visits_in_a_week": in_a_week,
        "editors_in_a_month": in_a_month,
    }
