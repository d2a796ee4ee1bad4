"""Answers that were worked out independently, on real data."""

import numpy as np
import pandas as pd
import pytest

from tests.commands import score, sets
from tests.movielens import ml_100k
from tests.support import shared
from wikirecs import evaluate
from wikirecs.runtime.clock import to_iso
from wikirecs.scoring.comparisons import BASELINES

# Discovery and resurfacing queries, then recall, nDCG and MRR of `recent` and of `frequent`.
ANSWERS = {
    ("time", False): (5147, 2364, [0.917088, 0.615420, 0.524017, 0.927234, 0.613857, 0.520263]),
    ("time", True): (5327, 2247, [0.925168, 0.614853, 0.522228, 0.914968, 0.601808, 0.508286]),
    ("last", False): (1454, 589, [0.952462, 0.658034, 0.567275, 0.949066, 0.656796, 0.566922]),
    ("last", True): (1295, 748, [0.955882, 0.670216, 0.581533, 0.947861, 0.690052, 0.609711]),
}


@pytest.mark.parametrize(("protocol", "test"), ANSWERS)
def test_the_2013_log(protocol, test):
    log, models = shared("enwiki-newcomers-2013.csv.gz"), ["recent", "frequent"]
    run = evaluate(log, models, split={"protocol": protocol}, test=test)
    assert (run.log.editors, run.log.visits) == (2043, 76631)
    found = [
        run.results.score("recent", s, "recall")["queries"] for s in ("discovery", "resurfacing")
    ]
    values = run.scores.query("subset == 'resurfacing' and metric != 'seen'")["value"].round(6)
    assert (*found, values.tolist()) == ANSWERS[protocol, test]
    if protocol == "time":
        cuts = list(map(to_iso, run.folds[0].split.snapshot.rules.periods[::2]))
        assert cuts == ["2013-11-02T04:22:47Z", "2013-12-01T00:00:58Z"]


def test_all_eight_baselines_on_the_2013_log(cli):
    log = shared("enwiki-newcomers-2013.csv.gz")
    run = cli(
        "score", "--edits", log, "--models", ",".join(BASELINES), *sets(split__protocol="last")
    )
    assert score(run, "recent", "resurfacing")["value"] == pytest.approx(0.952462, abs=1e-6)
    for model in ("bm25_filtered", "als_filtered"):
        assert (
            score(run, model, "resurfacing")["value"]
            == score(run, model, metric="seen")["value"]
            == 0
        )
        assert (
            score(run, model, "discovery")["low"] > score(run, "popularity", "discovery")["value"]
        )


@pytest.fixture
def primer(tmp_path):
    """The validation primer's split of MovieLens 100k, and its model's predictions."""
    frame = pd.read_csv(
        ml_100k(), sep="\t", header=0, names=["user", "item", "rating", "timestamp"]
    )
    frame = frame.sort_values(["user", "item"], ignore_index=True)
    test = np.random.RandomState(1234).permutation(len(frame))[:20_000]
    frame["split"] = np.where(frame.index.isin(test), "test", "train")
    train, hidden = frame.drop(test), frame.loc[test]
    means = train.groupby("item")["rating"].mean().reindex(range(1, 1683))
    matrix = np.tile(means.fillna(train["rating"].mean()).to_numpy(), (943, 1))
    matrix[train["user"] - 1, train["item"] - 1] = train["rating"]
    matrix[hidden["user"] - 1, hidden["item"] - 1] = 0
    units = matrix / np.linalg.norm(matrix, axis=1, keepdims=True)
    cosines = units @ units.T
    guesses = cosines @ matrix / cosines.sum(axis=1, keepdims=True)
    predictions = hidden[["user", "item"]].assign(
        prediction=guesses[hidden["user"] - 1, hidden["item"] - 1]
    )
    frame.to_csv(tmp_path / "ratings.csv", index=False)
    predictions.to_csv(tmp_path / "primer.csv", index=False)


@pytest.mark.usefixtures("primer")
def test_the_primer_s_figures_and_our_neighbour_model(cli, record_property):
    options = ["--edits", "ratings.csv", "--lists", "primer.csv", *sets(split__protocol="given")]
    run = cli("run", "movielens", "--test", "--models", "item_mean,item_neighbours", *options)
    metrics = ["mse", "mae", "roc_auc", "rating_recall", "rating_precision"]
    values = [round(score(run, "primer", metric=metric)["value"], 3) for metric in metrics]
    assert values == [1.064, 0.837, 0.723, 0.866, 0.877]
    assert round(score(run, "item_mean", metric="mse")["value"], 4) == 1.0326
    record_property("mse", score(run, "item_neighbours", metric="mse")["value"])
    assert score(run, "item_neighbours", metric="mse")["value"] <= 0.83
    verdicts = {
        c["model"]: c["verdict"]
        for c in run["comparisons"]
        if (c["metric"], c["kind"]) == ("mse", "reference")
    }
    assert verdicts == {"item_neighbours": "better", "primer": "worse"}
