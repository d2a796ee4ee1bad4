"""The indexes behind the as-of view. They hold the future too, so models never read them."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from wikirecs.data.visits import Visits
from wikirecs.runtime.kernel import kernel
from wikirecs.runtime.ragged import Array, Ragged


class Events(NamedTuple):
    """Visits in time order. A visit's position in this order is its **time index**.

    Each array has shape (visits,). Editors and pages are int32, and times int64.
    """

    editor: Array
    page: Array
    time: Array


@dataclass(frozen=True, eq=False)
class Timeline:
    """The indexes behind the views of one split. Each is built when a model first needs it."""

    visits: Visits
    _first_visits_by_tag: WeakKeyDictionary[Ragged, Ragged] = field(
        default_factory=WeakKeyDictionary
    )

    @cached_property
    def rows(self) -> Array:
        """The row of `visits` at each time index: int32, shape (visits,).

        Visits at one time keep the order of their rows.
        """
        time = self.visits.time
        if not len(time):
            return np.empty(0, np.int32)
        # `sort` is several times faster than `argsort`, so each key has its row in its low bits.
        keys, bits = time - time.min(), len(time).bit_length()
        dropped_bits = max(int(keys.max()).bit_length() + bits - 63, 0)
        if np.bitwise_or.reduce(keys) & ((1 << dropped_bits) - 1):
            return np.argsort(time, kind="stable").astype(np.int32)
        keys >>= dropped_bits
        keys <<= bits
        keys |= np.arange(len(keys), dtype=np.int32)
        keys.sort()
        keys &= (1 << bits) - 1
        return np.asarray(keys, np.int32)

    @cached_property
    def times(self) -> Array:
        """The time at each time index, ascending: int64, shape (visits,)."""
        return self.visits.time[self.rows]

    @cached_property
    def pages(self) -> Array:
        """The page at each time index: int32, shape (visits,)."""
        return self.visits.page[self.rows]

    @cached_property
    def events(self) -> Events:
        """All the visits, in time order."""
        return Events(self.visits.editor[self.rows], self.pages, self.times)

    @cached_property
    def by_page(self) -> Ragged:
        """The time indices of each page's visits: int32, a row per page."""
        time_indices = np.arange(len(self.pages), dtype=np.int32)
        return _grouped(time_indices, self.pages, time_indices, time_indices + 1)

    @cached_property
    def arrivals(self) -> Array:
        """The time index of each editor's first visit to each page, ascending: int32, (pairs,)."""
        return np.flatnonzero(~self.visits.is_return[self.rows]).astype(np.int32)

    @cached_property
    def arrivals_by_page(self) -> Ragged:
        """The time indices of each page's `arrivals`: int32, a row per page."""
        return _grouped(self.arrivals, self.pages, self.arrivals, self.arrivals + 1)

    @cached_property
    def first_visits(self) -> Array:
        """The time index of each visited page's first visit, ascending: int32, (visited pages,)."""
        time_indices = self.arrivals_by_page
        return np.sort(time_indices.values[time_indices.offsets[:-1][time_indices.lengths > 0]])

    def first_visits_by_tag(self, tags: Ragged) -> Ragged:
        """The `first_visits` of the pages with each tag, a row per tag, given each page's tags."""
        if tags not in self._first_visits_by_tag:
            pages, offsets = self.pages[self.first_visits], tags.offsets.astype(np.int32)
            index = _grouped(self.first_visits, tags.values, offsets[pages], offsets[pages + 1])
            self._first_visits_by_tag[tags] = index
        return self._first_visits_by_tag[tags]


def _grouped(time_indices: Array, groups: Array, starts: Array, stops: Array) -> Ragged:
    """Row `g` is the time indices in group `g`. Each one's groups are a span of `groups`."""
    offsets = np.zeros(groups.max(initial=0) + 3, np.int32)
    values = np.empty(stops.sum() - starts.sum(), np.int32)
    _counting_sort(time_indices, groups, starts, stops, offsets, values)
    return Ragged(offsets[:-1].astype(np.int64), values)


@kernel
def _counting_sort(
    time_indices: Array, groups: Array, starts: Array, stops: Array, offsets: Array, values: Array
) -> None:
    # One kind of random access per loop lets the processor overlap them, which halves the time.
    size = 0
    for at in range(len(time_indices)):
        for cell in range(starts[at], stops[at]):
            values[size] = groups[cell]
            size += 1
    places = values.copy()
    for group in places:
        offsets[group + 2] += 1
    for group in range(1, len(offsets)):
        offsets[group] += offsets[group - 1]
    for cell in range(size):
        group = places[cell] + 1
        places[cell] = offsets[group]
        offsets[group] += 1
    size = 0
    for at in range(len(time_indices)):
        for _ in range(starts[at], stops[at]):
            values[places[size]] = time_indices[at]
            size += 1


def below(rows: Ragged, keys: Array, limits: Array) -> tuple[Array, Array]:
    """Binary search: the start and stop of the values below each limit, in the row at each key.

    Rows must ascend. `keys`, `limits` and both results have one shape, and the results index
    `rows.values`.

    A key past the last row has none.

    >>> below(Ragged.of([[1, 5], [2, 4, 6]]), np.array([1, 9]), np.array([6, 6]))
    (array([2, 5]), array([4, 5]))
    """
    starts, stops = rows.offsets.take(keys, mode="clip"), rows.offsets.take(keys + 1, mode="clip")
    _bisect(rows.values, starts, stops, limits)
    return starts, stops


@kernel
def _bisect(values: Array, starts: Array, stops: Array, limits: Array) -> None:
    for i in range(len(starts)):
        low, size = starts[i], stops[i] - starts[i]
        if size and values[low + size - 1] >= limits[i]:
            while size > 1:  # Branchless, to avoid mispredictions.
                half = size >> 1
                low += half * (values[np.uint64(low + half - 1)] < limits[i])
                size -= half
            stops[i] = low


@kernel
def last_distinct(pages: Array, stops: Array, rows: tuple[Array, Array], marks: Array) -> None:
    """Fill each row with the last distinct `pages` before its stop. There must be enough.

    `rows` is a `Ragged`'s offsets and values. `marks` is zeroed scratch space, shape (pages,).
    """
    offsets, found = rows
    for row in range(len(stops)):
        cell, time_index = offsets[row], stops[row]
        while cell < offsets[row + 1]:
            time_index -= 1
            if marks[pages[time_index]] != row + 1:
                marks[pages[time_index]], found[cell] = row + 1, pages[time_index]
                cell += 1
