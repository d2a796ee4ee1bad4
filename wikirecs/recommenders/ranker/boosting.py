"""Training the ranker's gradient-boosted trees with LightGBM."""

from typing import Any

import numpy as np

from wikirecs.recommenders.ranker.training_set import TrainingSet
from wikirecs.recommenders.ranker.trees import DEPTH, Trees
from wikirecs.recommenders.signals.base import totals
from wikirecs.runtime.kernel import kernel
from wikirecs.runtime.machine import in_chunks, threads
from wikirecs.runtime.ragged import Array, Ragged

# With fewer training queries than this, trees would learn only noise.
_MIN_QUERIES = 100
_PARAMETERS = {
    "max_depth": DEPTH,
    "num_leaves": 16,
    "min_data_in_leaf": 50,
    "min_sum_hessian_in_leaf": 1,
    "lambda_l2": 10,
    "extra_trees": True,
    "max_delta_step": 2,
    "feature_fraction": 0.3,
    "max_bin": 63,
    "bin_construct_sample_cnt": 30_000,
    "feature_pre_filter": False,
    "deterministic": True,
    "force_col_wise": True,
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
    shares = training.is_target / totals(rows, training.is_target)[rows.owners]
    weights = training.weights / training.weights.mean()

    def gradients(scores: Array, _: Any) -> tuple[Array, Array]:
        first, second = np.empty((2, len(scores)), np.float32)
        arrays = rows.offsets, weights, shares, training.offsets, scores, first, second
        in_chunks(lambda start, stop: _softmax(start, stop, *arrays), len(rows), 8192)
        return first, second

    chosen = {
        "objective": gradients,
        "learning_rate": learning_rate,
        "seed": seed,
        "num_threads": threads(),
    }
    data = lightgbm.Dataset(training.table.T, training.is_target)
    return Trees.of(lightgbm.train(_PARAMETERS | chosen, data, trees).dump_model()["tree_info"])


@kernel
def _softmax(
    start: int,
    stop: int,
    bounds: Array,
    weights: Array,
    shares: Array,
    offsets: Array,
    scores: Array,
    first: Array,
    second: Array,
) -> None:
    """The loss's two derivatives by each score, for the queries from `start` to `stop`."""
    for query in range(start, stop):
        cells, top, total = range(bounds[query], bounds[query + 1]), -np.inf, 0.0
        for cell in cells:
            top = max(top, scores[cell] + offsets[cell])
        for cell in cells:
            first[cell] = np.exp(np.float32(scores[cell] + offsets[cell] - top))
            total += first[cell]
        for cell in cells:
            chance = first[cell] / total
            first[cell] = weights[query] * (chance - shares[cell])
            second[cell] = weights[query] * chance * (1 - chance)
