"""Training the ranker's network.

Adam minimises a softmax over the batch's targets and some random pages, with the log Q correction
for their chance of being there (Bengio and Senécal, 2008).
"""

from concurrent.futures import ThreadPoolExecutor
from functools import reduce
from typing import NamedTuple

import numpy as np

from wikirecs.recommenders.linear.cooccurrence import Sequences
from wikirecs.recommenders.ranker.network import (
    CONTEXT,
    FACTORS,
    HIDDEN,
    RATES,
    Network,
    average,
    average_gradient,
    decay_weights,
)
from wikirecs.runtime.kernel import vector_kernel
from wikirecs.runtime.machine import threads
from wikirecs.runtime.ragged import Array

# A step sums the gradients of this many batches, each on its own thread.
_BATCHES, _BATCH, _RANDOM_PAGES = 2, 512, 128
# Training takes this many passes over the visits, up to this many examples. A network that goes on
# from an earlier one takes half.
_EPOCHS, _MAX_EXAMPLES = 8, 3_000_000
_LEARNING_RATE = 0.01
# The share of the learning rate for each array of weights.
_SHARES = (1, 1, 0.5, 1, 0.5)
# The logit of a page that can't be the answer.
_NEVER = -40


class History(NamedTuple):
    """A batch's histories, which end before `ends`. Columns from `starts` on are excluded."""

    columns: Array
    starts: Array
    ends: Array
    weights: Array  # float32, shape (examples, visits back, rates)


def train(sequences: Sequences, excludes: bool, earlier: Network | None) -> Network:
    """Fit a network, or go on from an `earlier` one.

    With `excludes`, the pages of a history are no rivals of its target.
    """
    columns, steps, size = sequences.columns, sequences.steps, len(sequences.pages)
    opens = (np.diff(steps, prepend=-1) != 0) | (columns.positions == 0)
    ends = np.maximum.accumulate(np.where(opens, np.arange(len(steps)), 0))
    starts, stops = columns.offsets[columns.owners], columns.offsets[columns.owners + 1]
    rows, random = np.flatnonzero(ends > starts), np.random.default_rng(len(steps))
    shares = (np.bincount(columns.values[rows], minlength=size) + 0.1) / (len(rows) + 0.1 * size)
    log_q = np.log(1 - (1 - shares) ** _BATCH * (1 - 1 / size) ** _RANDOM_PAGES).astype(np.float32)
    network = _initial(sequences.pages, shares, earlier, random)

    examples = min(_EPOCHS * len(rows), _MAX_EXAMPLES)
    count = examples // (2 if earlier else 1) // (_BATCHES * _BATCH)
    # The more often an example is seen, the more noise it takes to keep it from being memorised.
    noise = float(np.clip((examples / max(len(rows), 1) - 3) / 10, 0, 0.5))
    decay = 0.02 + noise / 5
    # Each batch takes its dropout masks from a random stretch of these.
    visits_kept = random.random((8 * _BATCH, CONTEXT)) >= noise / 2
    inputs_kept = (random.random((8 * _BATCH, RATES * FACTORS)) >= noise) / np.float32(1 - noise)

    def differentiate(batch: Array) -> Network:
        own = np.random.default_rng([step, *batch[:2]])
        # With noise, the target is now and then a later visit than the next.
        later = np.minimum(batch + own.geometric(1 - noise / 2, _BATCH), stops[batch]) - 1
        pages = np.append(columns.values[later], own.integers(size, size=_RANDOM_PAGES))
        rivals, targets = np.unique(pages, return_inverse=True)
        masks = slice(first := own.integers(7 * _BATCH), first + _BATCH)
        weights = decay_weights(steps, starts[batch], ends[batch], visits_kept[masks])
        history = History(
            columns.values, (starts if excludes else ends)[batch], ends[batch], weights
        )
        return gradients(network, history, inputs_kept[masks], rivals, targets[:_BATCH], log_q)

    moments = [np.zeros((2, weights.size), np.float32) for weights in network[1:]]
    with ThreadPoolExecutor(threads()) as pool:
        for step, batches in enumerate(
            np.resize(random.permutation(rows), (count, _BATCHES, _BATCH))
        ):
            parts = zip(*(found[1:] for found in pool.map(differentiate, batches)), strict=True)
            rate = _LEARNING_RATE * min((step + 1) / 30, 1) * (1 - step / count)
            for weights, part, state, share in zip(
                network[1:], parts, moments, _SHARES, strict=True
            ):
                rates = np.float32(share * rate), np.float32(decay * (weights.ndim > 1))
                _adam(weights.ravel(), reduce(np.add, part).ravel(), state[0], state[1], *rates)
    return network


