"""Edits, visits, queries and lists as tidy tables, with names in place of numbers."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa

from wikirecs.cleaning.log_view import latest_names, open_log
from wikirecs.database import connect, identifier
from wikirecs.edits import EXTRA, EditLog
from wikirecs.parquet import ROW_GROUP, TIMESTAMP
from wikirecs.ragged import Array, Ragged
from wikirecs.scoring.outcomes import Fold
from wikirecs.splits.split import Split
from wikirecs.visits import Visits


def edits(log: EditLog, scratch: Path | None = None) -> Iterator[pa.RecordBatch | pa.Table]:
    """Every edit before cleaning, under the latest names, with all the columns of the source."""
    with connect(scratch) as database:
        present = open_log(database, log)
        for kind in ("editor", "page"):
            database.execute(f"""
                CREATE TABLE {kind}_names AS SELECT {kind}_key AS key, {kind} AS name,
                max(recency) AS recency FROM rows GROUP BY ALL
            """)
        editors, pages = (
            latest_names(database, f"{k}_names", present, k) for k in ("editor", "page")
        )
        further = "".join(
            f", edits.{identifier(name)} AS {identifier(name.removeprefix(EXTRA))}"
            for name in present
            if name not in ("editor", "page", "timestamp")
        )
        # A crawl's repeats come from reading with an overlap, not from the wiki.
        rows = database.sql(f"""
            SELECT coalesce(roster.editor, e.name, edits.editor_id) AS editor,
                coalesce(p.name, page_id) AS page, timestamp {further}
            FROM edits LEFT JOIN {editors} e ON editor_key = e.key
            LEFT JOIN {pages} p ON page_key = p.key
            LEFT JOIN roster ON edits.editor_id = roster.editor_id
            WHERE {"NOT repeat" if log.roster else "true"} ORDER BY position
        """).to_arrow_reader(ROW_GROUP)
        yield rows.schema.empty_table()
        yield from rows


def visits(log: Visits, rows: Array | None = None, **more: Array) -> Iterator[pa.Table]:
    """The visits at `rows`, by default all, with `more` columns in front."""
    rows = np.arange(len(log)) if rows is None else rows
    for start in range(0, max(len(rows), 1), ROW_GROUP):
        chunk = slice(start, start + ROW_GROUP)
        chosen = log.take(rows[chunk])
        yield pa.table(
            {name: column[chunk] for name, column in more.items()}
            | {
                "editor": log.catalogue.editor_labels(chosen.editor),
                "page": log.catalogue.page_labels(chosen.page),
                "timestamp": pa.array(chosen.time, TIMESTAMP),
            }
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
                "editor": catalogue.editor_labels(split.queries.editor[query]),
                "timestamp": pa.array(split.queries.moment[query], TIMESTAMP),
                "target": catalogue.page_labels(targets.values),
                "subset": np.where(split.seen(targets), "resurfacing", "discovery"),
                "weight": fold.weights[query],
                "fold": np.full(len(query), split.snapshot.rules.fold),
            }
            | ({} if split.ratings is None else {"rating": split.ratings})
        )
        yield table.filter(fold.weights[query] > 0)


def lists(folds: Iterable[Fold]) -> Iterator[pa.Table]:
    for fold, first in _numbered(folds):
        for name, pages in fold.lists.items():
            table = pa.table(
                {
                    "query": first + pages.owners,
                    "model": pa.repeat(name, len(pages.values)),
                    "rank": fold.answers[name].ranks.astype(np.int64),
                    "page": fold.split.snapshot.visits.catalogue.page_labels(pages.values),
                }
            )
            yield table.filter(fold.weights[pages.owners] > 0)


def questions(split: Split, rows: Array) -> Iterator[pa.Table]:
    """The queries at `rows`, without their targets."""
    catalogue = split.snapshot.visits.catalogue
    yield pa.table(
        {
            "query": split.first_id + rows,
            "editor": catalogue.editor_labels(split.queries.editor[rows]),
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
    used = 0
    for fold in folds:
        yield fold, used + fold.split.first_id
        used += len(fold.split.snapshot.dev) + len(fold.split.snapshot.test)
