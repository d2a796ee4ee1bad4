"""A many-to-many relation between pages and values, in which each pair has a start and an end."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from wikirecs.runtime.clock import FOREVER
from wikirecs.runtime.inverted import below, grouped
from wikirecs.runtime.kernel import kernel
from wikirecs.runtime.ragged import Array, Ragged

_NEVER = np.iinfo(np.int32).max


class Groups(NamedTuple):
    """Sets of one page's values that start together and end together. Each field has a row each.

    A group holds at the moments after its start, up to and including its end.
    """

    page: Array  # int32
    start: Array  # int64 microseconds
    end: Array  # int64 microseconds, or FOREVER
    # int32, and up to the caller: who added the links, or which text the words are from.
    tag: Array
    values: Ragged  # int32


class Clock(NamedTuple):
    """Moments, as the numbers of groups that have started and ended by then: int32, (moments,)."""

    started: Array
    ended: Array

    def take(self, rows: Array) -> "Clock":
        """The moments at these indices."""
        return Clock(self.started[rows], self.ended[rows])


@dataclass(frozen=True, eq=False)
class TimedIndex:
    """Looks pairs up in both directions, as of any moment. It takes 8 bytes per pair.

    Groups are numbered by start and then by page. How a page's values fall into groups depends on
    when they end, so lookups must not let that show in the order of their results.
    """

    page: Array
    start: Array
    tag: Array
    values: Ragged
    # The ends that there are, ascending, and each group's position among them.
    ends: Array
    end_rank: Array
    # Each page's groups, each value's groups, and the `end_rank`s of each value's ended groups.
    by_page: Ragged
    by_value: Ragged
    ended_by_value: Ragged

    @staticmethod
    def of(groups: Groups, repeats: bool = False) -> "TimedIndex":
        """Index groups. With `repeats`, a group may hold a value several times, as a text does."""
        order = np.lexsort((groups.page, groups.start))
        order = order[groups.start[order] < groups.end[order]]
        page, start, end, tag = (column[order] for column in groups[:4])
        values = _reordered(groups.values, order)
        _sort_rows(values.offsets, values.values, np.flatnonzero(values.lengths > 1))
        numbers = np.arange(len(order), dtype=np.int32)
        ended = np.flatnonzero(end < FOREVER)
        ended = ended[np.argsort(end[ended], kind="stable")]
        end_rank = np.full(len(order), _NEVER, np.int32)
        end_rank[ended] = numbers[: len(ended)]
        once = _distinct(values) if repeats else values
        first, last = once.offsets[:-1].astype(np.int32), once.offsets[1:].astype(np.int32)
        indexes = [
            grouped(numbers, page, numbers, numbers + 1),
            grouped(numbers, once.values, first, last),
            grouped(numbers[: len(ended)], once.values, first[ended], last[ended]),
        ]
        values, *indexes = map(compact, (values, *indexes))
        return TimedIndex(page, start, tag, values, end[ended], end_rank, *indexes)

    def groups(self) -> Groups:
        """The groups that were indexed."""
        end = np.append(self.ends, FOREVER).take(self.end_rank, mode="clip")
        return Groups(self.page, self.start, end, self.tag, self.values)

    def clock(self, moments: Array) -> Clock:
        """Convert moments, in microseconds, for the lookups."""
        return Clock(
            *(np.searchsorted(t, moments).astype(np.int32) for t in (self.start, self.ends))
        )

    def groups_of(self, pages: Array, clock: Clock) -> Ragged:
        """Each page's groups that hold at its moment: int32, a row per page."""
        starts, stops = below(self.by_page, pages, clock.started)
        return self._holding(self.by_page, starts, stops, clock, (stops - starts).astype(np.int64))

    def latest_group_of(self, pages: Array, clock: Clock) -> Ragged:
        """As `groups_of`, but faster, for an index in which a page has one group at a time."""
        starts, stops = below(self.by_page, pages, clock.started)
        starts = np.maximum(starts, stops - 1)
        return self._holding(self.by_page, starts, stops, clock, (stops - starts).astype(np.int64))

    def values_in(self, groups: Ragged) -> Ragged:
        """The int32 values of each row's groups. Each row is sorted, whatever its groups are."""
        found = _reordered(self.values, groups.values)
        rows = Ragged(found.offsets[groups.offsets], found.values)
        _sort_rows(rows.offsets, rows.values, np.flatnonzero(groups.lengths > 1))
        return rows

    def pairs_in(self, groups: Ragged) -> tuple[Ragged, Array]:
        """As `values_in`, with each value's group: int32."""
        found = _reordered(self.values, groups.values)
        pairs = found.values.astype(np.int64) << 32 | np.repeat(groups.values, found.lengths)
        offsets = found.offsets[groups.offsets]
        _sort_rows(offsets, pairs, np.flatnonzero(groups.lengths > 1))
        return Ragged(offsets, (pairs >> 32).astype(np.int32)), pairs.astype(np.int32)

    def count(self, values: Array, clock: Clock) -> Array:
        """How many pages have each value at its moment: int64, shape (values,)."""
        starts, stops = below(self.by_value, values, clock.started)
        first, last = below(self.ended_by_value, values, clock.ended)
        return np.asarray(stops - starts - (last - first), np.int64)

    def pages_with(self, values: Array, clock: Clock, limit: int) -> Ragged:
        """Up to `limit` pages that have each value, those that gained it last first: int32."""
        starts, stops = below(self.by_value, values, clock.started)
        wanted = np.minimum(self.count(values, clock), limit)
        groups = self._holding(self.by_value, starts, stops, clock, wanted)
        return groups.like(self.page[groups.values])

    def _holding(
        self, index: Ragged, starts: Array, stops: Array, clock: Clock, limits: Array
    ) -> Ragged:
        offsets, found = np.zeros(len(starts) + 1, np.int64), np.empty(limits.sum(), np.int32)
        _last_holding(
            index.values, starts, stops, self.end_rank, clock.ended, limits, offsets, found
        )
        return Ragged(offsets, found[: offsets[-1]])


