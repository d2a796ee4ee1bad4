import numpy as np
import pandas as pd
import pytest

from tests.support import frame_of, simulated_frame
from wikirecs import evaluate
from wikirecs.errors import InputError


def predictions(frame, model, **settings):
    options = {
        "clean": {"min_visits": 1},
        "split": {"protocol": "given"},
        "model": {model: settings},
    }
    run = evaluate(frame, [model], **options)
    targets = run.table("queries")
    guesses = run.folds[0].predictions[model].ratings.values
    return dict(zip(zip(targets["editor"], targets["target"], strict=True), guesses, strict=True))


def test_means_with_a_cold_editor_and_a_cold_page():
    frame = frame_of(A="abz", B="ab", C="b").assign(
        rating=[5, 4, 1, 1, 1, 1], split=["train", "train", "dev", "train", "dev", "dev"]
    )
    everyone = 10 / 3
    assert set(predictions(frame, "global_mean").values()) == {everyone}
    assert predictions(frame, "user_mean") == {("A", "z"): 4.5, ("B", "b"): 1, ("C", "b"): everyone}
    assert predictions(frame, "item_mean") == {("A", "z"): everyone, ("B", "b"): 4, ("C", "b"): 4}


@pytest.mark.parametrize("model", ["user_neighbours", "item_neighbours"])
def test_neighbours_equal_a_dense_oracle(model):
    random = np.random.default_rng(0)
    ratings, lot = random.uniform(1, 5, (20, 15)), random.random((20, 15))
    known, hidden = lot < 0.6, lot > 0.9
    rows = [
        (f"E{e}", f"p{p}", "2020-01-01", ratings[e, p], "train" if known[e, p] else "dev")
        for e, p in zip(*np.nonzero(known | hidden), strict=True)
    ]
    frame = pd.DataFrame(rows, columns=["user", "title", "timestamp", "rating", "split"])
    ours = predictions(frame, model, neighbours=3)

    mean, page_bias = ratings[known].mean(), np.zeros(15)
    for _ in range(50):
        own = ((ratings - mean - page_bias) * known).sum(1) / (known.sum(1) + 5)
        page_bias = ((ratings - mean - own[:, None]) * known).sum(0) / (known.sum(0) + 5)
    base = mean + own[:, None] + page_bias
    residuals = (ratings - base) * known
    by_user = model == "user_neighbours"
    vectors = residuals if by_user else residuals.T
    units = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    for e, p in zip(*np.nonzero(hidden), strict=True):
        cosines = units @ units[e if by_user else p] * (known[:, p] if by_user else known[e])
        near = np.argsort(-cosines)[:3]
        weights, votes = cosines[near].clip(0), (residuals[:, p] if by_user else residuals[e])[near]
        assert ours[f"E{e}", f"p{p}"] == pytest.approx(
            base[e, p] + weights @ votes / (weights.sum() + 0.1), abs=1e-4
        )


@pytest.mark.parametrize("protocol", ["leave_k_out", "m_fold", "time"])
def test_a_constant_has_an_roc_auc_of_a_half_over_folds(protocol):
    frame = simulated_frame().assign(rating=lambda rows: rows["revid"] % 5 + 1)
    run = evaluate(frame, ["global_mean"], split={"protocol": protocol, "folds": 3})
    area = run.results.score("global_mean", "all", "roc_auc")
    assert area["low"] < area["value"] == 0.5 < area["high"]


@pytest.mark.parametrize(
    ("scale", "positive"),
    [
        ([1, 2, 3, 4, 5], 3),
        ([0.5, 2, 3.5, 5], 3),
        ([0, 1], 0.5),
        ([1, 4, 7, 10], 5.5),
        ([-1, 1], 0),
    ],
)
def test_what_counts_as_positive_follows_the_scale(scale, positive):
    frame = simulated_frame().assign(rating=lambda rows: np.resize(scale, len(rows)))
    run = evaluate(frame, ["global_mean"], split={"protocol": "last"})
    assert run.results.figure("positive_rating") == positive
    assert run.results.score("global_mean", "all", "roc_auc")["value"] == 0.5


def test_a_log_without_ratings_is_explained():
    with pytest.raises(InputError, match="no `rating` column"):
        evaluate(frame_of(A="abcde"), ["item_mean"], split={"protocol": "last"})
