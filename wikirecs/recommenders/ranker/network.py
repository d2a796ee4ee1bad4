"""A small neural network that predicts the next page, as one of the ranker's signals.

The history's page vectors are averaged at four rates of decay. One hidden layer, with a linear
path beside it, turns those into a query vector, and a page's score is its own vector times that,
plus a bias.
"""

from typing import NamedTuple

import numpy as np

from wikirecs.runtime.kernel import kernel, vector_kernel
from wikirecs.runtime.ragged import Array, Ragged

FACTORS, HIDDEN, RATES = 64, 128, 4
# The latest visits that are read, and each average's weights by steps back: shape (steps, rates).
CONTEXT = 64
_DECAYS = (np.array([0, 0.5, 0.85, 0.98]) ** np.arange(CONTEXT)[:, None]).astype(np.float32)


class Network(NamedTuple):
    """The weights, all float32, after the pages that they are for."""

    pages: Array  # int32, ascending: each column's page
    vectors: Array  # shape (columns, factors)
    biases: Array  # shape (columns,)
    first: Array  # shape (rates × factors, hidden + factors): the hidden layer and the linear path
    first_biases: Array
    second: Array  # shape (hidden, factors)

    def scores(self, history: Ragged, steps_back: Array) -> Array:
        """Every column's logit for each history: float32, shape (queries, columns).

        BLAS is not used, since its rounding of one query depends on the others.
        """
        spans = history.offsets[:-1], history.offsets[1:]
        weights = decay_weights(
            -steps_back.astype(np.int32), *spans, np.ones((len(history), CONTEXT), np.bool_)
        )
        inputs = average(self.vectors, history.values, spans[1], weights)
        layer = _affine(inputs, self.first, self.first_biases)
        hidden = _affine(layer[:, :HIDDEN].clip(0), self.second, np.zeros(FACTORS, np.float32))
        return _dots(hidden + layer[:, HIDDEN:], self.vectors, self.biases)


@kernel
def decay_weights(steps: Array, starts: Array, ends: Array, kept: Array) -> Array:
    """Each latest visit's weight in each average: float32, shape (histories, visits back, rates).

    They are scaled so that a long history or a large basket weighs no more than a short one.
    """
    weights = np.zeros((len(ends), CONTEXT, RATES), np.float32)
    for row in range(len(ends)):
        count, last = min(CONTEXT, ends[row] - starts[row]), ends[row] - 1
        for rate in range(RATES):
            squares = 1e-9
            for back in range(count):
                weight = _DECAYS[min(steps[last] - steps[last - back], CONTEXT - 1), rate]
                weights[row, back, rate] = weight * kept[row, back] * (weight > 0.02)
                squares += weight * weight
            scale = squares**-0.65
            for back in range(count):
                weights[row, back, rate] *= scale
    return weights


@vector_kernel
def average(vectors: Array, columns: Array, ends: Array, weights: Array) -> Array:
    """The network's input: float32, shape (histories, rates × factors)."""
    sums = np.zeros((len(ends), RATES, FACTORS), np.float32)
    for row in range(len(ends)):
        for back in range(CONTEXT):
            for rate in range(RATES):
                weight = weights[row, back, rate]
                if weight > 0:
                    column = np.uint32(columns[ends[row] - 1 - back])
                    for factor in range(vectors.shape[1]):
                        sums[row, rate, factor] += weight * vectors[column, factor]
    return sums.reshape(len(ends), RATES * FACTORS)


@vector_kernel
def average_gradient(
    vectors: Array, columns: Array, ends: Array, weights: Array, by_input: Array
) -> None:
    """Add to `vectors` their gradient, from that of the result of `average`."""
    sums = by_input.reshape(len(ends), RATES, FACTORS)
    for row in range(len(ends)):
        for back in range(CONTEXT):
            for rate in range(RATES):
                weight = weights[row, back, rate]
                if weight > 0:
                    column = np.uint32(columns[ends[row] - 1 - back])
                    for factor in range(vectors.shape[1]):
                        vectors[column, factor] += weight * sums[row, rate, factor]


@vector_kernel
def _affine(inputs: Array, weights: Array, biases: Array) -> Array:
    """`inputs @ weights + biases`."""
    sums = np.empty((len(inputs), len(biases)), np.float32)
    for row in range(len(inputs)):
        sums[row] = biases
        for source in range(len(weights)):
            value = inputs[row, source]
            for unit in range(len(biases)):
                sums[row, unit] += value * weights[source, unit]
    return sums


@vector_kernel
def _dots(queries: Array, vectors: Array, biases: Array) -> Array:
    """`queries @ vectors.T + biases`, for a block of vectors at a time."""
    sums = np.empty((len(queries), len(vectors)), np.float32)
    for start in range(0, len(vectors), 128):
        for row in range(len(queries)):
            for column in range(np.uint64(start), np.uint64(min(start + 128, len(vectors)))):
                total = biases[column]
                for factor in range(FACTORS):
                    total += queries[row, factor] * vectors[column, factor]
                sums[row, column] = total
    return sums
