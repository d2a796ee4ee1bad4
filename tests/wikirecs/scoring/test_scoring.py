"""Small cases with a known answer, most of them faults that other toolkits have had."""

import numpy as np
import pandas as pd
import pytest

from tests.support import frame_of, simulated_frame
from wikirecs import Recommender, evaluate
from wikirecs.errors import InputError
from wikirecs.recommenders.interleaving import interleave
from wikirecs.runtime.ragged import Ragged
from wikirecs.scoring.results import select


def run_of(models, dev, k=20, average="editor", **histories):
    """Dev starts on day `dev`, counted from 0."""
    cuts = {"dev_start": f"2020-01-{dev + 1:02}", "test_start": "2021-01-01"}
    score = {"k": k, "average": average}
    return evaluate(frame_of(**histories), models, clean={"min_visits": 1}, split=cuts, score=score)


def lists_of(run, model):
    """By editor, for editors with one query."""
    queries, lists = run.table("queries"), run.table("lists").query("model == @model")
    pages = lists.groupby("query")["page"].agg("".join)
    return {row.editor: pages.get(row.query, "") for row in queries.itertuples()}


def value(run, model, metric="recall", subset="all"):
    return run.results.score(model, subset, metric)["value"]


class Fixed(Recommender):
    def __init__(self, titles):
        super().__init__()
        self.titles = titles

    def fit(self, visits):
        names = visits.catalogue.pages["name"].to_pylist()
        self.pages = [names.index(title) for title in self.titles]

    def recommend(self, batch):
        return batch.first([self.pages] * len(batch))


def test_the_three_simple_baselines():
    run = run_of(
        ["popularity", "recent", "frequent"],
        6,
        k=4,
        A="ababcdz",
        B="pq",
        C="pqa",
        D="pqa",
        E="pq",
        F="p",
    )
    assert lists_of(run, "popularity")["A"][:3] == "pqa"
    assert lists_of(run, "recent") == {"A": "cbap"}
    assert lists_of(run, "frequent") == {"A": "bacp"}


def test_a_history_newer_than_the_fit_is_used():
    run = run_of(["recent"], 1, A="abcb")
    assert run.table("lists").query("query == query.max()")["page"].tolist() == ["b", "a"]


def test_a_short_list_stays_short():
    run = run_of(["popularity"], 1, A=".az", B="b")
    assert lists_of(run, "popularity") == {"A": "b"}
    assert value(run, "popularity") == 0
    assert run.results.views[0]["coverage"] == 1 / 3


@pytest.mark.parametrize("model", ["bm25", "als", "recent", "popularity", "cosine"])
def test_filtered_pages_never_come_back(model):
    others = {f"Other{page}": page for page in "pqrstuvw"}
    run = run_of([f"{model}_filtered"], 3, k=30, A="ab.a", B="abca", **others)
    lists = lists_of(run, f"{model}_filtered")
    assert (set(lists["A"]) & set("abc"), set(lists["B"]) & set("abc")) == ({"c"}, set())
    assert value(run, f"{model}_filtered") == 0


def test_the_current_page_is_excluded_only_when_bursts_are_collapsed():
    settings = {"split": {"protocol": "last"}, "test": True}
    run = evaluate(frame_of(A="abcdee"), ["recent"], clean={"collapse_bursts": False}, **settings)
    assert value(run, "recent", "mrr") == 1
    assert lists_of(evaluate(frame_of(A="abcde"), ["recent"], **settings), "recent") == {"A": "cba"}


def test_changing_the_target_changes_no_list():
    models = ["recent", "frequent", "bm25", "bm25_filtered", "interleaved"]
    first, second = (run_of(models, 3, A=f"ab.{target}", B="abc").table("lists") for target in "az")
    assert first.equals(second)


def test_ties_favour_neither_the_target_nor_the_order_of_rows():
    histories = {page.upper(): f".x{page}" for page in "abcd"} | {
        "Z": "d",
        "Y": "c",
        "X": "b",
        "W": "a",
    }
    run = run_of(["popularity"], 1, **histories)
    assert value(run, "popularity", "mrr") == pytest.approx(0.5208, abs=5e-5)
    turned = run_of(["popularity"], 1, **dict(reversed(histories.items())))
    assert lists_of(turned, "popularity") == lists_of(run, "popularity")


def test_cold_cases_stay_in_the_count():
    run = run_of([Fixed("a")], 2, Hit="ab.a", NewEditor="..cb", NewPage="b..z")
    assert (value(run, "Fixed"), run.results.scores[0]["queries"]) == (1 / 3, 3)
    groups = select(run.results.slices, slice="New since the fit", metric="recall")
    assert {g["group"]: (g["queries"], g["value"]) for g in groups} == {
        "neither": (1, 1), "the editor": (1, 0), "the page": (1, 0),
    }  # fmt: skip


def test_the_whole_catalogue_competes():
    pages = [f"p{number}" for number in range(1000)]
    rows = [("Reader", page, "2020-01-01") for page in pages]
    rows += [("A", "start", "2020-01-01"), ("A", "p49", "2020-01-02")]
    frame = pd.DataFrame(rows, columns=["user", "title", "timestamp"])
    cuts = {"dev_start": "2020-01-02", "test_start": "2020-01-03"}
    run = evaluate(frame, [Fixed(pages)], clean={"min_visits": 1}, split=cuts, score={"k": 50})
    assert run.results.curves[0]["recall"] == [0] * 49 + [1]


