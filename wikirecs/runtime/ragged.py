"""Rows of different lengths in two flat arrays: histories, exclusions, targets and lists."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from wikirecs.errors import InvalidPrediction
from wikirecs.runtime.kernel import inner_kernel, kernel
from wikirecs.runtime.machine import in_chunks

Array = NDArray[Any]

# Longer searches are shared between threads.
_FOUND_AT_ONCE = 2_000_000


@dataclass(frozen=True, eq=False)
class Ragged:
    """A ragged array in CSR layout: row `i` is `values[offsets[i]:offsets[i + 1]]`.

    >>> rows = Ragged.of([[7, 8, 9], [], [5]])
    >>> rows.head(2).tolist(), rows.owners.tolist(), rows.positions.tolist()
    ([[7, 8], [], [5]], [0, 0, 0, 2], [0, 1, 2, 0])
    """

    offsets: Array  # int64, shape (rows + 1,)
    values: Array  # any dtype, shape (offsets[-1],)

    @staticmethod
    def of(rows: "Ragged | Iterable[ArrayLike]") -> "Ragged":
        """Build rows of int32 page numbers from any sequences of whole numbers."""
        if isinstance(rows, Ragged):
            return replace(rows, values=_pages(rows.values))
        if not (isinstance(rows, Iterable) or hasattr(rows, "__getitem__")):
            raise InvalidPrediction(f"{rows!r:.40} is not a list of pages for each query.")
        arrays = [_numbers(row) for row in rows]
        values = _pages(np.concatenate([np.empty(0, np.int32), *arrays]))
        return Ragged.from_lengths([len(row) for row in arrays], values)

    @staticmethod
    def from_lengths(lengths: ArrayLike, values: Array) -> "Ragged":
        """Build from each row's length, shape (rows,), and the flat values."""
        return Ragged(np.append(0, np.cumsum(lengths, dtype=np.int64)), values)

    @staticmethod
    def from_owners(owners: Array, values: Array, rows: int) -> "Ragged":
        """Build from each value's row number. `owners` must ascend, and has shape (values,)."""
        return Ragged(np.searchsorted(owners, np.arange(rows + 1, dtype=owners.dtype)), values)

    @staticmethod
    def from_dense(dense: Array, lengths: Array) -> "Ragged":
        """Build from the first `lengths[i]` cells of each row of a 2-D array."""
        return Ragged.from_lengths(lengths, dense[np.arange(dense.shape[1]) < lengths[:, None]])

    @staticmethod
    def spans(starts: Array, stops: Array) -> "Ragged":
        """Build rows of ranges: row `i` is `range(starts[i], stops[i])`."""
        offsets = np.zeros(len(starts) + 1, np.int64)
        np.cumsum(stops - starts, out=offsets[1:])
        values = np.empty(offsets[-1], np.int64)
        _count_up(starts.astype(np.int64), offsets, values)
        return Ragged(offsets, values)

    @staticmethod
    def stack(parts: "Sequence[Ragged]") -> "Ragged":
        """Concatenate the rows of several ragged arrays."""
        lengths = np.concatenate([part.lengths for part in parts])
        rows = Ragged.from_lengths(lengths, np.concatenate([part.values for part in parts]))
        if any(isinstance(part, Scored) for part in parts):
            return rows.scored(np.concatenate([scores_of(part) for part in parts]))
        return rows

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, row: int) -> Array:
        return self.values[self.offsets[row] : self.offsets[row + 1]]

    def __iter__(self) -> Iterator[Array]:
        return (self.values[start:stop] for start, stop in pairwise(self.offsets.tolist()))

    def tolist(self) -> list[list[Any]]:
        """The rows as Python lists."""
        return [row.tolist() for row in self]

    @cached_property
    def lengths(self) -> Array:
        """Each row's length: int64, shape (rows,)."""
        return np.diff(self.offsets)

    @cached_property
    def owners(self) -> Array:
        """Each value's row number: int64, shape (values,)."""
        return np.repeat(np.arange(len(self)), self.lengths)

    @property
    def positions(self) -> Array:
        """Each value's position in its row, from 0: int64, shape (values,)."""
        return Ragged.spans(np.zeros_like(self.lengths), self.lengths).values

    def below_last(self) -> Array:
        """Each row's last value minus each of its values, in the shape of `values`."""
        gaps: Array = self.values[self.offsets[1:][self.owners] - 1] - self.values
        return gaps

    def like(self, values: Array) -> "Ragged":
        """A ragged array with the same row lengths and other values."""
        return Ragged(self.offsets, values)

    def scored(self, scores: Array) -> "Ragged":
        """The same rows, with a score for each value."""
        return Scored(self.offsets, self.values, scores.astype(np.float32, copy=False))

    def select(self, cells: "Ragged") -> "Ragged":
        """The values at the indices `cells.values`, in the rows of `cells`."""
        return self._at(cells.offsets, cells.values)

    def _at(self, offsets: Array, cells: Array | slice) -> "Ragged":
        return Ragged(offsets, _copy_of(self.values, cells))

    def cut(self, starts: Array, stops: Array) -> "Ragged":
        """A ragged array whose row `i` is `values[starts[i]:stops[i]]`."""
        if len(starts) and (starts[1:] == stops[:-1]).all():  # One block needs no indices.
            ends = np.append(starts, stops[-1]).astype(np.int64)
            if (np.diff(ends, prepend=0, append=len(self.values)) >= 0).all():
                return self._at(ends - ends[0], slice(ends[0], ends[-1]))
        return self.select(Ragged.spans(starts, stops))

    def take(self, rows: Array) -> "Ragged":
        """The rows at these row numbers, in that order."""
        return self.cut(self.offsets[rows], self.offsets[rows + 1])

    def head(self, count: int | Array) -> "Ragged":
        """The first `count` values of each row. `count` is one number, or has shape (rows,)."""
        starts = self.offsets[:-1]
        return self.cut(starts, starts + np.minimum(self.lengths, count))

    def tail(self, count: int | Array) -> "Ragged":
        """The last `count` values of each row. `count` is one number, or has shape (rows,)."""
        stops = self.offsets[1:]
        return self.cut(stops - np.minimum(self.lengths, count), stops)

    def keep(self, mask: Array) -> "Ragged":
        """Filter each row by a boolean mask of shape (values,). Emptied rows stay."""
        return (
            self._at(self.offsets, slice(None)) if np.all(mask) else self.select(self.where(mask))
        )

    def where(self, mask: Array) -> "Ragged":
        """Each row's indices in `values` at which a boolean mask of shape (values,) is true."""
        kept = np.flatnonzero(mask)
        return Ragged(np.searchsorted(kept, self.offsets), kept)

    def best_first(self, scores: ArrayLike) -> "Ragged":
        """Sort each row by descending score, then ascending value. `scores` has shape (values,)."""
        numbers = as_scores(scores)
        if numbers.shape != self.values.shape:
            raise InvalidPrediction(
                f"{len(self.values):,} candidates have scores of shape {numbers.shape}. "
                "Give one flat array, with a score for each."
            )
        if np.isnan(numbers).any():
            raise InvalidPrediction("A score is NaN. Give a number, or leave that page out.")
        order = self.like(np.lexsort((self.values, -numbers, self.owners)))
        with np.errstate(over="ignore"):
            return self.scored(numbers).select(order)

    def find(self, pages: "Ragged") -> Array:
        """For each of `pages`, the index in `values` of its first copy in the same row, or -1.

        The result is int64, in the shape of `pages.values`.

        >>> Ragged.of([[4, 6], [6]]).find(Ragged.of([[6, 5], [6, 4]])).tolist()
        [1, -1, 2, -1]
        """
        found = np.empty(len(pages.values), np.int64)

        def work(start: int, stop: int) -> None:
            own, starts = self.offsets[start : stop + 1], pages.offsets[start : stop + 1]
            size = 8 << int(np.diff(own).max(initial=0)).bit_length()
            table = np.empty(size, self.values.dtype), np.zeros(size, np.uint32)
            _find(own, self.values, starts, pages.values, *table, found)

        in_chunks(work, len(self), len(self) // (len(found) // _FOUND_AT_ONCE + 1) + 1)
        return found

    def holds(self, pages: "Ragged") -> Array:
        """Whether each of `pages` is in the same row here: bool, in the shape of `pages.values`."""
        return self.find(pages) >= 0

    def repeats(self) -> Array:
        """Whether each value also occurs earlier in its row: bool, shape (values,)."""
        return np.not_equal(self.find(self), np.arange(len(self.values)))


@dataclass(frozen=True, eq=False)
class Scored(Ragged):
    """Lists whose pages keep their scores through `take`, `head`, `keep` and `stack`.

    >>> lists = Ragged.of([[7, 8]]).best_first([1, 5])
    >>> scores_of(Ragged.stack([lists.head(1), Ragged.of([[9]])])).tolist()
    [5.0, nan]
    """

    scores: Array  # float32, in the shape of `values`; NaN for a page with none

    def _at(self, offsets: Array, cells: Array | slice) -> Ragged:
        return super()._at(offsets, cells).scored(_copy_of(self.scores, cells))


def _copy_of(values: Array, cells: Array | slice) -> Array:
    return values[cells].copy() if isinstance(cells, slice) else values[cells]


def scores_of(lists: Ragged) -> Array:
    """Each listed page's score, or NaN: float32, in the shape of `lists.values`."""
    return lists.scores if isinstance(lists, Scored) else np.full(len(lists.values), np.nan, "f4")


def as_scores(scores: ArrayLike) -> Array:
    """Convert scores or ratings to float64. Rejects text, which NumPy alone would parse."""
    try:
        numbers = np.asarray(scores)
        is_text = numbers.dtype == object and any(isinstance(n, str | bytes) for n in numbers.flat)
        if numbers.dtype.kind in "biufO" and not is_text:
            return numbers.astype(np.float64)
    except (TypeError, ValueError):
        pass
    raise InvalidPrediction("Scores and ratings must be one flat array of numbers.")


def _numbers(row: Any) -> Array:
    if type(row) is np.ndarray and row.ndim == 1 and row.dtype.kind in "iuf":
        return row
    # Among numbers, NumPy would take True for 1.
    values = np.asarray(row, object if isinstance(row, list | tuple) else None)
    if values.ndim != 1:
        raise InvalidPrediction(
            f"{row!r:.40} is not a list of pages. Give a flat list for each query."
        )
    if values.dtype.kind in "iuf":
        return values
    items = values.tolist()
    if not {bool, np.bool_} & set(map(type, items)) and values.dtype.kind not in "mM":
        with suppress(ValueError):
            numbers = np.array(items or np.empty(0, np.int32))
            if numbers.ndim == 1 and numbers.dtype.kind in "iuf":
                return numbers
    invalid = (item for item in values if np.asarray(item).dtype.kind not in "iuf")
    raise _not_a_page(next(invalid, values[0]))


def _pages(values: Array) -> Array:
    """Convert to int32, which must lose nothing: page + 0.7 and page + 2**32 are not that page."""
    if values.dtype == np.int32:
        return values
    values = _numbers(values)
    with np.errstate(invalid="ignore"):
        pages = values.astype(np.int32)
    if (lost := pages != values).any():
        raise _not_a_page(values[lost][0])
    return pages


def _not_a_page(value: Any) -> InvalidPrediction:
    value = value.item() if isinstance(value, np.generic) else value
    return InvalidPrediction(
        f"{value!r:.40} is not a page number. List pages as the whole numbers in `visits.page`."
    )


@kernel
def _count_up(starts: Array, offsets: Array, values: Array) -> None:
    for row in range(len(starts)):
        for cell in range(max(offsets[row], 0), min(offsets[row + 1], len(values))):
            values[np.uint64(cell)] = starts[row] + cell - offsets[row]


@kernel
def _find(
    offsets: Array,
    values: Array,
    starts: Array,
    pages: Array,
    keys: Array,
    cells: Array,
    found: Array,
) -> None:
    """A hash table for each row, small enough to stay in the cache. It holds each cell plus 1."""
    for row in range(len(offsets) - 1):
        if starts[row] == starts[row + 1]:
            continue
        first, size = offsets[row], 4
        while size < 8 * (offsets[row + 1] - first):
            size *= 2
        for cell in range(offsets[row + 1] - 1, first - 1, -1):
            slot = _slot(values[np.uint64(cell)], keys, cells, first, size)
            keys[slot], cells[slot] = values[np.uint64(cell)], cell + 1
        for cell in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            stored = np.int64(cells[_slot(pages[cell], keys, cells, first, size)])
            found[cell] = stored * (stored > first) - 1


@inner_kernel
def _slot(page: int, keys: Array, cells: Array, first: int, size: int) -> np.uint64:
    # What earlier rows left is at most `first`, and counts as free, so nothing needs clearing.
    mask = np.uint64(size - 1)
    slot = np.uint64(page * 0x9E3779B1 >> 13) & mask
    # `min` makes this one rare branch, where `and` would first ask whether the page is there.
    while min(cells[slot] - first, np.int64(keys[slot] != page)) > 0:
        slot = (slot + np.uint64(1)) & mask
    return slot
