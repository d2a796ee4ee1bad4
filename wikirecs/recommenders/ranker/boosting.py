"""Training the ranker's gradient-boosted trees with LightGBM."""

from typing import Any

import numpy as np

from wikirecs.recommenders.ranker.training_set import TrainingSet
from wikirecs.recommenders.ranker.trees import DEPTH, Trees
from wikirecs.runtime.ragged import Array, Ragged

# With fewer training queries than this, trees would learn only noise.
_MIN_QUERIES = 100
_PARAMETERS = {
    "max_depth": DEPTH,
    "num_leaves": 16,
    "min_data_in_leaf": 50,
    "min_sum_hessian_in_leaf": 1,
    "lambda_l2": 5,
    "extra_trees": True,
    "max_delta_step": 2,
    "feature_fraction": 0.3,
    "max_bin": 63,
    "bin_construct_sample_cnt": 30_000,
    "feature_pre_filter": False,
    "deterministic": True,
    "force_col_wise": True,
    "num_threads": 1,
    "verbose": -1,
}


def boost(training: TrainingSet, trees: int, learning_rate: float, seed: int) -> Trees:
    """Fit trees that minimise the cross-entropy of a softmax over each query's candidates.

    That makes scores log-odds, which seen and new pages can be compared by.
    """
    if len(training.sizes) < _MIN_QUERIES:
        return Trees.of([])
    import lightgbm

    rows = Ragged.from_lengths(training.sizes, training.is_target)
    query = rows.owners
    weights = (training.weights / training.weights.mean())[query]

    def gradients(scores: Array, _: Any) -> tuple[Array, Array]:
        scores = scores + training.offsets
        odds = np.exp(scores - np.maximum.reduceat(scores, rows.offsets[:-1])[query])
        chances = odds / np.bincount(query, odds)[query]
        return weights * (chances - training.is_target), weights * chances * (1 - chances)

    chosen = {"objective": gradients, "learning_rate": learning_rate, "seed": seed}
    data = lightgbm.Dataset(training.table.T, training.is_target)
    return Trees.of(lightgbm.train(_PARAMETERS | chosen, data, trees).dump_model()["tree_info"])
