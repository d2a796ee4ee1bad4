"""Boosted trees as plain arrays, and their predictions."""

from typing import NamedTuple

import numpy as np

from wikirecs.runtime.kernel import inner_kernel, kernel
from wikirecs.runtime.ragged import Array

DEPTH = 5
LEAVES = 1 << DEPTH
_BLOCK = 128


class Trees(NamedTuple):
    """Full binary trees, a row each. Node 1 is the root, and node n leads to 2n and 2n + 1.

    A case goes to 2n + 1 if its feature is over the threshold, which is ∞ below an early leaf.
    """

    features: Array  # uint32, shape (trees, LEAVES)
    thresholds: Array  # float32
    leaves: Array  # float64

    @staticmethod
    def blank(count: int) -> "Trees":
        """Trees with no splits, which predict 0."""
        shape = count, LEAVES
        return Trees(
            np.zeros(shape, np.uint32), np.full(shape, np.inf, np.float32), np.zeros(shape)
        )

    def predict(self, table: Array) -> Array:
        """Sum the trees for a float32 table of shape (features, cases): float64, (cases,)."""
        sums = np.zeros(table.shape[1])
        _add_trees(table, self.features, self.thresholds, self.leaves, sums)
        return sums


@kernel
def _add_trees(
    table: Array, features: Array, thresholds: Array, leaves: Array, sums: Array
) -> None:
    block, nodes = np.empty((len(table), _BLOCK), np.float32), np.empty(_BLOCK, np.uint32)
    for start in range(0, len(sums), _BLOCK):
        size = min(_BLOCK, len(sums) - start)
        for feature in range(len(table)):
            for case in range(size):
                block[feature, case] = table[feature, np.uint64(start + case)]
        for tree in range(len(leaves)):
            _route(block, 0, features[tree], thresholds[tree], nodes)
            for case in range(size):
                sums[np.uint64(start + case)] += leaves[tree, nodes[case]]


@kernel
def find_leaves(table: Array, start: int, features: Array, thresholds: Array, out: Array) -> None:
    """Fill the uint32 `out` with one tree's leaf for each case from `start` on."""
    for at in range(0, len(out), 2048):
        _route(table, start + at, features, thresholds, out[at : at + 2048])


@inner_kernel
def _route(table: Array, start: int, features: Array, thresholds: Array, out: Array) -> None:
    # Comparing every node, 16 cases at a time, is faster than following one path each.
    for case in range(len(out)):
        out[case] = 0
    for node in range(1, LEAVES):
        feature, threshold, bit = features[node], thresholds[node], np.uint32(1 << node)
        for case in range(len(out) if threshold < np.inf else 0):
            is_over = table[feature, np.uint64(start + case)] > threshold
            out[case] |= bit if is_over else np.uint32(0)
    for case in range(len(out)):
        bits, at = out[case], np.uint32(1)
        for _ in range(DEPTH):
            at = np.uint32(2 * at + (bits >> at & 1))
        out[case] = at - LEAVES
