"""`ease` and `slist` against regressions on matrices that are written out row by row."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import nnls

from tests.support import after, frame_of, letters, visits_of
from wikirecs import evaluate
from wikirecs.recommenders.linear import base
from wikirecs.recommenders.linear.ease import EASE
from wikirecs.recommenders.linear.slist import SLIST

SIZE = 9


def log(seed, baskets=False):
    random = np.random.default_rng(seed)
    rows = ["".join(random.choice(list("abcdefghi"), random.integers(1, 8))) for _ in range(40)]
    visits = visits_of("abcdefg", "hi", *rows)
    return replace(visits, basket=visits.steps // 2) if baskets else visits


def fitted(kind, visits, **settings):
    model = kind(kind.Settings(**settings))
    model.fit(visits)
    return model


def weights(model):
    if len(model.weights):
        return model.weights
    matrix = np.zeros((SIZE, SIZE))
    matrix[np.repeat(range(SIZE), np.diff(model.offsets)), model.neighbours] = model.values
    return matrix


def ridge(x, y, penalty, positive):
    """One column of weights, by least squares with rows for the penalty."""
    x, y = np.vstack([x, penalty**0.5 * np.eye(x.shape[1])]), np.append(y, np.zeros(x.shape[1]))
    return nnls(x, y)[0] if positive else np.linalg.lstsq(x, y)[0]


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_ease_regresses_each_page_on_the_others(seed, sparse):
    visits = log(seed)
    x, expected = (visits.counts().matrix.toarray() > 0) * 1.0, np.zeros((SIZE, SIZE))
    for page in range(SIZE):
        others = np.arange(SIZE) != page
        expected[others, page] = ridge(x[:, others], x[:, page], 20, sparse)
    model = fitted(EASE, visits, regularisation=20, dense_pages=0 if sparse else SIZE)
    assert weights(model) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("baskets", [False, True])
def test_slist_regresses_what_follows_each_cut_on_what_precedes_it(baskets, sparse):
    visits, x, y = log(5, baskets), [], []
    for pages, steps in zip(visits.by_editor, visits.by_editor.like(visits.steps), strict=True):
        for cut in range(steps[-1]):
            x.append(np.bincount(pages, (steps <= cut) * 0.6 ** (cut - steps), SIZE))
            y.append(np.bincount(pages, (steps > cut) * 0.5 ** (steps - cut - 1), SIZE))
        x.append(np.bincount(pages, minlength=SIZE) * (2 / len(pages)) ** 0.5)
        y.append(x[-1])
    expected = np.array([ridge(np.array(x), column, 30, sparse) for column in np.array(y).T]).T
    chosen = {"future": 0.5, "regularisation": 30, "dense_pages": 0 if sparse else SIZE}
    assert weights(fitted(SLIST, visits, **chosen)) == pytest.approx(expected, abs=1e-3)


def test_an_exact_fit_counts_every_pair_of_large_baskets():
    visits = visits_of("a" * 300 + "b" * 300)
    model = fitted(SLIST, replace(visits, basket=visits.steps // 300), similarity=0)
    assert model.weights[0, 1] == pytest.approx(300**2 / (300**2 + 100))


@pytest.mark.parametrize("dense_pages", [0, 100])
def test_slist_follows_the_order_and_ease_does_not(dense_pages):
    visits = visits_of(*["abc"] * 3, *["xyzdb"] * 2, *["db"] * 9, "b")
    slist, ease = (fitted(k, visits, dense_pages=dense_pages) for k in (SLIST, EASE))
    batch = after(visits, 9, k=1).filtered()
    assert letters(ease.recommend(batch))[-1] == "d"
    slist = fitted(SLIST, visits, dense_pages=dense_pages, similarity=0)
    assert letters(slist.recommend(batch))[-1] == "c"


def test_the_verdict_says_when_a_fit_is_not_exact(monkeypatch):
    frame = frame_of(A="abcdef", B="abcdeg", C="bacdfe")
    chosen = {"split": {"protocol": "last"}, "clean": {"min_visits": 1}}
    assert "exactly" not in str(evaluate(frame, ["ease"], **chosen))
    monkeypatch.setattr(base, "MAX_PAGES", 3)
    said = " ".join(
        str(evaluate(frame, ["ease"], model={"ease": {"dense_pages": 2}}, **chosen)).split()
    )
    assert "can't be solved exactly for 4 pages, so it keeps to the 3 with most editors and" in said
