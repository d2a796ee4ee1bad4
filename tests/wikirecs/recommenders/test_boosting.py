"""The ranker's trees: predictions, splits and boosting."""

import numpy as np
import pytest
from scipy.special import log_softmax, softmax

from wikirecs.recommenders.ranker.boosting import _sample, boost
from wikirecs.recommenders.ranker.splitting import PENALTY, TRIED, grow
from wikirecs.recommenders.ranker.training_set import TrainingSet
from wikirecs.recommenders.ranker.trees import DEPTH, LEAVES, Trees

SIZE = 10


def choices(queries, seed):
    """Each query picks one of its candidates, by odds that have an interaction and a rare cause."""
    random = np.random.default_rng(seed)
    table = random.normal(size=(8, queries * SIZE)).astype(np.float32)
    table[2] *= random.random(queries * SIZE) < 0.1
    odds = table[0] * (table[1] > 0) + 2 * np.abs(table[2]) + np.sin(2 * table[3])
    picked = (odds + random.gumbel(size=len(odds))).reshape(-1, SIZE).argmax(axis=1)
    is_target = (picked[:, None] == np.arange(SIZE)).ravel()
    return TrainingSet(np.full(queries, SIZE), np.ones(queries), table, is_target, 0.0 * odds)


def loss(scores, asked):
    return -log_softmax(scores.reshape(-1, SIZE), axis=1).ravel()[asked.is_target].mean()


def test_predictions_follow_each_path():
    random, shape = np.random.default_rng(0), (7, LEAVES)
    table = random.integers(5, size=(6, 301)).astype(np.float32)
    thresholds = random.choice(np.float32([0, 1, 2.5, 3, np.inf]), shape)
    trees = Trees(random.integers(6, size=shape, dtype=np.uint32), thresholds, random.random(shape))
    expected = np.zeros(301)
    for features, cuts, leaves in zip(*trees, strict=True):
        nodes = np.ones(301, int)
        for _ in range(DEPTH):
            nodes = 2 * nodes + (table[features[nodes], np.arange(301)] > cuts[nodes])
        expected += leaves[nodes - LEAVES]
    assert trees.predict(table) == pytest.approx(expected, abs=1e-12)


def test_the_greater_gain_splits_first_and_no_leaf_splits_without_gain():
    random, cases = np.random.default_rng(0), np.zeros((400, TRIED), np.float32)
    cases[:, [3, 7]] = random.integers(2, size=(400, 2))
    first = np.where(cases[:, 7], 4 * cases[:, 3] - 5, 3)
    gradients = np.column_stack([first, np.ones(400)]).astype(np.float32)
    (columns,), (cuts,), _ = Trees.blank(1)
    rows, draws = np.arange(400, dtype=np.uint32), random.random((LEAVES, TRIED, 3))
    grow(cases, gradients, rows, draws, columns, cuts)
    assert {node: columns[node] for node in np.flatnonzero(cuts < np.inf)} == {1: 7, 3: 3}


def test_a_leaf_takes_one_newton_step():
    # The first of two candidates is the target of 150 queries in 200, and both start at a half.
    table, first_wins = np.tile(np.float32([1, 0]), (1, 200)), np.arange(200) < 150
    is_target = np.column_stack([first_wins, ~first_wins]).ravel()
    training = TrainingSet(np.full(200, 2), np.ones(200), table, is_target, np.zeros(400))
    step = 0.1 * (150 - 200 * 0.5) / (200 * 0.25 + PENALTY)
    assert boost(training, 1, 0.1, 0).predict(np.float32([[1, 0]])) == pytest.approx([step, -step])


def test_sampled_sums_are_unbiased():
    gradients = (np.random.default_rng(0).random((500, 2)) ** 4).astype(np.float32)
    sampled, sums = np.empty_like(gradients), []
    for draw in np.arange(2000) / 2000:
        rows = _sample(gradients, 1.5, draw, sampled)
        sums.append(sampled[: len(rows)][rows % 7 == 0].sum(axis=0))
    assert len(rows) < 250
    assert np.mean(sums, axis=0) == pytest.approx(gradients[::7].sum(axis=0), rel=0.01)


def test_the_held_out_loss_is_as_low_as_lightgbms():
    lightgbm = pytest.importorskip("lightgbm")
    training, held_out = choices(6000, 0), choices(3000, 1)

    def gradients(scores, _):
        chances = softmax(scores.reshape(-1, SIZE), axis=1).ravel()
        return chances - training.is_target, chances * (1 - chances)

    chosen = {"objective": gradients, "max_depth": DEPTH, "lambda_l2": PENALTY, "extra_trees": True}
    data = lightgbm.Dataset(training.table.T, training.is_target)
    theirs = lightgbm.train(chosen | {"verbose": -1, "num_threads": 1}, data, 100)
    ours = loss(boost(training, 100, 0.1, 0).predict(held_out.table), held_out)
    assert ours < 1.005 * loss(theirs.predict(held_out.table.T), held_out) < 0.8 * np.log(SIZE)


def test_trees_are_the_same_on_any_number_of_threads(monkeypatch):
    fits = []
    for count in "13":
        monkeypatch.setenv("WIKIRECS_THREADS", count)
        fits.append(boost(choices(500, 0), 20, 0.1, 0))
    np.testing.assert_equal(*fits)