def compact(rows: Ragged) -> Ragged:
    """With int32 offsets, which are a large part of an index with short rows."""
    return Ragged(rows.offsets.astype(np.int32), rows.values)


def _reordered(rows: Ragged, order: Array) -> Ragged:
    """As `rows.take(order)`, without its 16 bytes of scratch space per value."""
    lengths = rows.offsets[order + 1] - rows.offsets[order]
    taken = Ragged.from_lengths(lengths, np.empty(lengths.sum(), np.int32))
    _copy_rows(rows.offsets, rows.values, order, taken.values)
    return taken


def _distinct(rows: Ragged) -> Ragged:
    """Drop the repeats from sorted rows."""
    is_first = np.ones(len(rows.values) + 1, bool)
    np.not_equal(rows.values[1:], rows.values[:-1], out=is_first[1:-1])
    is_first[rows.offsets] = True
    repeats_before = np.searchsorted(np.flatnonzero(~is_first), rows.offsets)
    return Ragged(rows.offsets - repeats_before, rows.values[is_first[:-1]])


@kernel
def _copy_rows(offsets: Array, values: Array, order: Array, taken: Array) -> None:
    used = np.uint64(0)
    for row in order:
        for cell in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            taken[used] = values[cell]
            used += np.uint64(1)


@kernel
def _sort_rows(offsets: Array, values: Array, rows: Array) -> None:
    for row in rows:
        values[offsets[row] : offsets[row + 1]].sort()


@kernel
def _last_holding(
    groups: Array,
    starts: Array,
    stops: Array,
    end_rank: Array,
    ended: Array,
    limits: Array,
    offsets: Array,
    found: Array,
) -> None:
    used = 0
    for row in range(len(starts)):
        cell, full = stops[row], used + limits[row]
        while cell > starts[row] and used < full:
            cell -= 1
            found[used] = groups[cell]
            used += end_rank[groups[cell]] >= ended[row]
        offsets[row + 1] = used
