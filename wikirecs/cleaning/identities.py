"""Telling a log's editors, or its pages, apart: by id where there is one, else by name.

Each is known by a 128-bit fingerprint, so no text is kept or compared while the log is read. Among
a billion pages, the chance that any two share one is about 10⁻²¹.
"""

from collections.abc import Iterator
from contextlib import ExitStack
from tempfile import TemporaryFile

import numpy as np
import pyarrow as pa

from wikirecs.cleaning.reading import Chunk, Reader
from wikirecs.kernel import kernel
from wikirecs.ragged import Array

NAMES = pa.schema({"id": pa.large_string(), "name": pa.large_string()})
_LOT = 2_000_000


class Identities:
    """They are counted as they come. `names` gives them in that order, and `order` sorts them."""

    def __init__(self, reader: Reader, kind: str) -> None:
        self._reader, self._id, self._name = reader, f"{kind}_id", kind
        self.columns = reader.has(self._id, self._name)
        self.size = 0
        self._slots = np.zeros(1, np.int32)
        # For each: its fingerprint, then the recency and position of the row with its newest name.
        self._entries = np.empty((0, 4), np.int64)

    def fingerprints(self, chunk: Chunk) -> Array:
        """Two numbers for each row, which are 0 where it has neither id nor name."""
        prints = np.zeros((len(chunk.position), 2), np.int64)
        for salt, column in enumerate((self._id, self._name), 1):
            if column in self.columns and (lacking := prints[:, 0] == 0).any():
                own = _fingerprints(chunk.rows[column], salt)
                prints = own if lacking.all() else np.where(lacking[:, None], own, prints)
        return prints

    def add(self, chunk: Chunk, prints: Array) -> Array:
        """Each row's count, from 0, or -1 for nobody."""
        needed = self.size + len(prints)
        if needed > len(self._entries):
            self._entries.resize((needed * 5 // 4, 4), refcheck=False)
        if 3 * needed > 2 * len(self._slots):
            self._slots = np.zeros(2 << needed.bit_length(), np.int32)
            _place_all(self._entries[: self.size], self._slots)
        recency = chunk.recency
        if self._name in self.columns and chunk.rows[self._name].null_count:
            recency = recency - (
                np.asarray(chunk.rows[self._name].is_null()).astype(np.int64) << 60
            )
        counts = np.empty(len(prints), np.int32)
        self.size = _look_up(
            prints, recency, chunk.position, self._slots, self._entries, self.size, counts
        )
        return counts

    def order(self) -> Array:
        """By fingerprint: an order that depends on nothing else in the log."""
        return np.argsort(self._entries[: self.size, 0], kind="stable")

    def names(self, counts: Array) -> Iterator[pa.Table]:
        """The `id` and newest `name` of some of them, in lots that are put in order on disk."""
        places = np.argsort(self._entries[counts, 3]).astype(np.int32)
        positions = self._entries[counts[places], 3]
        schema = NAMES.append(pa.field("place", pa.int32()))

        def pick(chunk: Chunk) -> list[pa.RecordBatch]:
            start, stop = np.searchsorted(positions, chunk.position[[0, -1]] + [0, 1])
            rows = chunk.rows.take(positions[start:stop] - chunk.position[0])
            columns = [
                rows[name] if name in self.columns else pa.nulls(len(rows))
                for name in (self._id, self._name)
            ]
            named = pa.record_batch([*columns, places[start:stop]], schema.names).cast(schema)
            return [named.filter(places[start:stop] // _LOT == lot) for lot in range(len(lots))]

        with ExitStack() as stack:
            lots = [stack.enter_context(TemporaryFile()) for _ in range(len(counts) // _LOT + 1)]
            writers = [pa.ipc.new_stream(lot, schema) for lot in lots]
            for batches in self._reader.map(pick, self.columns, whole=True):
                for writer, batch in zip(writers, batches, strict=True):
                    writer.write_batch(batch)
            for writer, lot in zip(writers, lots, strict=True):
                writer.close()
                lot.seek(0)
                found = pa.ipc.open_stream(lot).read_all().combine_chunks()
                yield found.select(NAMES.names).take(np.argsort(found["place"].to_numpy()))


def _fingerprints(column: pa.Array, salt: int) -> Array:
    if pa.types.is_dictionary(column.type):
        distinct = np.vstack([_fingerprints(column.dictionary, salt), np.zeros((1, 2), np.int64)])
        return distinct.take(np.asarray(column.indices.fill_null(-1)), axis=0)
    _, offsets, text = column.buffers()
    starts = np.frombuffer(offsets, np.int32)[column.offset :][: len(column) + 1]
    prints = _hash(starts.copy(), np.frombuffer(text or b"", np.uint8).copy(), salt).view(np.int64)
    if column.null_count:
        prints[np.asarray(column.is_null())] = 0
    return prints


@kernel
def _hash(starts: Array, text: Array, salt: int) -> Array:
    """Two lanes, each of which stirs eight bytes at a time in. Ties go by the first."""
    prints = np.empty((len(starts) - 1, 2), np.uint64)
    for row in range(len(prints)):
        start, stop = starts[row], starts[row + 1]
        left = _stir(np.uint64(4 * (stop - start) + salt))
        right = ~left
        for first in range(start, stop, 8):
            word = np.uint64(0)
            for cell in range(first, min(first + 8, stop)):
                word = word << np.uint64(8) | np.uint64(text[cell])
            left, right = _stir(left ^ word) + right, _stir(right + word) ^ left
        prints[row, 0], prints[row, 1] = _stir(left) | np.uint64(1), right
    return prints


@kernel
def _stir(value: np.uint64) -> np.uint64:
    """SplitMix64's finaliser (Steele, Lea and Flood, 2014)."""
    value = (value ^ value >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ value >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return value ^ value >> np.uint64(31)


@kernel
def _slot(first: int, second: int, slots: Array, entries: Array) -> int:
    """Where a fingerprint is, or would go. A slot holds a count plus 1, or 0 if it is free."""
    slot = (first >> 1) & (len(slots) - 1)
    while slots[slot] and (entries[slots[slot] - 1, 0], entries[slots[slot] - 1, 1]) != (
        first,
        second,
    ):
        slot = (slot + 1) & (len(slots) - 1)
    return slot


@kernel
def _place_all(entries: Array, slots: Array) -> None:
    for count in range(len(entries)):
        slots[_slot(entries[count, 0], entries[count, 1], slots, entries)] = count + 1


@kernel
def _look_up(
    prints: Array,
    recency: Array,
    position: Array,
    slots: Array,
    entries: Array,
    size: int,
    counts: Array,
) -> int:
    for row in range(len(prints)):
        first, second = prints[row, 0], prints[row, 1]
        if not first:
            counts[row] = -1
            continue
        slot = _slot(first, second, slots, entries)
        new = slots[slot] == 0
        if new:
            entries[size, 0], entries[size, 1] = first, second
            slots[slot] = size = size + 1
        counts[row] = count = slots[slot] - 1
        if new or recency[row] >= entries[count, 2]:
            entries[count, 2], entries[count, 3] = recency[row], position[row]
    return size
