"""Training the ranker's gradient-boosted trees.

General libraries read every candidate for every split. Here nearly all candidates soon have a tiny
gradient, so a sample chooses each tree's splits (Ibragimov and Gusev, 2019), in a third of
LightGBM's time and with as low a loss. All candidates then set the leaves.
"""

from functools import partial

import numpy as np

from wikirecs.recommenders.ranker.splitting import PENALTY, TRIED, grow
from wikirecs.recommenders.ranker.training_set import TrainingSet
from wikirecs.recommenders.ranker.trees import LEAVES, Trees, find_leaves
from wikirecs.recommenders.signals.base import totals
from wikirecs.runtime.kernel import kernel
from wikirecs.runtime.machine import in_chunks
from wikirecs.runtime.progress import track
from wikirecs.runtime.ragged import Array, Ragged

# With fewer training queries than this, trees would learn only noise.
_MIN_QUERIES = 100
# A sample has at most about this many candidates, or four a query, or one a target, if more.
_SAMPLE = 40_000
# The most that a leaf adds to log-odds, before shrinkage.
_LONGEST_STEP = 2
_CHUNKS = 4


def boost(training: TrainingSet, count: int, learning_rate: float, seed: int) -> Trees:
    """Fit `count` trees that minimise the cross-entropy of a softmax over each query's candidates.

    That makes scores log-odds, which seen and new pages can be compared by. Each tree takes one
    Newton step (Friedman, Hastie and Tibshirani, 2000).
    """
    queries = len(training.sizes)
    if queries < _MIN_QUERIES:
        return Trees.blank(0)
    trees, random, state = Trees.blank(count), np.random.default_rng(seed), _Boosting(training)
    chunk, step = -(-queries // _CHUNKS), np.zeros(LEAVES)
    with track("Growing trees", count) as advance:
        for features, thresholds, leaves in zip(*trees, strict=True):
            tried = np.resize(random.permutation(len(training.table)), TRIED)
            sample = partial(state.sample, step, tried, random.random())
            rows = np.concatenate(in_chunks(sample, queries, chunk))
            draws = random.random((LEAVES, TRIED, 3))
            grow(state.cases, state.case_gradients, rows, draws, features, thresholds)
            features[:] = tried[features]
            sums = in_chunks(partial(state.sum_by_leaf, features, thresholds), queries, chunk)
            first, second = np.sum(sums, axis=0).T
            step = learning_rate * (-first / (second + PENALTY)).clip(-_LONGEST_STEP, _LONGEST_STEP)
            leaves[:] = step
            advance(1)
    return trees


class _Boosting:
    """Arrays with a row per candidate. Each method works on the queries from `start` to `stop`."""

    def __init__(self, training: TrainingSet) -> None:
        targets = Ragged.from_lengths(training.sizes, training.is_target)
        self.bounds, self.table, size = targets.offsets, training.table, len(targets.values)
        self.shares = (targets.values / totals(targets, targets.values)[targets.owners]).astype(
            "f4"
        )
        self.weights = (training.weights / training.weights.mean()).astype(np.float32)
        self.scores, self.leaf = training.offsets.astype(np.float32), np.zeros(size, np.uint32)
        self.gradients, self.case_gradients = np.empty((2, size, 2), np.float32)
        self.cases = np.empty((size, TRIED), np.float32)
        # A query's absolute gradients sum to at most twice its weight.
        self.rate = max(_SAMPLE, 4 * len(targets), int(targets.values.sum())) / (2 * len(targets))

    def sample(self, step: Array, tried: Array, draw: float, start: int, stop: int) -> Array:
        """Take the last tree's `step`, and sample candidates. Returns their rows of `cases`."""
        bounds, weights = self.bounds[start : stop + 1], self.weights[start:stop]
        _softmax(bounds, weights, self.shares, step, self.leaf, self.scores, self.gradients)
        first, end = bounds[0], bounds[-1]
        rows = _sample(self.gradients[first:end], self.rate, draw, self.case_gradients[first:end])
        _gather(self.table, tried, first + rows, self.cases[first:end])
        return np.arange(first, first + len(rows), dtype=np.uint32)

    def sum_by_leaf(self, features: Array, thresholds: Array, start: int, stop: int) -> Array:
        """Send candidates down a tree, and sum their derivatives: float64, shape (LEAVES, 2)."""
        own = slice(self.bounds[start], self.bounds[stop])
        find_leaves(self.table, own.start, features, thresholds, self.leaf[own])
        return _sum_by_leaf(self.leaf[own], self.gradients[own])


@kernel
def _softmax(
    bounds: Array,
    weights: Array,
    shares: Array,
    step: Array,
    leaf: Array,
    scores: Array,
    gradients: Array,
) -> None:
    """Add each leaf's step to the scores, and find the loss's two derivatives by each score."""
    for query in range(len(weights)):
        cells = range(np.uint64(bounds[query]), np.uint64(bounds[query + 1]))
        top, total = np.float32(-np.inf), np.float32(0)
        for cell in cells:
            scores[cell] += step[leaf[cell]]
            top = max(top, scores[cell])
        for cell in cells:
            gradients[cell, 0] = np.exp(scores[cell] - top)
            total += gradients[cell, 0]
        for cell in cells:
            chance = gradients[cell, 0] / total
            gradients[cell, 0] = weights[query] * (chance - shares[cell])
            gradients[cell, 1] = weights[query] * chance * (np.float32(1) - chance)


@kernel
def _sample(gradients: Array, rate: float, draw: float, sampled: Array) -> Array:
    """Systematic sampling of rows, by `rate` times the larger derivative, from a uniform `draw`.

    `sampled` gets their derivatives over their chances, so that sums of those are unbiased.
    """
    rows, used = np.empty(len(gradients) + 1, np.int64), np.uint64(0)
    for row in range(len(gradients)):
        before = int(draw)
        draw += min(rate * max(abs(gradients[row, 0]), gradients[row, 1]), 1)
        rows[used] = row
        used += np.uint64(int(draw) > before)
    for at in range(used):
        first, second = gradients[rows[at], 0], gradients[rows[at], 1]
        chance = min(rate * max(abs(first), second), 1)
        sampled[at, 0], sampled[at, 1] = first / chance, second / chance
    return rows[:used]


@kernel
def _gather(table: Array, features: Array, rows: Array, cases: Array) -> None:
    for start in range(0, len(rows), 256):
        for column in range(TRIED):
            values = table[features[column]]
            for at in range(np.uint64(start), np.uint64(min(start + 256, len(rows)))):
                cases[at, column] = values[np.uint64(rows[at])]


@kernel
def _sum_by_leaf(leaf: Array, gradients: Array) -> Array:
    sums = np.zeros((LEAVES, 2))
    for row in range(len(leaf)):
        sums[leaf[row], 0] += gradients[row, 0]
        sums[leaf[row], 1] += gradients[row, 1]
    return sums
