"""Numbering a log's distinct editors, or pages: by id where there is one, else by name.

Each is known by a 128-bit fingerprint, so no text is kept or compared while the log is read. Among
a billion pages, the chance that any two share one is about 10⁻²¹.
"""

from collections.abc import Iterator
from contextlib import ExitStack
from tempfile import TemporaryFile

import numpy as np
import pyarrow as pa

from wikirecs.cleaning.labels import LABELS, choose_labels, relabelled
from wikirecs.cleaning.reading import Chunk, Reader, among
from wikirecs.io.strings import fingerprints
from wikirecs.runtime.kernel import inner_kernel, kernel
from wikirecs.runtime.prefetch import prefetch
from wikirecs.runtime.ragged import Array

_BUCKET_ROWS = 2_000_000
# No hash of a name is even.
_SEVERAL_NAMES = 2


class Identities:
    """A hash table that numbers distinct editors or pages from 0, in order of first appearance.

    `names` looks them up by those numbers, and `order` sorts them by hash.
    """

    def __init__(self, reader: Reader, kind: str) -> None:
        self._reader, self._id, self._name = reader, f"{kind}_id", kind
        self._former = f"former_{kind}"
        self.columns = reader.has(self._id, self._name, self._former)
        self.size = 0
        self._slots = np.zeros(1, np.int32)
        # For each: its fingerprint, then the hash of the name and the position of its first row.
        # The hash becomes `_SEVERAL_NAMES` once a row has another name.
        self._entries = np.empty((0, 4), np.int64)

    def fingerprints(self, chunk: Chunk) -> Array:
        """Each row's fingerprint and name hash: int64, shape (rows, 3).

        The first two columns identify the editor or page, and are 0 if the row has none.
        """
        hashes = np.zeros((len(chunk.position), 3), np.int64)
        by_id = self._id in self.columns
        if by_id:
            hashes[:, :2] = fingerprints(chunk.rows[self._id], 1)
        if self._name in self.columns:
            named = fingerprints(chunk.rows[self._name], 2)
            if not by_id:
                hashes[:, :2] = named
                return hashes
            lacking, hashes[:, 2] = hashes[:, 0] == 0, named[:, 0]
            if lacking.any():
                hashes[lacking, :2] = named[lacking]
            if self._former in self.columns:
                former = fingerprints(chunk.rows[self._former], 2)[:, 0]
                hashes[(former != 0) & (former != named[:, 0]) & ~lacking, 2] = _SEVERAL_NAMES
        return hashes

    def add(self, chunk: Chunk, hashes: Array) -> Array:
        """Insert a chunk's fingerprints. Returns each row's number, or -1: int32, (rows,)."""
        needed = self.size + len(hashes)
        if needed > len(self._entries):
            self._entries.resize((needed * 5 // 4, 4), refcheck=False)
        if 3 * needed > 2 * len(self._slots):
            self._slots = np.zeros(2 << needed.bit_length(), np.int32)
            _rehash(self._entries[: self.size], self._slots)
        numbers = np.empty(len(hashes), np.int32)
        self.size = _find_or_insert(
            hashes, chunk.position, self._slots, self._entries, self.size, numbers
        )
        return numbers

    @property
    def hashes(self) -> Array:
        """The first half of each fingerprint: int64, shape (size,).

        It depends on nothing else in the log.
        """
        return self._entries[: self.size, 0]

    def order(self) -> Array:
        """The numbers, sorted by hash: int64, shape (size,)."""
        return np.argsort(np.ascontiguousarray(self.hashes))

    def names(self, numbers: Array) -> Iterator[pa.Table]:
        """The `LABELS` of `numbers`, in that order, in batches that are bucketed on disk.

        `first_name` is null where the log has only one name.
        """
        places = np.argsort(self._entries[numbers, 3]).astype(np.int32)
        positions = self._entries[numbers[places], 3]
        schema = LABELS.append(pa.field("place", pa.int32()))
        renamed = np.sort(self.hashes[self._entries[: self.size, 2] == _SEVERAL_NAMES])
        labels = LABELS.empty_table()
        if len(renamed):
            labels = choose_labels(
                self._reader,
                self._name,
                lambda chunk: among(fingerprints(chunk.rows[self._id], 1)[:, 0], renamed),
            )

        def pick(chunk: Chunk) -> list[pa.RecordBatch]:
            start, stop = np.searchsorted(positions, chunk.position[[0, -1]] + [0, 1])
            rows = chunk.rows.take(positions[start:stop] - chunk.position[0])
            columns = [
                rows[name] if name in self.columns else pa.nulls(len(rows))
                for name in (self._id, self._name)
            ] + [pa.nulls(len(rows))]
            named = pa.record_batch([*columns, places[start:stop]], schema.names).cast(schema)
            return [
                named.filter(places[start:stop] // _BUCKET_ROWS == n) for n in range(len(buckets))
            ]

        with ExitStack() as stack:
            buckets = [
                stack.enter_context(TemporaryFile())
                for _ in range(len(numbers) // _BUCKET_ROWS + 1)
            ]
            writers = [pa.ipc.new_stream(bucket, schema) for bucket in buckets]
            for batches in self._reader.map(pick, [self._id, self._name], whole=True):
                for writer, batch in zip(writers, batches, strict=True):
                    writer.write_batch(batch)
            for writer, bucket in zip(writers, buckets, strict=True):
                writer.close()
                bucket.seek(0)
                found = pa.ipc.open_stream(bucket).read_all().combine_chunks()
                names = found.select(LABELS.names).take(np.argsort(found["place"].to_numpy()))
                yield relabelled(names, labels)


@inner_kernel
def _slot(first: int, second: int, slots: Array, entries: Array) -> int:
    """A fingerprint's slot, by linear probing. A slot holds a number plus 1, or 0 if free."""
    slot = (first >> 1) & (len(slots) - 1)
    while slots[slot] and (entries[slots[slot] - 1, 0], entries[slots[slot] - 1, 1]) != (
        first,
        second,
    ):
        slot = (slot + 1) & (len(slots) - 1)
    return slot


@kernel
def _rehash(entries: Array, slots: Array) -> None:
    for number in range(len(entries)):
        prefetch(slots, entries[min(number + 16, len(entries) - 1), 0] >> 1 & len(slots) - 1)
        slots[_slot(entries[number, 0], entries[number, 1], slots, entries)] = number + 1


@kernel
def _find_or_insert(
    hashes: Array,
    position: Array,
    slots: Array,
    entries: Array,
    size: int,
    numbers: Array,
) -> int:
    last, mask = len(hashes) - 1, len(slots) - 1
    for row in range(len(hashes)):
        prefetch(slots, hashes[min(row + 32, last), 0] >> 1 & mask)
        prefetch(entries, 4 * (slots[hashes[min(row + 16, last), 0] >> 1 & mask] - 1))
        first, second = hashes[row, 0], hashes[row, 1]
        if not first:
            numbers[row] = -1
            continue
        slot = _slot(first, second, slots, entries)
        new = slots[slot] == 0
        if new:
            entries[size, 0], entries[size, 1] = first, second
            entries[size, 2], entries[size, 3] = hashes[row, 2], position[row]
            slots[slot] = size = size + 1
        numbers[row] = number = slots[slot] - 1
        if entries[number, 2] != hashes[row, 2]:
            entries[number, 2] = _SEVERAL_NAMES
    return size
