"""A snapshot: every visit in one of three parts, with the queries of dev and of test."""

import json
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from wikirecs.data import visit_files
from wikirecs.data.page_content import PageContent
from wikirecs.data.summary import Ties
from wikirecs.data.task import Exclusion, Task
from wikirecs.data.visits import Visits
from wikirecs.io.parquet import ROW_GROUP, TIMESTAMP, read_table, write_stream, write_table
from wikirecs.runtime.clock import FOREVER
from wikirecs.runtime.ragged import Array, Ragged

TRAIN, DEV, TEST = range(3)
PARTS = ("train", "dev", "test")
SplitName = Literal["dev", "test"]


@dataclass(frozen=True)
class Rules:
    """A protocol's rules for reading a snapshot, stored with it so that later code agrees."""

    protocol: str
    # Whether a history is all the editor's earlier visits, rather than all those not hidden.
    ordered: bool
    # Whether the parts are periods, so that the as-of view may show what came after the fit.
    timed: bool
    # Whether a query asks for one visit or one basket, rather than for several.
    single: bool
    # What no list may hold, because it can never be a target or because the protocol says so.
    exclusion: Exclusion
    fold: int = 0
    # Under timed protocols: when the queries of dev start and end, then those of test.
    periods: tuple[int, ...] = ()
    # After a pause this long, the current page is no longer excluded.
    burst_gap: int = FOREVER
    ties: Ties = "file"
    # Whether a column of the log, such as the revision id, ordered edits with equal times.
    true_order: bool = False
    # Whether the models that are scored on test are fitted on dev too.
    fit_on_dev: bool = True
    has_times: bool = True

    @property
    def task(self) -> Task:
        """What models are told of these rules."""
        window = self.periods[1] - self.periods[0] if self.timed and not self.single else 0
        return Task(self.exclusion, self.burst_gap, self.ordered, self.timed, window)


@dataclass(frozen=True, eq=False)
class Queries:
    """The queries of dev or test, by editor and then by time. Arrays have shape (queries,)."""

    editor: Array  # int32
    moment: Array  # int64 microseconds
    # int64: the row of the visit that the history stops before.
    end: Array
    # float64: how many queries each one stands for, where they were sampled.
    weight: Array
    # int64: each query's targets, as rows of the visits.
    targets: Ragged

    def __len__(self) -> int:
        return len(self.editor)


@dataclass(frozen=True, eq=False)
class Snapshot:
    """One fold's frozen split: the visits, each one's part, and the dev and test queries."""

    visits: Visits
    # int8, shape (visits,): each visit's part, which is TRAIN, DEV or TEST.
    part: Array
    # int8, shape (n_editors,): the last part whose models must not be fitted on each editor
    # (TRAIN for none).
    held_out: Array
    dev: Queries
    test: Queries
    rules: Rules
    # The log's extra columns for the targets of dev and then test.
    details: dict[str, pa.ChunkedArray]

    def save(self, folder: Path) -> None:
        """Write the snapshot into `folder`, except the catalogue, whose files the caller copies."""
        for part, name in enumerate(PARTS):
            starts = range(0, len(self.visits), ROW_GROUP)
            chunks = (self._rows(part, start, start + ROW_GROUP) for start in starts)
            write_stream(folder / f"{name}.parquet", self._rows(part, 0, 0).schema, chunks)
        for name, queries in {"dev": self.dev, "test": self.test}.items():
            columns: dict[str, Any] = {f.name: getattr(queries, f.name) for f in fields(queries)}
            columns["moment"] = pa.array(queries.moment, TIMESTAMP)
            columns["targets"] = pa.LargeListArray.from_arrays(
                queries.targets.offsets, queries.targets.values
            )
            write_table(folder / f"{name}-queries.parquet", pa.table(columns))
        write_table(folder / "held-out.parquet", pa.table({"through": self.held_out}))
        if self.details:
            write_table(folder / "target-details.parquet", pa.table(self.details))
        if self.visits.content:
            self.visits.content.save(folder)
        (folder / "rules.json").write_text(json.dumps(asdict(self.rules)), encoding="utf-8")

    def _rows(self, part: int, start: int, stop: int) -> pa.Table:
        rows = start + np.flatnonzero(self.part[start:stop] == part)
        chosen = self.visits.take(rows)
        return visit_files.as_table(
            chosen.editor, chosen.page, chosen.time, visit=rows, **chosen.optional
        )

    @staticmethod
    def load(folder: Path) -> "Snapshot":
        """Read the snapshot in `folder`."""
        files = [folder / f"{name}.parquet" for name in PARTS]
        size = sum(pq.read_metadata(file).num_rows for file in files)
        columns = visit_files.empty_columns(files[TRAIN], size)
        part = np.zeros(size, np.int8)
        for number, file in enumerate(files):
            visit_files.read_into(file, columns)
            if number != TRAIN:
                part[read_table(file, ["visit"])["visit"].to_numpy()] = number
        details = folder / "target-details.parquet"
        table = read_table(details) if details.exists() else pa.table({})
        return Snapshot(
            replace(visit_files.from_columns(columns, folder), content=PageContent.load(folder)),
            part,
            read_table(folder / "held-out.parquet")["through"].to_numpy(),
            _read_queries(folder / "dev-queries.parquet"),
            _read_queries(folder / "test-queries.parquet"),
            read_rules(folder),
            dict(zip(table.column_names, table.columns, strict=True)),
        )


def read_rules(folder: Path) -> Rules:
    """Read the rules of the snapshot in `folder`, without loading its visits."""
    stored = json.loads((folder / "rules.json").read_bytes())
    return Rules(**stored | {"periods": tuple(stored["periods"])})


def _read_queries(path: Path) -> Queries:
    table = read_table(path)
    targets = table["targets"].combine_chunks()
    return Queries(
        np.array(table["editor"].to_numpy()),
        np.array(table["moment"].to_numpy()).view(np.int64),
        np.array(table["end"].to_numpy()),
        np.array(table["weight"].to_numpy()),
        Ragged(np.array(targets.offsets), np.array(targets.values)),
    )
