"""Reading the columns of files of versions as numbers, without holding all their text."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from wikirecs.io.strings import hashes_of
from wikirecs.runtime.machine import threaded_map
from wikirecs.runtime.ragged import Array, Ragged

_BATCH = 1 << 15


class Lists(NamedTuple):
    """A column of lists, in which most versions share the list of the one before."""

    # int32 numbers, a row for each list that is written out.
    rows: Ragged
    # int64, shape (versions,): each version's row.
    row_of: Array


def batches(files: Sequence[Path], column: str) -> Iterator[pa.Array]:
    """Stream one column of all the files."""
    for path in files:
        with pq.ParquetFile(path) as file:
            yield from (batch[0] for batch in file.iter_batches(_BATCH, columns=[column]))


def rows_of(is_written: Array) -> Array:
    """Each version's position among those that are not null, where null means as above."""
    rows: Array = np.cumsum(is_written) - 1
    return rows


def numbered(hashes: Sequence[Array]) -> tuple[Array, Array]:
    """Number distinct hashes in ascending order.

    Returns the int32 number of each of the concatenated `hashes`, and the hash of each number.
    """
    encoded = pa.chunked_array([pa.array(part) for part in hashes], pa.int64()).dictionary_encode()
    if not len(encoded):
        return np.empty(0, np.int32), np.empty(0, np.int64)
    distinct = encoded.chunks[-1].dictionary.to_numpy()
    order = np.argsort(distinct)
    number = np.empty(len(order), np.int32)
    number[order] = np.arange(len(order), dtype=np.int32)
    return np.concatenate([number[c.indices.to_numpy()] for c in encoded.chunks]), distinct[order]


class HashedLists:
    """A column of lists of titles, read as hashes."""

    def __init__(self, files: Sequence[Path], column: str) -> None:
        def read(lists: pa.Array) -> tuple[Array, Array, Array]:
            lengths = np.asarray(lists.drop_null().value_lengths())
            return np.asarray(lists.is_valid()), lengths, hashes_of(lists.flatten())

        self._files, self._column = files, column
        written, lengths, hashes = zip(*threaded_map(read, batches(files, column)), strict=True)
        self._row_of, self._lengths = rows_of(np.concatenate(written)), np.concatenate(lengths)
        self.hashes: Sequence[Array] = hashes
        self.size = int(self._lengths.sum())

    def with_numbers(self, numbers: Array) -> Lists:
        """The lists, given each title's number. The hashes are freed."""
        self.hashes = ()
        return Lists(Ragged.from_lengths(self._lengths, numbers), self._row_of)

    def titles(self, numbers: Array, wanted: Array) -> Iterator[tuple[Array, pa.Array]]:
        """Read the column again, and yield numbers with their titles.

        Each number that is true in `wanted` comes once, and is then set to false.
        """
        start = 0
        for lists in batches(self._files, self._column) if wanted.any() else ():
            titles = lists.flatten()
            own = numbers[start : (start := start + len(titles))]
            places = np.flatnonzero(wanted[own])
            found, first = np.unique(own[places], return_index=True)
            wanted[found] = False
            yield found, titles.take(places[first])


def by_number(parts: Sequence[tuple[Array, pa.Array]]) -> pa.ChunkedArray:
    """Put texts in the order of their numbers, of which each comes once."""
    numbers = np.concatenate([np.empty(0, np.int32), *(numbers for numbers, _ in parts)])
    texts = pa.chunked_array(
        [texts.cast(pa.large_string()) for _, texts in parts], pa.large_string()
    )
    return texts.take(np.argsort(numbers))
