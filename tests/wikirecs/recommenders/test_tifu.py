"""`tifu` against a hand-worked vector and a plain implementation."""

from dataclasses import replace

import numpy as np
import pytest

from tests.support import after, visits_of
from wikirecs.recommenders.neighbours.tifu import TIFU, TIFUSettings
from wikirecs.runtime.ragged import Ragged


def test_a_worked_vector():
    model = TIFU(TIFUSettings(groups=2, within_decay=0.5, group_decay=0.1))
    # Five baskets: (0), (0), (1) in the older group, and (1, 2), (2) in the newer.
    vector = model.vectors(Ragged.of([[0, 0, 1, 1, 2, 2]]), np.array([4, 3, 2, 1, 1, 0]))
    expected = [0.1 * (0.25 + 0.5) / 3 / 2, (0.1 / 3 + 0.5 / 2) / 2, (0.5 + 1) / 2 / 2]
    assert vector.at(Ragged.of([[0, 1, 2]])) == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(3))
def test_lists_mix_own_frequencies_with_those_of_the_nearest_others(seed):
    random = np.random.default_rng(seed)
    rows = ["".join(random.choice(list("abcdefghijkl"), random.integers(9, 30))) for _ in range(25)]
    visits = visits_of(*rows)
    visits = replace(visits, basket=visits.steps // 3)
    model = TIFU(TIFUSettings(neighbours=4, groups=1, alpha=0.4))
    model.fit(visits)
    vectors = np.zeros((25, 26))
    for editor, row in enumerate(rows):
        baskets = [row[start : start + 3] for start in range(0, len(row), 3)]
        for back, basket in enumerate(reversed(baskets)):
            for page in basket:
                vectors[editor, ord(page) - 97] += 0.9**back / len(baskets)
    batch = after(visits, 40)
    for editor, pages in enumerate(model.recommend(batch)):
        nearest = np.argsort(np.linalg.norm(vectors - vectors[editor], axis=1))[1:5]
        scores = 0.4 * vectors[editor] + 0.6 * vectors[nearest].mean(axis=0)
        scores[batch.excluded[editor]] = -1
        assert scores[pages] == pytest.approx(np.sort(scores)[::-1][:5])
