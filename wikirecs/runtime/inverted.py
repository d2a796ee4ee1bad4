"""Inverted indexes as ragged arrays: building one, and binary search within its rows."""

import numpy as np

from wikirecs.runtime.kernel import kernel
from wikirecs.runtime.ragged import Array, Ragged

_SEARCHES = 256


def grouped(items: Array, groups: Array, starts: Array, stops: Array) -> Ragged:
    """Invert a mapping: row `g` is the int32 `items` in group `g`, in their order.

    The groups of `items[i]` are `groups[starts[i]:stops[i]]`.

    >>> items, groups = np.int32([7, 8]), np.int32([1, 0, 1])
    >>> grouped(items, groups, np.int32([0, 1]), np.int32([1, 3])).tolist()
    [[8], [7, 8]]
    """
    offsets = np.zeros(groups.max(initial=0) + 3, np.int32)
    values = np.empty(stops.sum() - starts.sum(), np.int32)
    _counting_sort(items, groups, starts, stops, offsets, values)
    return Ragged(offsets[:-1].astype(np.int64), values)


@kernel
def _counting_sort(
    items: Array, groups: Array, starts: Array, stops: Array, offsets: Array, values: Array
) -> None:
    # One kind of random access per loop lets the processor overlap them, which halves the time.
    size = 0
    for at in range(len(items)):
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
    for at in range(len(items)):
        for _ in range(starts[at], stops[at]):
            values[places[size]] = items[at]
            size += 1


def below(rows: Ragged, keys: Array, limits: Array) -> tuple[Array, Array]:
    """Binary search: the start and stop of the values below each limit, in the row at each key.

    Rows must ascend. `keys`, `limits` and both results have one shape, and the results index
    `rows.values`.

    A key of -1, or one past the last row, has none.

    >>> below(Ragged.of([[1, 5], [2, 4, 6]]), np.array([1, 9]), np.array([6, 6]))
    (array([2, 5]), array([4, 5]))
    """
    starts, stops = np.empty((2, len(keys)), rows.offsets.dtype)
    _bisect(rows.offsets, rows.values, keys, limits, starts, stops)
    return starts, stops


@kernel
def _bisect(
    offsets: Array, values: Array, keys: Array, limits: Array, starts: Array, stops: Array
) -> None:
    # Many searches advance in turn, with no branch, so that their cache misses overlap.
    last = len(offsets) - 1
    places, sizes = np.empty(_SEARCHES, np.uint64), np.empty(_SEARCHES, np.int64)
    for first in range(0, len(keys), _SEARCHES):
        block = range(np.uint64(first), np.uint64(min(first + _SEARCHES, len(keys))))
        for i in block:
            starts[i] = offsets[np.uint64(min(max(keys[i], 0), last))]
            stops[i] = offsets[np.uint64(min(max(keys[i] + 1, 0), last))]
        count = np.uint64(0)
        for i in block if len(values) else range(count, count):
            size = stops[i] - starts[i]
            is_cut = (size > 0) & (values[np.uint64(max(stops[i] - 1, 0))] >= limits[i])
            places[count], sizes[count] = i, size
            stops[i] -= size * is_cut
            count += np.uint64(is_cut & (size > 1))
        while count:
            unfinished = np.uint64(0)
            for at in range(count):
                i, size = places[at], sizes[at]
                half = size >> 1
                stops[i] += half * (values[np.uint64(stops[i] + half - 1)] < limits[i])
                places[unfinished], sizes[unfinished] = i, size - half
                unfinished += np.uint64(size - half > 1)
            count = unfinished
