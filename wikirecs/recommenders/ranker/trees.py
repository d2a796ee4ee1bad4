"""Boosted trees as plain arrays, since importing LightGBM takes longer than answering a query."""

from typing import Any, NamedTuple

import numpy as np

from wikirecs.runtime.kernel import inner_kernel, kernel
from wikirecs.runtime.ragged import Array

DEPTH = 5
_LEAVES = 1 << DEPTH


class Trees(NamedTuple):
    """Full binary trees, a row each. Node 1 is the root, and node n leads to 2n and 2n + 1."""

    features: Array
    thresholds: Array
    leaves: Array

    @staticmethod
    def of(dumped: list[dict[str, Any]]) -> "Trees":
        """From the `tree_info` of LightGBM's `dump_model`."""
        shape = len(dumped), _LEAVES
        trees = Trees(np.zeros(shape, np.uint32), np.zeros(shape), np.zeros(shape))
        for row, tree in enumerate(dumped):
            level = [tree["tree_structure"]]
            while len(level) < _LEAVES:
                for at, node in enumerate(level, len(level)):
                    trees.features[row, at] = node.get("split_feature", 0)
                    trees.thresholds[row, at] = node.get("threshold", np.inf)
                # An early leaf stands for both of its children.
                level = [n.get(side, n) for n in level for side in ("left_child", "right_child")]
            trees.leaves[row] = [node["leaf_value"] for node in level]
        return trees

    def predict(self, table: Array) -> Array:
        """Sum the trees for a float32 table of shape (features, cases): float64, (cases,)."""
        sums = np.zeros(table.shape[1])
        _add_trees(table, self.features, self.thresholds, self.leaves, sums)
        return sums


@kernel
def _add_trees(
    table: Array, features: Array, thresholds: Array, leaves: Array, sums: Array
) -> None:
    block, nodes = np.empty((len(table), 64), np.float32), np.empty(64, np.uint32)
    for start in range(0, len(sums), 64):
        size = min(64, len(sums) - start)
        for feature in range(len(table)):
            for case in range(size):
                block[feature, case] = table[feature, np.uint64(start + case)]
        for tree in range(len(leaves)):
            # Comparing every node, 16 cases at a time, is faster than following one path each.
            nodes[:] = 0
            for node in range(1, _LEAVES):
                if thresholds[tree, node] < np.inf:
                    _compare(block, features[tree, node], thresholds[tree, node], 1 << node, nodes)
            for case in range(size):
                bits, at = nodes[case], np.uint32(1)
                for _ in range(DEPTH):
                    at = np.uint32(2 * at + (bits >> at & 1))
                nodes[case] = at - _LEAVES
            for case in range(size):
                sums[np.uint64(start + case)] += leaves[tree, nodes[case]]


@inner_kernel
def _compare(block: Array, feature: int, threshold: float, bit: int, bits: Array) -> None:
    for case in range(len(bits)):
        bits[case] |= np.uint32(bit) if block[feature, case] > threshold else np.uint32(0)
