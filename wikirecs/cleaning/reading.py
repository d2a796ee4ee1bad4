"""Reading a log's Parquet files as one stream of chunks, whichever columns each has."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from wikirecs.data.edits import EditLog
from wikirecs.io.parquet import read_table
from wikirecs.runtime.machine import threaded_map
from wikirecs.runtime.ragged import Array

T = TypeVar("T")

# Read as dictionaries, each of their distinct values is looked at once.
_REPETITIVE = ["editor_id", "editor", "summary", "tags.list.element"]


class Chunk(NamedTuple):
    """Rows from one Parquet row group, with their positions in the log and their file's index."""

    rows: pa.RecordBatch
    # int64, shape (rows,): each row's number among those of all the files.
    position: Array
    file: int

    @property
    def time(self) -> Array:
        """Each row's time in microseconds: int64, shape (rows,)."""
        return np.asarray(self.rows["timestamp"].view(pa.int64()))

    def where(self, mask: Array) -> "Chunk":
        """The rows at which `mask` is true."""
        return self if mask.all() else Chunk(self.rows.filter(mask), self.position[mask], self.file)


class Reader:
    """Reads a log's files on threads, one row group at a time, under one schema."""

    def __init__(self, log: EditLog) -> None:
        self.log = log
        # Every column that any of the files has.
        self.schema = pa.unify_schemas(
            [pq.read_schema(file) for file in log.files] or [pa.schema([])]
        )
        self.size = 0
        self._groups: list[tuple[int, int, int]] = []
        # Read once: a large file's metadata takes megabytes, and is slow to be freed.
        self._metadata = [pq.read_metadata(file) for file in log.files]
        for file, metadata in enumerate(self._metadata):
            for group in range(metadata.num_row_groups):
                self._groups.append((file, group, self.size))
                self.size += metadata.row_group(group).num_rows

    def has(self, *columns: str) -> list[str]:
        """Those of `columns` that any of the files has."""
        return [name for name in columns if name in self.schema.names]

    def map(
        self, work: Callable[[Chunk], T], columns: Sequence[str], whole: bool = False
    ) -> Iterator[T]:
        """Apply `work` to each chunk of the log on threads, and yield the results in order.

        With `whole`, chunks also keep the rows that the roster or its time span leaves out.
        """
        selecting = ["timestamp", "editor_id"] if self.log.roster and not whole else []
        names, roster = self.has(*dict.fromkeys([*columns, *selecting])), self.roster

        def read(place: tuple[int, int, int]) -> T:
            file, group, start = place
            rows = self._read(file, group, names)
            chunk = Chunk(rows, start + np.arange(rows.num_rows), file)
            if roster and selecting:
                listed = by_value(rows["editor_id"], lambda ids: pc.is_in(ids, roster["editor_id"]))
                chunk = chunk.where(
                    listed & (chunk.time >= self.log.start) & (chunk.time < self.log.end)
                )
            return work(chunk)

        return threaded_map(read, self._groups)

    def _read(self, number: int, group: int, names: list[str]) -> pa.RecordBatch:
        path, metadata = self.log.files[number], self._metadata[number]
        own = {metadata.schema.column(at).path for at in range(metadata.num_columns)}
        repetitive = [name for name in _REPETITIVE if name in own]
        with pq.ParquetFile(path, metadata=metadata, read_dictionary=repetitive) as file:
            table = file.read_row_group(group, names, use_threads=False)
        size = metadata.row_group(group).num_rows
        columns = [
            _contiguous(table[name])
            if name in table.column_names
            else pa.nulls(size, self.schema.field(name).type)
            for name in names
        ]
        return pa.RecordBatch.from_arrays(columns, names)

    @cached_property
    def roster(self) -> pa.Table | None:
        """A crawl's table of the editors who belong to the log, or None."""
        return read_table(self.log.roster) if self.log.roster else None

    @cached_property
    def repeats(self) -> Array:
        """The ascending positions of every copy of a revision but the last: int64, (repeats,)."""
        if not self.has("revision"):
            return np.empty(0, np.int64)
        # Sorting finds the few repeats several times faster than a hash table of all revisions.
        revisions, filled = np.empty(self.size, np.int64), 0
        for known, _ in self.map(_revisions, ["revision"]):
            revisions[filled : (filled := filled + len(known))] = known
        revisions = revisions[:filled]
        revisions.sort()
        repeated = revisions[1:][revisions[1:] == revisions[:-1]]
        del revisions
        if not len(repeated):
            return np.empty(0, np.int64)
        copies = [
            (r[at], p[at])
            for r, p in self.map(_revisions, ["revision"])
            for at in [among(r, repeated)]
        ]
        revision, position = map(np.concatenate, zip(*copies, strict=True))
        order = np.argsort(revision, kind="stable")
        return np.sort(position[order[:-1][np.diff(revision[order]) == 0]])


def by_value(column: pa.Array, test: Callable[[pa.Array], pa.Array]) -> Array:
    """Whether each value passes `test`: bool, shape (rows,). A null does not."""
    if pa.types.is_dictionary(column.type):
        passed = np.append(by_value(column.dictionary, test), False)
        return np.asarray(passed.take(column.indices.cast(pa.int32()).fill_null(-1).to_numpy()))
    return np.array(test(column).fill_null(False).to_numpy(zero_copy_only=False))


def matches(column: pa.Array, pattern: str) -> Array:
    """Whether each text matches a regular expression: bool, shape (rows,). A null does not."""
    return by_value(column, lambda texts: pc.match_substring_regex(texts, pattern))


def among(values: Array, ascending: Array) -> Array:
    """Whether each value is in the sorted array `ascending`: bool, shape (values,)."""
    if not len(ascending):
        return np.zeros(len(values), bool)
    found: Array = ascending.take(np.searchsorted(ascending, values), mode="clip") == values
    return found


def _contiguous(column: pa.ChunkedArray) -> pa.Array:
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def _revisions(chunk: Chunk) -> tuple[Array, Array]:
    known = chunk.where(by_value(chunk.rows["revision"], pc.is_valid))
    return known.rows["revision"].to_numpy(), known.position
