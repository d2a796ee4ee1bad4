import numpy as np
import pytest
import pytrec_eval
from sklearn import metrics as sklearn

from wikirecs.metrics import METRICS
from wikirecs.metrics.hits import Hits
from wikirecs.runtime.ragged import Ragged
from wikirecs.scoring import ratings
from wikirecs.scoring.statistics import Sample


def hits_of(targets, lists, k):
    """`targets` holds a dict of relevances for each query."""
    ranks = [
        listed.index(page) + 1 if page in listed else np.inf
        for own, listed in zip(targets, lists, strict=True)
        for page in own
    ]
    rows = Ragged.from_lengths([len(own) for own in targets], np.array(ranks, float))
    return Hits(rows, np.array([grade for own in targets for grade in own.values()], float), k)


@pytest.mark.parametrize(
    ("targets", "listed", "metric", "k", "expected"),
    [
        ("a", "axyzw", "precision", 5, 0.2),
        ("a", "axyzw", "recall", 5, 1),
        ("a", "a", "precision", 5, 0.2),
        ("a", "axyzw", "f1", 5, 1 / 3),
        ("abc", "abc", "ndcg", 2, 1),
        ("abc", "abc", "recall", 2, 2 / 3),
        ("a", "xa", "ndcg", 1, 0),
        ("a", "xa", "ndcg", 20, 0.6309),
        ("ab", "xaybz", "map", 5, 0.5),
        ("ab", "", "mrr", 5, 0),
    ],
)
def test_hand_worked_cases(targets, listed, metric, k, expected):
    hits = hits_of([dict.fromkeys(targets, 1)], [listed], k)
    assert METRICS[metric].measure(hits) == pytest.approx([expected], abs=5e-5)


def test_huge_and_zero_relevances_stay_finite():
    hits = hits_of([{"a": 5000, "b": 4999}, {"a": 0}], ["b", "a"], 1)
    assert METRICS["ndcg"].measure(hits).tolist() == [0.5, 0]


@pytest.mark.parametrize("k", [1, 5, 20])
def test_ranking_metrics_equal_trec_eval(k):
    random, pages = np.random.default_rng(k), [f"p{number}" for number in range(30)]

    def some(most):
        return [str(page) for page in random.permutation(pages)[: random.integers(1, most)]]

    targets = [{page: int(random.integers(1, 6)) for page in some(12)} for _ in range(300)]
    lists = [some(30) for _ in targets]
    # trec_eval's gain is the grade itself.
    grades = {str(q): {p: 2**r - 1 for p, r in own.items()} for q, own in enumerate(targets)}
    run = {str(q): {p: -float(at) for at, p in enumerate(own[:k])} for q, own in enumerate(lists)}
    names = {
        "precision": f"P_{k}", "recall": f"recall_{k}", "map": f"map_cut_{k}",
        "ndcg": f"ndcg_cut_{k}", "mrr": "recip_rank",
    }  # fmt: skip
    theirs = pytrec_eval.RelevanceEvaluator(grades, set(names.values())).evaluate(run)
    ours = {name: metric.measure(hits_of(targets, lists, k)) for name, metric in METRICS.items()}
    for name, measure in names.items():
        assert ours[name] == pytest.approx([theirs[query][measure] for query in grades])
    precision, recall = ours["precision"], ours["recall"]
    assert ours["f1"] * (precision + recall) == pytest.approx(2 * precision * recall)


@pytest.mark.parametrize("seed", range(5))
def test_rating_metrics_equal_scikit_learn(seed):
    random = np.random.default_rng(seed)
    true = random.integers(1, 6, 400).astype(float)
    guess = (true + random.normal(0, 1.5, 400)).round(seed % 2)  # Rounding makes ties.
    sample = Sample(random.integers(40, size=400), np.ones(400))
    ours = ratings.estimates(sample, true, guess, 3, np.zeros(400), 20)
    assert {name: estimate.value for name, estimate in ours.items()} == pytest.approx({
        "mse": sklearn.mean_squared_error(true, guess),
        "rmse": sklearn.root_mean_squared_error(true, guess),
        "mae": sklearn.mean_absolute_error(true, guess),
        "rating_precision": sklearn.precision_score(true >= 3, guess >= 3),
        "rating_recall": sklearn.recall_score(true >= 3, guess >= 3),
        "rating_f1": sklearn.f1_score(true >= 3, guess >= 3),
        "roc_auc": sklearn.roc_auc_score(true >= 3, guess),
    })  # fmt: skip
    assert all(low < value < high for value, low, high in ours.values())


@pytest.mark.parametrize("seed", range(3))
def test_roc_auc_ranks_guesses_only_within_a_fold(seed):
    random = np.random.default_rng(seed)
    fold, true = random.choice(4, 400, p=[0.5, 0.3, 0.15, 0.05]), random.integers(1, 6, 400)
    true[fold == 3] = 5  # A fold with no negative has no area.
    guess = true + random.normal(0, 1.5, 400) + 3 * fold
    sample = Sample(random.integers(40, size=400), np.ones(400))
    areas = [sklearn.roc_auc_score(true[fold == f] >= 3, guess[fold == f]) for f in range(3)]
    assert ratings.estimates(sample, true, guess, 3, fold, 20)["roc_auc"].value == pytest.approx(
        np.average(areas, weights=np.bincount(fold)[:3])
    )
