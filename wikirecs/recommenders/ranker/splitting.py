"""Choosing one tree's splits, as extremely randomised trees do (Geurts and others, 2006)."""

import numpy as np

from wikirecs.recommenders.ranker.trees import LEAVES
from wikirecs.runtime.kernel import inner_kernel, kernel
from wikirecs.runtime.ragged import Array

# How many features each tree may use.
TRIED = 32
# The L2 penalty on a leaf's value.
PENALTY = 20
_SPLITS, _MIN_HESSIAN = 20, 5


@kernel
def grow(
    cases: Array, gradients: Array, rows: Array, draws: Array, columns: Array, thresholds: Array
) -> None:
    """Split the leaf that gains most, again and again, and fill in `columns` and `thresholds`.

    `cases` has shape (any, TRIED), and `gradients` (any, 2) holds the loss's two derivatives. Only
    `rows` are read, and they are reordered. `draws` are uniform, of shape (LEAVES, TRIED, 3).
    """
    starts, stops = np.zeros(2 * LEAVES, np.int64), np.zeros(2 * LEAVES, np.int64)
    gains, cuts = np.zeros(LEAVES), np.empty((LEAVES, TRIED), np.float32)
    sums, spare = np.empty((2, TRIED), np.float32), np.empty_like(rows)
    stops[1], unseen = len(rows), range(1, 2)
    for _ in range(_SPLITS if len(rows) else 0):
        for node in unseen:
            own = rows[starts[node] : stops[node]]
            _draw_cuts(cases, own, draws[node], cuts[node])
            gains[node], columns[node] = _best_cut(cases, gradients, own, cuts[node], sums)
        node = int(gains.argmax())
        if not gains[node]:
            break
        column, left, gains[node] = columns[node], 2 * node, 0
        thresholds[node], unseen = cuts[node, column], range(left, min(left + 2, LEAVES))
        under = _partition(cases, column, thresholds[node], rows[starts[node] : stops[node]], spare)
        starts[left], stops[left + 1] = starts[node], stops[node]
        stops[left] = starts[left + 1] = starts[node] + under


@inner_kernel
def _draw_cuts(cases: Array, rows: Array, draws: Array, cuts: Array) -> None:
    """For each feature, a random point between two cases' values, which differ if they can."""
    for column in range(TRIED):
        at, stride = int(draws[column, 0] * len(rows)), int(draws[column, 1] * len(rows)) + 1
        one = other = cases[rows[at], column]
        for _ in range(30):
            at = (at + stride) % len(rows)
            other = cases[rows[at], column]
            if other != one:
                break
        cuts[column] = one + draws[column, 2] * (other - one)


@inner_kernel
def _best_cut(
    cases: Array, gradients: Array, rows: Array, cuts: Array, sums: Array
) -> tuple[float, int]:
    """The greatest fall in the loss's second-order approximation, and its column."""
    first = second = np.float32(0)
    for column in range(TRIED):
        sums[0, column] = sums[1, column] = 0
    for row in rows:
        g, h = gradients[row, 0], gradients[row, 1]
        first, second = first + g, second + h
        for column in range(TRIED):
            is_over = np.float32(cases[row, column] > cuts[column])
            sums[0, column] += is_over * g
            sums[1, column] += is_over * h
    best, chosen = 0.0, 0
    for column in range(TRIED):
        g, h = sums[0, column], sums[1, column]
        gain = g**2 / (h + PENALTY) + (first - g) ** 2 / (second - h + PENALTY)
        gain -= first**2 / (second + PENALTY)
        if gain > best and min(h, second - h) >= _MIN_HESSIAN:
            best, chosen = gain, column
    return best, chosen


@inner_kernel
def _partition(cases: Array, column: int, cut: float, rows: Array, spare: Array) -> int:
    """Put the rows that are over the cut last, and return how many are not."""
    left = right = 0
    for row in rows:
        is_over = cases[row, column] > cut
        rows[np.uint64(left)] = spare[np.uint64(right)] = row
        left, right = left + 1 - is_over, right + is_over
    for at in range(right):
        rows[np.uint64(left + at)] = spare[at]
    return left
