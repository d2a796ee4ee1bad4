"""The indexes behind the as-of view. They hold the future too, so models never read them."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from wikirecs.data.visits import Visits
from wikirecs.runtime.inverted import grouped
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
    # The results of `first_visits_by_tag`.
    by_tag: WeakKeyDictionary[Ragged, Ragged] = field(default_factory=WeakKeyDictionary)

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
        return grouped(time_indices, self.pages, time_indices, time_indices + 1)

    @cached_property
    def arrivals(self) -> Array:
        """The time index of each editor's first visit to each page, ascending: int32, (pairs,)."""
        return np.flatnonzero(~self.visits.is_return[self.rows]).astype(np.int32)

    @cached_property
    def arrivals_by_page(self) -> Ragged:
        """The time indices of each page's `arrivals`: int32, a row per page."""
        return grouped(self.arrivals, self.pages, self.arrivals, self.arrivals + 1)

    @cached_property
    def first_visits(self) -> Array:
        """The time index of each visited page's first visit, ascending: int32, (visited pages,)."""
        time_indices = self.arrivals_by_page
        return np.sort(time_indices.values[time_indices.offsets[:-1][time_indices.lengths > 0]])

    def first_visits_by_tag(self, tags: Ragged) -> Ragged:
        """The `first_visits` of the pages with each tag, a row per tag, given each page's tags."""
        if tags not in self.by_tag:
            pages, offsets = self.pages[self.first_visits], tags.offsets.astype(np.int32)
            index = grouped(self.first_visits, tags.values, offsets[pages], offsets[pages + 1])
            self.by_tag[tags] = index
        return self.by_tag[tags]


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
