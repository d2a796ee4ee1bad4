"""Seeded simulations with a known truth."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from wikirecs import Recommender, evaluate
from wikirecs.scoring import comparisons, ratings
from wikirecs.scoring.outcomes import Outcomes
from wikirecs.scoring.statistics import Sample


def editors(random, count, recall):
    """Editors who differ in activity and in how easy they are: each query's editor and chance."""
    chance = random.beta(4 * recall, 4 * (1 - recall), count)
    editor = np.repeat(np.arange(count), np.minimum(random.zipf(1.7, count), 60))
    return editor, chance[editor]


@pytest.mark.parametrize("average", [Sample.by_editor, Sample], ids=["editor", "query"])
@pytest.mark.parametrize(("recall", "count"), [(0.5, 100), (0.5, 600), (0.01, 600), (0.01, 2000)])
def test_intervals_cover_the_truth(recall, count, average, record_property):
    random, covered = np.random.default_rng(0), []
    for _ in range(2000):
        editor, chance = editors(random, count, recall)
        sample = average(editor, np.ones(len(editor)))
        _, low, high = sample.share(random.random(len(editor)) < chance)
        covered.append(low <= recall <= high)
    record_property("coverage", float(np.mean(covered)))
    assert 0.93 <= np.mean(covered) <= 0.97


def test_with_one_query_each_the_interval_is_wilson_s():
    for hits in (0, 3, 500, 1000):
        ours = Sample(np.arange(1000), np.ones(1000)).share(np.arange(1000) < hits)
        assert ours[1:] == pytest.approx(
            stats.binomtest(hits, 1000).proportion_ci(method="wilson"), abs=1e-4
        )


def outcomes_of(random, recall, lifts):
    editor, chance = editors(random, 600, recall)
    size = len(editor)
    columns = {
        "editor": editor, "query": np.arange(size), "fold": np.zeros(size, int),
        "weight": np.ones(size), "relevance": np.ones(size), "seen": random.random(size) < 0.3,
    }  # fmt: skip
    for number, lift in enumerate(lifts):
        hit = random.random(size) < chance * lift
        columns[str(number), "rank"] = np.where(hit, random.integers(1, 21, size), np.inf)
    return Outcomes(columns)


@pytest.mark.parametrize("models", [2, 5])
@pytest.mark.parametrize("recall", [0.5, 0.01])
def test_equally_good_models_are_rarely_called_different(recall, models, record_property):
    random = np.random.default_rng(1)
    runs = [
        list(comparisons.compare(outcomes_of(random, recall, [1] * models), 20, "0"))
        for _ in range(400)
    ]
    for kind in ("reference", "lead"):
        alarms = [
            any(r["kind"] == kind and r["verdict"] != "can't tell" for r in run) for run in runs
        ]
        record_property(kind, float(np.mean(alarms)))
        assert np.mean(alarms) <= 0.06


def test_the_smallest_difference_shown_is_found_about_four_times_in_five():
    random, sample = np.random.default_rng(2), Sample(np.arange(400), np.ones(400))
    smallest = sample.difference(random.normal(0, 0.3, 400), 6).detectable
    verdicts = [sample.difference(random.normal(smallest, 0.3, 400), 6).verdict for _ in range(500)]
    assert 0.7 < verdicts.count("better") / 500 < 0.9
    assert "worse" not in verdicts


def test_the_paired_test_is_student_s_with_bonferroni_s_correction():
    gains = np.random.default_rng(3).normal(0.05, 1, 2000)
    ours = Sample(np.arange(2000), np.ones(2000)).difference(gains, 3)
    assert ours.p == pytest.approx(3 * stats.ttest_1samp(gains, 0).pvalue, rel=0.01)


def test_one_editor_s_many_hits_prove_nothing():
    sample = Sample(np.append(np.zeros(500, int), np.arange(1, 50)), np.ones(549))
    assert sample.difference((sample.editor == 0) * 1.0).verdict == "can't tell"


@pytest.mark.parametrize("folds", [1, 5])
def test_intervals_of_rating_metrics_cover_the_truth(folds):
    random, covered = np.random.default_rng(4), []
    editor = np.repeat(np.arange(150), 10)
    truth = {"mse": 1.25, "roc_auc": stats.norm.cdf(2 / np.sqrt(2.5))}
    for _ in range(500):
        true = random.choice([2.0, 4.0], len(editor))
        guess = true + random.normal(0, 0.5, 150)[editor] + random.normal(0, 1, len(editor))
        sample, fold = Sample(editor, np.ones(len(editor))), np.arange(len(editor)) % folds
        found = ratings.estimates(sample, true, guess, 3, fold, 20)
        covered.append(
            [found[name].low <= value <= found[name].high for name, value in truth.items()]
        )
    assert np.mean(covered, axis=0) == pytest.approx([0.95, 0.95], abs=0.025)


class Shown(Recommender):
    """Lists the page that the old system put on top."""

    title = "on top"

    def fit(self, visits):
        self.page = visits.catalogue.pages["name"].to_pylist().index(self.title)

    def recommend(self, batch):
        return batch.first([[self.page]] * len(batch))


class Wanted(Shown):
    title = "buried"


def test_propensity_weighting_recovers_an_order_that_position_bias_reversed():
    random = np.random.default_rng(5)
    wanted = random.choice(["buried", "on top"], 6000, p=[0.7, 0.3])
    propensity = np.where(wanted == "buried", 0.1, 0.9)
    rows = [("Opener", page, "2020-01-01", 1) for page in ("buried", "on top")]
    for editor in np.flatnonzero(random.random(6000) < propensity):
        rows += [(f"E{editor}", "start", "2020-01-01", 1)]
        rows += [(f"E{editor}", wanted[editor], "2020-01-02", propensity[editor])]
    run = evaluate(
        pd.DataFrame(rows, columns=["user", "title", "timestamp", "propensity"]),
        [Shown(), Wanted()],
        clean={"min_visits": 1},
        split={"dev_start": "2020-01-02", "test_start": "2020-01-03"},
    )
    plain, weighted = (
        {m: run.results.score(m, "all", metric) for m in ("Shown", "Wanted")}
        for metric in ("recall", "ips_recall")
    )
    assert plain["Shown"]["low"] > plain["Wanted"]["high"]
    assert weighted["Wanted"]["low"] < 0.7 < weighted["Wanted"]["high"]
    assert weighted["Shown"]["high"] < weighted["Wanted"]["low"]
    weights = np.array([1 / row[3] for row in rows if row[2] == "2020-01-02"])
    assert weighted["Wanted"]["editors"] == round(weights.sum() ** 2 / (weights**2).sum())
