"""Lists and predicted ratings that were made elsewhere, from a file."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wikirecs.data.predictions import Predictions
from wikirecs.data.visits import numbers_of
from wikirecs.errors import InputError
from wikirecs.io import values
from wikirecs.io.tables import read_columns
from wikirecs.runtime.ragged import Array, Ragged
from wikirecs.splits.split import Split

_COLUMNS = {
    "query": ["query_id", "qid"],
    "editor": ["user", "user_id", "editor_id"],
    "page": ["title", "item", "item_id", "page_id", "movie_id"],
    "rank": ["position"],
    "score": [],
    "prediction": ["predicted_rating", "rating"],
    "model": [],
}


def require_one_fold(folds: int) -> None:
    """Raise `InputError` if there are several folds."""
    if folds > 1:
        raise InputError(
            "Lists made elsewhere need a single fold, since one fold's training data holds "
            "another's answers. Set split.folds=1, or name one fold with --snapshot."
        )


def one_per_editor(split: Split) -> Array:
    """Weights that keep one random query of each editor: float64, shape (queries,).

    An editor's later history holds their earlier targets, so only these queries are exported.
    """
    queries = split.queries
    # The first to finish an exponential race is drawn in proportion to its weight.
    finish = np.random.default_rng(0).exponential(1 / queries.weight)
    order = np.lexsort((finish, queries.editor))
    chosen = order[np.diff(queries.editor[order], prepend=-1) > 0]
    weights = np.zeros(len(queries))
    weights[chosen] = np.bincount(queries.editor, queries.weight)[queries.editor[chosen]]
    return weights


@dataclass(frozen=True)
class OutsideLists:
    """The predictions in one file, by model."""

    predictions: dict[str, Predictions]
    # For each model, how many entries had each fault.
    faults: dict[str, dict[str, int]]
    # Whether the file keeps to the exported queries, so that only those are to be scored.
    exported_only: bool


def read_lists(path: Path, split: Split, k: int) -> OutsideLists:
    """Read a table of `query`, `page`, and `rank`, `score` or `prediction`."""
    table = read_columns(path, _COLUMNS, ["page"])
    names = set(table.column_names)
    if not names & {"rank", "score", "prediction"}:
        raise InputError(
            f"{path} needs a `rank`, `score` or `prediction` column: the order of rows is not "
            "taken as a ranking."
        )
    # Lists made from test's histories hold dev's answers, and only the ids would show the mix-up.
    if "query" not in names and (names & {"rank", "score"} or "editor" not in names):
        raise InputError(
            f"{path} needs a `query` column, with the ids from `wikirecs export questions`. They "
            "tie each list to the snapshot and the split that it was made for."
        )
    exported = one_per_editor(split) > 0
    query = _queries(table, split, exported)
    if not (query >= 0).any():
        raise InputError(
            f"{path} answers none of this snapshot's {split.name} queries. Make the lists from "
            "`wikirecs export questions`, for the same run. Give --test if it was on test."
        )
    exported_only = bool(exported[query[query >= 0]].all())
    asked = exported | (not exported_only)
    catalogue = split.snapshot.visits.catalogue
    exported_keys = split.fit.catalogue.page_keys
    page = numbers_of(table["page"], exported_keys, catalogue.page_keys, catalogue.pages["id"])
    outside = OutsideLists({}, {}, exported_only)
    for model, rows in _models(table, path):
        faults = {"entries for unknown queries": int((query[rows] < 0).sum())}
        rows = rows[query[rows] >= 0]
        lists = ranks = ratings = None
        if names & {"rank", "score"}:
            scores = (
                -_numbers(table, "rank", path)
                if "rank" in names
                else _numbers(table, "score", path)
            )
            lists, ranks = _lists(split, query[rows], page[rows], scores[rows], k, faults)
            lists = lists.like(lists.values) if "rank" in names else lists  # Ranks are no scores.
            faults["missing lists"] = int(
                (asked & (np.bincount(query[rows], minlength=len(asked)) == 0)).sum()
            )
        if "prediction" in names and split.ratings is not None:
            predictions = _numbers(table, "prediction", path)[rows]
            ratings = _ratings(split, query[rows], page[rows], predictions, faults)
        if lists is None and ratings is None:
            raise InputError(f"{path} predicts ratings, but the log has none. Add a `rank` column.")
        outside.predictions[model], outside.faults[model] = (
            Predictions(lists, ratings, ranks),
            faults,
        )
    return outside


def _queries(table: pa.Table, split: Split, exported: Array) -> Array:
    """Each row's query, or -1. Where both are given, its query and its editor must agree."""
    queries, catalogue = split.queries, split.snapshot.visits.catalogue
    editor = (
        numbers_of(table["editor"], catalogue.editor_keys, catalogue.editors["id"])
        if "editor" in table.column_names
        else None
    )
    if editor is not None and "query" not in table.column_names:
        by_editor = np.full(catalogue.n_editors + 1, -1)
        by_editor[queries.editor[exported]] = np.flatnonzero(exported)
        return np.take(by_editor, editor)
    ids = pa.array(split.first_id + np.arange(len(queries))).cast(pa.string())
    query = pc.index_in(table["query"], ids).fill_null(-1).to_numpy().astype(np.int64)
    return query if editor is None else np.where(queries.editor[query] == editor, query, -1)