def _initial(
    pages: Array, shares: Array, earlier: Network | None, random: np.random.Generator
) -> Network:
    """Random weights around a mean of the history's vectors, or else those of `earlier`."""
    vectors, biases = (
        random.normal(0, 0.1, (len(pages), FACTORS)),
        np.log(shares) - np.log(shares).mean(),
    )
    hidden = random.normal(0, (RATES * FACTORS) ** -0.5, (RATES * FACTORS, HIDDEN))
    layers = (
        np.hstack([hidden, np.tile(np.eye(FACTORS), (RATES, 1)) / 2]),
        np.zeros(HIDDEN + FACTORS),
        random.normal(0, HIDDEN**-0.5 / 2, (HIDDEN, FACTORS)),
    )
    if earlier:
        _, own, theirs = np.intersect1d(pages, earlier.pages, return_indices=True)
        vectors[own], biases[own], layers = (
            earlier.vectors[theirs],
            earlier.biases[theirs],
            earlier[3:],
        )
    return Network(pages, *(part.astype(np.float32) for part in (vectors, biases, *layers)))


def gradients(
    network: Network, history: History, dropout: Array, rivals: Array, targets: Array, log_q: Array
) -> Network:
    """The gradient of the summed cross-entropy. `targets` are positions in `rivals`."""
    inputs = average(network.vectors, history.columns, history.ends, history.weights) * dropout
    layer = inputs @ network.first + network.first_biases
    hidden, outputs = np.maximum(layer[:, :HIDDEN], 0), network.vectors[rivals]
    queries = hidden @ network.second + layer[:, HIDDEN:]
    errors = queries @ outputs.T
    _logits(
        errors, network.biases[rivals] - log_q[rivals], rivals, targets, *history[:3], len(log_q)
    )
    _errors(np.exp(errors, out=errors), targets)

    by_query = errors @ outputs
    by_layer = np.hstack([(by_query @ network.second.T) * (hidden > 0), by_query])
    vectors, biases = np.zeros_like(network.vectors), np.zeros_like(network.biases)
    vectors[rivals], biases[rivals] = errors.T @ queries, errors.sum(axis=0)
    average_gradient(
        vectors,
        history.columns,
        history.ends,
        history.weights,
        (by_layer @ network.first.T) * dropout,
    )
    return Network(
        network.pages,
        vectors,
        biases,
        inputs.T @ by_layer,
        by_layer.sum(axis=0),
        hidden.T @ by_query,
    )


@vector_kernel
def _logits(
    scores: Array,
    biases: Array,
    rivals: Array,
    targets: Array,
    columns: Array,
    starts: Array,
    ends: Array,
    size: int,
) -> None:
    """Add the biases, make each target's logit 0, and rule out the history's latest 400 pages."""
    slot_of = np.full(size, len(rivals), np.uint32)
    slot_of[rivals] = np.arange(len(rivals))
    own = np.empty(len(rivals) + 1, np.float32)
    for row in range(len(scores)):
        target = scores[row, targets[row]] + biases[targets[row]]
        for slot in range(len(rivals)):
            own[slot] = min(
                max(scores[row, slot] + biases[slot] - target, np.float32(_NEVER)), np.float32(20)
            )
        for column in columns[max(starts[row], ends[row] - 400) : ends[row]]:
            own[slot_of[np.uint32(column)]] = _NEVER
        own[targets[row]] = 0
        for slot in range(len(rivals)):
            scores[row, slot] = own[slot]


@vector_kernel
def _errors(odds: Array, targets: Array) -> None:
    """Turn each row's odds into its chances, less 1 at the target."""
    for row in range(len(odds)):
        total = np.float32(0)
        for slot in range(odds.shape[1]):
            total += odds[row, slot]
        share = np.float32(1) / total
        for slot in range(odds.shape[1]):
            odds[row, slot] *= share
        odds[row, targets[row]] -= 1


@vector_kernel
def _adam(
    weights: Array, gradient: Array, mean: Array, square: Array, rate: np.float32, decay: np.float32
) -> None:
    # The small constant keeps rarely used weights' moments from underflowing, which is slow.
    tiny = np.float32(1e-15)
    for at in range(len(weights)):
        mean[at] += np.float32(0.1) * (gradient[at] + tiny - mean[at])
        square[at] += np.float32(0.01) * (gradient[at] * gradient[at] + tiny - square[at])
        weights[at] -= rate * (
            mean[at] / (np.sqrt(square[at]) + np.float32(1e-7)) + decay * weights[at]
        )
