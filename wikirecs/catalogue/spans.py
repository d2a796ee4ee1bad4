"""From each version's list of values to the span of time for which each value held."""

from typing import NamedTuple

import numpy as np

from wikirecs.catalogue.columns import Lists
from wikirecs.data.timed_index import Groups
from wikirecs.runtime.clock import FOREVER
from wikirecs.runtime.kernel import kernel
from wikirecs.runtime.ragged import Array, Ragged


class History(NamedTuple):
    """Versions, sorted by node and then by time. Each array has shape (versions,)."""

    # Each one's row in the files.
    row: Array
    node: Array  # int32
    time: Array  # int64 microseconds
    author: Array  # int32, or -1


def value_spans(history: History, lists: Lists, n_values: int) -> Groups:
    """Group the values that one version added and one version removed. A value of -1 is skipped.

    A group's tag is the author who added it, or -1 if they only restored it, as a revert does.
    """
    size, rows = len(history.row), lists.row_of[history.row]
    # A list that several versions share is counted again wherever another comes between them.
    most = lists.rows.lengths[rows[np.diff(rows, prepend=-1) != 0]].sum()
    values, ends = np.empty(most, np.int32), np.empty(most, np.int32)
    added = np.zeros(size + 1, np.int64)
    _diff(history.node, rows, lists.rows.offsets, lists.rows.values, n_values, added, values, ends)
    values, ends = values[: added[-1]], ends[: added[-1]]
    is_first = np.ones(len(ends) + 1, bool)
    np.not_equal(ends[1:], ends[:-1], out=is_first[1:-1])
    is_first[added] = True
    offsets = np.flatnonzero(is_first)
    version = np.searchsorted(added, offsets[:-1], "right") - 1
    ended_by, is_restored = np.divmod(ends[offsets[:-1]], 2)
    end = np.append(history.time, FOREVER)[ended_by]
    node, time, author = (column[version] for column in history[1:])
    return Groups(node, time, end, np.where(is_restored, -1, author), Ragged(offsets, values))


def whole_spans(history: History, row_of: Array, rows: Ragged) -> Groups:
    """A group for each run of versions that share a row of `rows`, which is its tag."""
    row = row_of[history.row]
    first = np.flatnonzero(np.diff(row, prepend=-1) | np.diff(history.node, prepend=-1))
    node, start, row = history.node[first], history.time[first], row[first]
    end = np.where(np.diff(node, append=-1) == 0, np.roll(start, -1), FOREVER)
    end[rows.lengths[row] == 0] = -FOREVER  # so that the index leaves it out
    return Groups(node, start, end, row.astype(np.int32), rows.take(row))


@kernel
def _diff(
    nodes: Array,
    rows: Array,
    offsets: Array,
    listed: Array,
    n_values: int,
    added: Array,
    values: Array,
    ends: Array,
) -> None:
    """List the values that each version adds, sorted by `ends`.

    That is twice the version that removes the value, plus 1 if the page has had it before.
    """
    never, used = len(nodes), 0
    # For each value: the last version that listed it, and where its open span is.
    last, place = np.full(n_values, -2, np.int32), np.empty(n_values, np.int64)
    previous, first = -1, 0
    for version in range(len(nodes)):
        if version and nodes[version] != nodes[version - 1]:
            previous, first = -1, version
        if previous < 0 or rows[version] != rows[previous]:
            for value in listed[offsets[rows[version]] : offsets[rows[version] + 1]]:
                if value >= 0 and last[value] != version:
                    if last[value] != previous:
                        values[used], place[value] = value, used
                        ends[used] = 2 * never + (last[value] >= first)
                        used += 1
                    last[value] = version
            if previous >= 0:
                for value in listed[offsets[rows[previous]] : offsets[rows[previous] + 1]]:
                    if value >= 0 and last[value] != version:
                        ends[place[value]] = 2 * version + ends[place[value]] % 2
            previous = version
        added[version + 1] = used
    for version in range(len(nodes)):
        own = slice(added[version], added[version + 1])
        if len(ends[own]) > 1 and ends[own].min() != ends[own].max():
            order = np.argsort(ends[own], kind="mergesort")
            values[own], ends[own] = values[own][order], ends[own][order]
