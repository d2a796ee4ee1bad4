"""Edits, visits, queries and lists as tidy tables, with names in place of numbers."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import product

import numpy as np
import pyarrow as pa

from wikirecs.cleaning.filtering import editor_names
from wikirecs.cleaning.identities import Identities
from wikirecs.cleaning.reading import Chunk, Reader, among
from wikirecs.data.edits import EXTRA, EditLog
from wikirecs.data.visits import Visits
from wikirecs.io.parquet import ROW_GROUP, TIMESTAMP
from wikirecs.runtime.ragged import Array, Ragged, scores_of
from wikirecs.scoring.outcomes import SUBSETS, Fold, Outcomes
from wikirecs.splits.split import Split


def edits(log: EditLog) -> Iterator[pa.Table]:
    """Every edit before cleaning, under the latest names, with all the columns of the source."""
    reader = Reader(log)
    editors, pages = Identities(reader, "editor"), Identities(reader, "page")

    def counted(columns: list[str]) -> Iterator[tuple[Chunk, Array, Array]]:
        for chunk in reader.map(lambda chunk: chunk, ["timestamp", *columns]):
            # A crawl's repeats come from reading with an overlap, not from the wiki.
            chunk = chunk.where(~among(chunk.position, reader.repeats)) if log.roster else chunk
            editor, page = (kind.add(chunk, kind.fingerprints(chunk)) for kind in (editors, pages))
            yield chunk, editor, page

    deque(counted([*editors.columns, *pages.columns]), maxlen=0)
    names = editor_names(reader, editors)[0], pa.concat_tables(pages.names(np.arange(pages.size)))
    labels = [table["name"].fill_null(table["id"]).combine_chunks() for table in names]
    further = [
        field for field in reader.schema if field.name not in ("editor", "page", "timestamp")
    ]
    for chunk, *counts in counted(reader.schema.names):
        columns = {
            kind: known.take(pa.array(count, mask=count < 0)).cast(pa.string())
            for kind, known, count in zip(("editor", "page"), labels, counts, strict=True)
        }
        columns["timestamp"] = chunk.rows["timestamp"]
        for field in further:
            name = field.name.removeprefix(EXTRA)
            columns[field.name if name in columns else name] = chunk.rows[field.name].cast(
                field.type
            )
        yield pa.table(columns)


def visits(log: Visits, rows: Array | None = None, **more: Array) -> Iterator[pa.Table]:
    """The visits at `rows`, by default all, with `more` columns in front."""
    rows = np.arange(len(log)) if rows is None else rows
    for start in range(0, max(len(rows), 1), ROW_GROUP):
        chunk = slice(start, start + ROW_GROUP)
        chosen = log.take(rows[chunk])
        yield pa.table(
            {name: column[chunk] for name, column in more.items()}
            | {
                "editor": log.catalogue.editor_keys.take(chosen.editor),
                "page": log.catalogue.page_keys.take(chosen.page),
            }
            | ({"timestamp": pa.array(chosen.time, TIMESTAMP)} if log.has_times else {})
            | ({} if chosen.rating is None else {"rating": chosen.rating})
        )


def queries(folds: Iterable[Fold]) -> Iterator[pa.Table]:
    """A row per target of each scored query."""
    for fold, first in _numbered(folds):
        split, targets = fold.split, fold.split.targets
        query, catalogue = targets.owners, split.snapshot.visits.catalogue
        table = pa.table(
            {
                "query": first + query,
                "editor": catalogue.editor_keys.take(split.queries.editor[query]),
                "timestamp": pa.array(split.queries.moment[query], TIMESTAMP),
                "target": catalogue.page_keys.take(targets.values),
                "subset": np.where(split.seen(targets), "resurfacing", "discovery"),
                "weight": fold.weights[query],
                "fold": np.full(len(query), split.snapshot.rules.fold),
            }
            | ({} if split.ratings is None else {"rating": split.ratings})
        )
        yield table.filter(fold.weights[query] > 0)


def lists(folds: Iterable[Fold]) -> Iterator[pa.Table]:
    """A row per listed page of each contender's scored queries."""
    for fold, first in _numbered(folds):
        for name, pages in fold.lists.items():
            table = pa.table(
                {
                    "query": first + pages.owners,
                    "model": pa.repeat(name, len(pages.values)),
                    "rank": fold.predictions[name].ranks.astype(np.int64),
                    "page": fold.split.snapshot.visits.catalogue.page_keys.take(pages.values),
                    "score": pa.array(scores_of(pages), from_pandas=True),
                }
            )
            yield table.filter(fold.weights[pages.owners] > 0)


def per_query(
    folds: Iterable[Fold], metrics: Sequence[str], cutoffs: Sequence[int]
) -> Iterator[pa.Table]:
    """A row for each scored query, contender and cut-off, with a column for each metric."""
    for fold, first in _numbered(folds):
        outcomes = Outcomes.pool([Outcomes.of(fold)])
        starts, editors = outcomes.starts, fold.split.snapshot.visits.catalogue.editor_keys
        seen = np.add.reduceat(outcomes["seen"], starts, dtype=np.int64)
        kinds = np.select(
            [seen == 0, seen == np.diff(starts, append=len(outcomes))], SUBSETS[1:], "both"
        )
        shared = {
            "query": first + outcomes["query"][starts],
            "editor": editors.take(outcomes["editor"][starts]),
            "subset": kinds,
            "weight": outcomes["weight"][starts],
        }
        for model, k in product(outcomes.models(), cutoffs):
            names = {"model": pa.repeat(model, len(starts)), "k": np.full(len(starts), k)}
            yield pa.table(
                shared | names | {m: outcomes.measure(model, m, k).mean(axis=0) for m in metrics}
            )


def questions(split: Split, rows: Array) -> Iterator[pa.Table]:
    """The queries at `rows`, without their targets."""
    catalogue = split.snapshot.visits.catalogue
    yield pa.table(
        {
            "query": split.first_id + rows,
            "editor": catalogue.editor_keys.take(split.queries.editor[rows]),
            "timestamp": pa.array(split.queries.moment[rows], TIMESTAMP),
        }
    )


def histories(split: Split, rows: Array) -> Iterator[pa.Table]:
    """The histories of the queries at `rows`, each oldest first."""
    known, ends = split.known
    spans = Ragged.spans(known.by_editor.offsets[split.queries.editor[rows]], ends[rows])
    return visits(known, spans.values, query=split.first_id + rows[spans.owners])


def _numbered(folds: Iterable[Fold]) -> Iterator[tuple[Fold, int]]:
    """Each fold with the id of its first query, so that ids are unique in a run."""
    first = None
    for fold in folds:
        first = first or fold.split.first_id
        yield fold, first
        first += len(fold.split.queries)