def _models(table: pa.Table, path: Path) -> Iterator[tuple[str, Array]]:
    """Each model's rows. Without a `model` column, the file's name is the model's."""
    stem = path.name.partition(".")[0]
    column = table["model"] if "model" in table.column_names else pa.nulls(len(table), pa.string())
    column = column.fill_null(stem)
    for model in pc.unique(column).to_pylist():
        yield model, np.flatnonzero(pc.equal(column, model))


def _numbers(table: pa.Table, name: str, path: Path) -> Array:
    try:
        numbers = values.decimals(table[name].combine_chunks())
        values.refuse(numbers.is_null(), "is missing. Fill it in.")
    except values.BadValue as bad:
        raise InputError(f"{path}: the `{name}` of entry {bad.index + 1:,} {bad}") from None
    return np.asarray(numbers)


def _lists(
    split: Split, query: Array, page: Array, scores: Array, k: int, faults: dict[str, int]
) -> tuple[Ragged, Array]:
    """An excluded page makes room for the next. A repeated or unknown one wastes its place."""
    nothing = split.snapshot.visits.catalogue.n_pages
    page = np.where(page < 0, nothing, page).astype(np.int32)
    order = np.lexsort((page, -scores, query))
    lists = Ragged.from_owners(query[order], page[order], len(split.queries)).scored(scores[order])
    excluded = split.batch(np.arange(len(lists)), k).excluded.holds(lists)
    lists = lists.keep(~excluded).head(k)
    named = lists.values != nothing
    unknown = ~named | ~split.knowable(lists.like(np.where(named, lists.values, 0)))
    repeated = lists.repeats() & ~unknown
    faults["excluded pages"] = int(excluded.sum())
    faults["duplicate pages"] = int(repeated.sum())
    faults["unknown pages"] = int(unknown.sum())
    sound = ~(unknown | repeated)
    return lists.keep(sound), lists.positions[sound] + 1


def _ratings(
    split: Split, query: Array, page: Array, predicted: Array, faults: dict[str, int]
) -> Ragged:
    """A target with no prediction stays in the count, at the mean rating of the fit data."""
    known = page >= 0
    order = np.flatnonzero(known)[np.lexsort((predicted[known], query[known]))]
    rated = Ragged.from_owners(query[order], page[order].astype(np.int32), len(split.queries))
    found = rated.find(split.targets)
    faults["duplicate predictions"] = int(rated.repeats().sum())
    faults["missing predictions"] = int((found < 0).sum())
    assert split.fit.rating is not None
    return split.targets.like(np.append(predicted[order], split.fit.rating.mean())[found])
