"""Telling a log's editors, or its pages, apart: by id where there is one, else by name.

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
from wikirecs.runtime.kernel import kernel
from wikirecs.runtime.ragged import Array

_LOT = 2_000_000
# No hash of a name is even.
_SEVERAL = 2


class Identities:
    """They are counted as they come. `names` gives them in that order, and `order` sorts them."""

    def __init__(self, reader: Reader, kind: str) -> None:
        self._reader, self._id, self._name = reader, f"{kind}_id", kind
        self._former = f"former_{kind}"
        self.columns = reader.has(self._id, self._name, self._former)
        self.size = 0
        self._slots = np.zeros(1, np.int32)
        # For each: its fingerprint, then the hash of the name and the position of its first row.
        # The hash becomes `_SEVERAL` once a row has another name.
        self._entries = np.empty((0, 4), np.int64)

    def fingerprints(self, chunk: Chunk) -> Array:
        """Three numbers for each row: two for who it is (0 for nobody), and a hash of its name."""
        prints = np.zeros((len(chunk.position), 3), np.int64)
        by_id = self._id in self.columns
        if by_id:
            prints[:, :2] = _fingerprints(chunk.rows[self._id], 1)
        if self._name in self.columns:
            named = _fingerprints(chunk.rows[self._name], 2)
            if not by_id:
                prints[:, :2] = named
                return prints
            lacking = prints[:, 0] == 0
            prints[:, 2], prints[lacking, :2] = named[:, 0], named[lacking]
            if self._former in self.columns:
                former = _fingerprints(chunk.rows[self._former], 2)[:, 0]
                prints[(former != 0) & (former != named[:, 0]) & ~lacking, 2] = _SEVERAL
        return prints

    def add(self, chunk: Chunk, prints: Array) -> Array:
        """Each row's count, from 0, or -1 for nobody."""
        needed = self.size + len(prints)
        if needed > len(self._entries):
            self._entries.resize((needed * 5 // 4, 4), refcheck=False)
        if 3 * needed > 2 * len(self._slots):
            self._slots = np.zeros(2 << needed.bit_length(), np.int32)
            _place_all(self._entries[: self.size], self._slots)
        counts = np.empty(len(prints), np.int32)
        self.size = _look_up(prints, chunk.position, self._slots, self._entries, self.size, counts)
        return counts

    @property
    def hashes(self) -> Array:
        """Half of each one's fingerprint, which depends on nothing else in the log."""
        return self._entries[: self.size, 0]

    def order(self) -> Array:
        return np.argsort(self.hashes, kind="stable")

    def names(self, counts: Array) -> Iterator[pa.Table]:
        """The `LABELS` of some of them, in lots that are put in order on disk.

        `first_name` is null where the log has only one name.
        """
        places = np.argsort(self._entries[counts, 3]).astype(np.int32)
        positions = self._entries[counts[places], 3]
        schema = LABELS.append(pa.field("place", pa.int32()))
        renamed = np.sort(self.hashes[self._entries[: self.size, 2] == _SEVERAL])
        labels = LABELS.empty_table()
        if len(renamed):
            labels = choose_labels(
                self._reader,
                self._name,
                lambda chunk: among(_fingerprints(chunk.rows[self._id], 1)[:, 0], renamed),
            )

        def pick(chunk: Chunk) -> list[pa.RecordBatch]:
            start, stop = np.searchsorted(positions, chunk.position[[0, -1]] + [0, 1])
            rows = chunk.rows.take(positions[start:stop] - chunk.position[0])
            columns = [
                rows[name] if name in self.columns else pa.nulls(len(rows))
                for name in (self._id, self._name)
            ] + [pa.nulls(len(rows))]
            named = pa.record_batch([*columns, places[start:stop]], schema.names).cast(schema)
            return [named.filter(places[start:stop] // _LOT == lot) for lot in range(len(lots))]

        with ExitStack() as stack:
            lots = [stack.enter_context(TemporaryFile()) for _ in range(len(counts) // _LOT + 1)]
            writers = [pa.ipc.new_stream(lot, schema) for lot in lots]
            for batches in self._reader.map(pick, [self._id, self._name], whole=True):
                for writer, batch in zip(writers, batches, strict=True):
                    writer.write_batch(batch)
            for writer, lot in zip(writers, lots, strict=True):
                writer.close()
                lot.seek(0)
                found = pa.ipc.open_stream(lot).read_all().combine_chunks()
                names = found.select(LABELS.names).take(np.argsort(found["place"].to_numpy()))
                yield relabelled(names, labels)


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
def mix(first: Array, second: Array) -> Array:
    """A hash of each pair of hashes."""
    mixed = np.empty(len(first), np.uint64)
    for row in range(len(mixed)):
        mixed[row] = _stir(_stir(np.uint64(first[row])) ^ np.uint64(second[row]))
    return mixed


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
            entries[size, 2], entries[size, 3] = prints[row, 2], position[row]
            slots[slot] = size = size + 1
        counts[row] = count = slots[slot] - 1
        if entries[count, 2] != prints[row, 2]:
            entries[count, 2] = _SEVERAL
    return size
