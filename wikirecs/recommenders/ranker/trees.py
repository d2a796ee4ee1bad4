"""Boosted trees as plain arrays, since importing LightGBM takes longer than answering a query."""

from typing import Any, NamedTuple

import numpy as np

from wikirecs.runtime.kernel import kernel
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
                    trees.thresholds[row, at] = node.get("threshold", 0)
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
    # Cases go down side by side, a level at a time, so that no step waits for the one before.
    block, nodes = np.empty((len(table), 64), np.float32), np.empty(64, np.uint32)
    for start in range(0, len(sums), 64):
        size = min(64, len(sums) - start)
        for feature in range(len(table)):
            for case in range(size):
                block[feature, case] = table[feature, start + case]
        for tree in range(len(leaves)):
            for case in range(size):
                nodes[case] = 2 + (block[features[tree, 1], case] > thresholds[tree, 1])
            for _ in range(DEPTH - 1):
                for case in range(size):
                    node = nodes[case]
                    goes_right = block[features[tree, node], case] > thresholds[tree, node]
                    nodes[case] = 2 * node + goes_right
            for case in range(size):
                sums[start + case] += leaves[tree, np.uint32(nodes[case] - _LEAVES)]
