"""The ranker's network: its gradients, and that it learns."""

import numpy as np
import pytest
from scipy.special import log_softmax

from tests.support import visits_of
from wikirecs.recommenders.linear.cooccurrence import Sequences
from wikirecs.recommenders.ranker.network import CONTEXT, FACTORS, RATES, decay_weights
from wikirecs.recommenders.ranker.network_training import History, gradients, train
from wikirecs.runtime.ragged import Ragged


def test_gradients_are_those_of_the_softmax_over_pages_outside_the_history():
    network = train(Sequences.of(visits_of("abcdefgh"), 99), True, None)
    history, targets = Ragged.of([[0, 1, 2], [5], [3, 7]]), np.array([3, 0, 4])
    back, spans = np.array([2, 1, 0, 0, 0, 0]), (history.offsets[:-1], history.offsets[1:])

    def loss(network):
        logits = network.scores(history, back).astype(float)
        logits[history.owners, history.values] = -np.inf
        return -log_softmax(logits, axis=1)[range(3), targets].sum()

    weights = decay_weights(-back.astype(np.int32), *spans, np.ones((3, CONTEXT), bool))
    batch, kept = History(history.values, *spans, weights), np.ones((3, RATES * FACTORS), "f")
    found = gradients(network, batch, kept, np.arange(8), targets, np.zeros(8, "f"))
    for name in network._fields[1:]:
        gradient = getattr(found, name)
        step = 1e-3 * gradient / np.linalg.norm(gradient)
        up, down = (
            loss(network._replace(**{name: getattr(network, name) + s})) for s in (step, -step)
        )
        assert (up - down) / 2e-3 == pytest.approx(np.linalg.norm(gradient), rel=0.02), name


def test_it_learns_what_follows_two_pages_and_keeps_that_when_pages_are_added():
    # After c comes d or e, by the page before.
    sequences = Sequences.of(visits_of(*["bcd", "fce"] * 4000), 99)
    first = train(sequences, True, None)
    # Too few visits for a batch, so all that it knows is from the first.
    second = train(Sequences.of(visits_of("abcdef"), 99), True, first)
    for network in (first, second):
        history = Ragged.of(np.searchsorted(network.pages, [[1, 2], [5, 2]]))
        logits = network.scores(history, np.array([1, 0, 1, 0]))
        logits[history.owners, history.values] = -np.inf
        assert network.pages[logits.argmax(axis=1)].tolist() == [3, 4]
