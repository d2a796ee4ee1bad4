"""Whether what is said of the scores is true."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from wikirecs import evaluate
from wikirecs.scoring import comparisons, means, tables
from wikirecs.scoring.outcomes import Outcomes
from wikirecs.scoring.results import Results, select
from wikirecs.scoring.verdict import verdict

EDITORS = np.arange(400)


def results_of(contenders=None, **hits):
    """One query per editor. Each model has its target first or not at all."""
    size = len(next(iter(hits.values())))
    columns = {
        "editor": np.arange(size), "query": np.arange(size), "fold": np.zeros(size, int),
        "weight": np.ones(size), "relevance": np.ones(size), "seen": np.zeros(size, bool),
    }  # fmt: skip
    for model, hit in hits.items():
        columns[model, "rank"], columns[model, "seen"] = np.where(hit, 1, np.inf), np.zeros(size)
    outcomes = Outcomes(columns)
    rows = comparisons.compare(outcomes, 20, next(iter(hits)), contenders)
    return Results(list(means.scores(outcomes, True, False, 20)), comparisons=list(rows))


def lead_of(contenders=None, **hits):
    """The verdict's first sentence, without the score's interval."""
    return re.sub(r" \(.*?\)", "", next(verdict(results_of(contenders, **hits))))


@pytest.mark.parametrize(
    ("plain", "ending"),
    [(100, "."), (199, ", though not of m, which uses the same model."),
     (200, ", though not of m, which uses the same model.")],
)  # fmt: skip
def test_the_runner_up_is_not_the_leader_s_twin(plain, ending):
    assert lead_of(m_filtered=EDITORS < 200, m=plain > EDITORS, other=EDITORS < 40) == (
        f"Overall, m_filtered is best, with nDCG@20 0.500: clearly ahead of other{ending}"
    )


def test_a_headline_names_the_best_baseline_and_says_whether_the_lead_is_sure():
    start = "Its lead over the best baseline, recent, is"
    hits = {"popularity": EDITORS < 10, "recent": EDITORS < 100}
    assert next(verdict(results_of(**hits, mine=EDITORS < 200))) == (
        f"Overall, mine is best, with nDCG@20 0.500. {start} 0.250 (100%), and is sure."
    )
    assert next(verdict(results_of(**hits, mine=EDITORS >= 296))) == (
        f"Overall, mine leads with nDCG@20 0.260. {start} 0.010 (4%), and is not sure."
    )
    assert list(verdict(results_of(**hits, mine=EDITORS < 50))) == [
        "Overall, recent is best, with nDCG@20 0.250: clearly ahead of mine. "
        "It is itself a baseline.",
        "Against the best baseline, mine is worse overall.",
    ]


def test_the_winner_s_weakest_group_is_one_that_matters():
    results = results_of(a=EDITORS < 200, b=EDITORS < 100)
    groups = {"x": (0.6, 0.2, 99), "y": (0.2, 0.3, 99), "few": (0, 1, 9), "hard": (0, 0.01, 99)}
    results.slices.extend(
        {
            "slice": "page",
            "group": group,
            "model": model,
            "metric": "ndcg",
            "value": value,
            "queries": size,
            "low": 0,
            "high": 1,
        }
        for group, (*values, size) in groups.items()
        for model, value in zip("ab", values, strict=True)
    )
    assert list(verdict(replace(results, wiki=False)))[1] == (
        "Against the others, a is weakest where “page” is “y”: nDCG 0.200 to b's 0.300, "
        "on 99 queries."
    )


def test_twins_alone_are_not_called_best():
    assert lead_of(m=EDITORS < 200, m_filtered=EDITORS < 100) == (
        "Overall, m leads with nDCG@20 0.500, clearly ahead of m_filtered, which uses the same "
        "model."
    )


def test_an_interleaved_list_is_no_rival_to_its_member_but_has_to_beat_it():
    a, b = ("a", "plain"), ("b", "plain")
    contenders = {"a": [a], "b": [b], "mix": [a, b]}
    assert "a is best, with nDCG@20 0.500: clearly ahead of b, though not of mix" in lead_of(
        contenders, a=EDITORS < 200, b=EDITORS < 40, mix=EDITORS < 199
    )
    assert "mix leads with nDCG@20 0.500, but we can't tell it from a:" in lead_of(
        contenders, a=EDITORS < 199, b=EDITORS < 40, mix=EDITORS < 200
    )


def test_lists_from_files_are_twins_only_by_name_and_within_one_file():
    contenders = {
        "m": [("file 1", "0")], "m_filtered": [("file 1", "1")], "n": [("file 1", "2")],
    }  # fmt: skip
    hits = {"m": EDITORS < 200, "m_filtered": EDITORS < 199, "n": EDITORS < 40}
    assert "clearly ahead of n, though not of m_filtered" in lead_of(contenders, **hits)
    contenders["m_filtered"] = [("m", "filtered")]
    assert "we can't tell it from m_filtered" in lead_of(contenders, **hits)


def test_the_best_is_ahead_of_every_other_model_and_not_only_of_the_second():
    # The second loses 20 hits and gains none. The third loses 200 and gains 178.
    hits = {"first": EDITORS < 200, "second": EDITORS < 180, "third": EDITORS >= 222}
    assert select(results_of(**hits).comparisons, model="second")[0]["verdict"] == "worse"
    assert "first leads with nDCG@20 0.500, but we can't tell it from third" in lead_of(**hits)


def test_the_lead_is_corrected_for_every_pair_including_twins():
    rows = results_of(m=EDITORS < 200, m_filtered=EDITORS < 199, n=EDITORS < 190).comparisons
    (lead,), (planned,) = select(rows, kind="lead"), select(rows, kind="reference", model="n")
    assert lead["p"] / 3 == pytest.approx(planned["p"] / 2)


def test_a_tie_names_all_who_tie():
    said = lead_of(a=EDITORS < 200, b=EDITORS >= 200, c=EDITORS % 2 == 0, d=EDITORS < 9)
    assert said.startswith("Overall, a, b and c tie for the lead, with nDCG@20 0.500:")


def test_a_clean_sweep_of_five_editors_may_be_chance():
    # Two equal models split five editors 5 to 0 once in 16 times.
    assert lead_of(a=np.ones(5), b=np.zeros(5)) == (
        "Overall, a leads with nDCG@20 1.000, but we can't tell it from b: with 5 editors, this "
        "data is too small to show any difference reliably."
    )
    assert "a is best" in lead_of(a=np.ones(6), b=np.zeros(6))


def test_a_stored_difference_that_no_score_could_have_is_not_repeated():
    results = results_of(a=np.ones(2), b=np.zeros(2))
    select(results.comparisons, kind="lead")[0]["detectable"] = 63.27
    assert "too small to show any difference" in next(verdict(results))


def tiny_log(editors, seed):
    random = np.random.default_rng(seed)
    rows = [
        (f"E{editor}", f"p{page}", 86400 * day + editor, random.integers(1, 6))
        for editor in range(editors)
        for day, page in enumerate(random.integers(0, 9, 30))
    ]
    return pd.DataFrame(rows, columns=["user", "item", "timestamp", "rating"])


@pytest.mark.parametrize("protocol", ["time", "last"])
@pytest.mark.parametrize("editors", [1, 2, 3, 5, 12])
def test_no_figure_of_a_tiny_log_lies_outside_its_metric(editors, protocol, tmp_path):
    models = ["recent", "popularity", "global_mean", "item_mean"]
    run = evaluate(tiny_log(editors, editors), models, split={"protocol": protocol})
    most = {"mse": 16, "rmse": 4, "mae": 4}
    for row in run.results.scores:
        if row["value"] is not None:
            assert 0 <= row["low"] <= row["value"] <= row["high"] <= most.get(row["metric"], 1)
            assert row["low"] < row["high"]
    for row in run.results.comparisons:
        top = most.get(row["metric"], 1)
        assert -top <= row["low"] <= row["value"] <= row["high"] <= top
        assert row["detectable"] is None or (editors > 5 and row["detectable"] <= top)
    run.results.save(tmp_path)
    assert Results.load(tmp_path).comparisons == run.results.comparisons
    if editors <= 5:
        assert "too small to show any difference" in str(run)
        assert "is best" not in str(run)
    assert "Against recent (for MSE, global_mean) on" in tables.legend(run.results)


def test_compare_and_the_report_say_when_the_data_is_too_small(cli):
    tiny_log(2, 0).to_csv("log.csv", index=False)
    run = cli("run", "--edits", "log.csv", "--models", "recent,popularity")
    assert {row["detectable"] for row in run["comparisons"]} == {None}
    said = "the data is too small to show any difference"
    assert said in " ".join(cli.text("compare").split())
    assert said in Path(run["report"]).read_text(encoding="utf-8")


def test_a_report_of_rolling_cuts_does_not_give_one_fold_s_period_as_the_whole(tmp_path):
    evaluate(tiny_log(5, 0), ["recent"], split={"folds": 2}).write_report(tmp_path / "r.html")
    assert "protocol, pooled over 2 folds." in (tmp_path / "r.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("figures", "sentence"),
    [
        ({"ceiling": 1, "fit_ceiling": 0.5},
         "For a model that knows only its fit data, discovery recall stops at 50.0%."),
        ({"later_training": 0.0002}, "On average, under 0.1% of the fit data"),
    ],
)  # fmt: skip
def test_limits_at_their_extremes(figures, sentence):
    results = Results(figures=[{"name": name, "value": value} for name, value in figures.items()])
    assert list(verdict(results))[-1].startswith(sentence)


def test_a_run_knows_what_an_interleaved_list_is_made_of(cli, log):
    models = ["recent", "interleaved", "popularity"]
    rows = cli("score", "--edits", log, "--models", ",".join(models))["comparisons"]
    for found in (rows, evaluate(log, models).results.comparisons):
        twins = select(found, kind="twin", subset="resurfacing")
        assert [(row["model"], row["reference"]) for row in twins] == [("recent", "interleaved")]


def test_one_rating_leaves_the_whole_scale_open():
    log = tiny_log(1, 0)[:6].assign(item=list("abcdef"), rating=[1, 5, 3, 3, 4, 4])
    run = evaluate(log, ["global_mean", "item_mean"], split={"protocol": "last"})
    (row,) = select(run.results.comparisons, kind="reference", metric="mse")
    assert (row["low"], row["high"]) == (-16, 16)


def test_a_lead_is_never_both_sure_and_not_to_be_told():
    rivals = dict.fromkeys(("popularity", "bm25", "als", "frequent"), EDITORS < 10)
    lines = [
        next(verdict(results_of(**rivals, recent=EDITORS < 100, mine=100 + more > EDITORS)))
        for more in range(1, 16)
    ]
    assert {("mine is best" in line, line.endswith("is sure.")) for line in lines} == {
        (False, False),
        (True, True),
    }