def test_averaging_per_editor_or_per_query():
    histories = {"Busy": "abcde", "Quiet": "ba", "Other": "a"}
    assert value(run_of([Fixed("a")], 1, **histories), "Fixed") == pytest.approx(1 / 2)
    assert value(run_of([Fixed("a")], 1, average="query", **histories), "Fixed") == pytest.approx(
        1 / 5
    )


def test_an_empty_subset_has_no_value():
    assert run_of(["recent"], 1, A="abc").results.score("recent", "resurfacing", "ndcg") == {
        "model": "recent", "split": "dev", "subset": "resurfacing", "metric": "ndcg", "k": 20,
        "value": None, "low": None, "high": None, "queries": 0, "editors": 0,
    }  # fmt: skip


def test_only_metrics_that_fit_the_protocol_are_shown():
    for protocol, metrics in {
        "time": "recall ndcg mrr",
        "window": "precision recall f1 map ndcg",
    }.items():
        run = evaluate(simulated_frame(), ["recent"], split={"protocol": protocol})
        assert run.scores["metric"].unique().tolist() == [*metrics.split(), "seen"]


def test_the_ceiling_counts_what_the_fit_and_the_view_hold():
    run = run_of(["recent"], 2, InFit="p...a", InView="q...b", Never="r...c", Z="a", Y="..b")
    assert (run.results.figure("fit_ceiling"), run.results.figure("ceiling")) == (1 / 3, 2 / 3)
    assert "can't exceed 66.7%" in str(run)


def test_later_training_is_stated():
    run = evaluate(frame_of(A="abcde", B=".....abcde"), ["recent"], split={"protocol": "last"})
    assert run.results.figure("later_training") == (3 / 6 + 0) / 2


def test_views_of_new_and_seen_pages():
    run = run_of([Fixed("abs"), Fixed("ac")], 3, A="sx.z", B="abc", C="a")
    new, _, seen = run.results.views
    assert (new["pages"], new["listed"], new["coverage"], new["popularity"]) == (
        "new",
        2,
        2 / 6,
        1.5,
    )
    assert new["novelty"] == pytest.approx((np.log2(4 / 3) + np.log2(4 / 2)) / 2)
    assert new["gini"] == pytest.approx(2 / 3)
    assert new["diversity"] == pytest.approx(1 - 0.5**0.5)
    assert (seen["pages"], seen["listed"], seen["diversity"]) == ("seen", 1, None)
    assert run.results.overlaps == [
        {"model": "Fixed", "other": "Fixed'", "pages": "new", "overlap": 1 / 3}
    ]
    assert select(run.results.scores, model="Fixed", metric="seen")[0]["value"] == 1 / 3


def test_slices_equal_pandas():
    frame = simulated_frame()
    frame["Lane"] = np.where(frame["revid"] % 3, "served", "holdout")
    run = evaluate(frame, ["recent"], score={"average": "query"}, clean={"collapse_bursts": False})
    queries = run.table("queries").merge(
        run.table("lists"), "left", left_on=["query", "target"], right_on=["query", "page"]
    )
    hit = queries["rank"].notna().to_numpy()
    split = run.folds[0].split
    visits = pd.DataFrame(
        {n: getattr(split.snapshot.visits, n) for n in ("editor", "page", "time")}
    )
    away = visits.groupby(["editor", "page"])["time"].diff().to_numpy()[split.queries.end] / 1e6
    lanes = frame.drop_duplicates(["user", "timestamp"], keep=False).set_index(
        ["user", "timestamp"]
    )["Lane"]
    lane = lanes.reindex(zip(queries["editor"], queries["timestamp"], strict=True)).to_numpy()
    assert not pd.isna(lane).any()
    expected = {
        ("Lane", "holdout"): lane == "holdout",
        ("Time since their last visit to the page", "under 30 days"): (away // 86400 >= 7)
        & (away // 86400 < 30),
    }
    for (name, group), mask in expected.items():
        (row,) = select(run.results.slices, slice=name, group=group, metric="recall")
        assert (row["queries"], row["value"]) == (mask.sum(), pytest.approx(hit[mask].mean()))
    with pytest.raises(InputError, match="Did you mean lane"):
        evaluate(frame, ["recent"], score={"slices": ["lame"]})


def test_folds_are_pooled_and_their_spread_is_shown():
    whole, rolling = (evaluate(simulated_frame(), ["recent"], split={"folds": n}) for n in (1, 3))
    assert (
        rolling.results.score("recent", "all", "recall")["queries"]
        == whole.results.scores[0]["queries"]
    )
    assert (
        len({row["value"] for row in select(rolling.results.folds, subset="all", metric="ndcg")})
        == 3
    )
    assert rolling.table("queries")["query"].is_unique


def test_interleaving_equals_a_plain_loop():
    random = np.random.default_rng(0)
    members = [
        [random.permutation(9)[: random.integers(7)].tolist() for _ in range(200)] for _ in range(3)
    ]
    for query, listed in enumerate(interleave([Ragged.of(rows) for rows in members], 6).tolist()):
        expected = []
        for member in members * 6:
            expected += [page for page in member[query] if page not in expected][:1]
        assert listed == expected[:6]
