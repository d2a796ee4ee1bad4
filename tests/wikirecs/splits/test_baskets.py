"""Tied times: a basket is one query, and the order of its rows changes nothing."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from tests.support import shared
from wikirecs import evaluate
from wikirecs.api import prepare
from wikirecs.errors import InputError
from wikirecs.evaluation.audit import audit_split
from wikirecs.evaluation.fit_and_rank import fit_and_rank_all
from wikirecs.evaluation.models import ModelSet
from wikirecs.scoring.checks import TIE_CHECK
from wikirecs.scoring.outcomes import Fold
from wikirecs.scoring.score import score
from wikirecs.scoring.settings import ScoreSettings

START = pd.Timestamp("2020-01-01")
ANY = {"min_visits": 1}


def log_of(baskets, step="1D", page="item"):
    """`log_of("ab c")`: one user takes a and b together, and c a step later."""
    rows = [
        ("U", item, START + number * pd.Timedelta(step))
        for number, basket in enumerate(baskets.split())
        for item in basket
    ]
    return pd.DataFrame(rows, columns=["user", page, "timestamp"])


def asked(log, test=False, clean=ANY, **split):
    """Each query's history, exclusions and targets, by default for all after the first moment."""
    cuts = {"dev_start": str(START + pd.Timedelta("1s")), "test_start": "2021-01-01"}
    (split,) = prepare(log, test=test, clean=clean, split=split or cuts)
    batch = split.batch(np.arange(len(split.queries)), 1)

    def names(pages):
        return "".join(sorted(split.fit.catalogue.page_labels(pages).to_pylist()))

    rows = zip(batch.history, batch.excluded, split.targets, strict=True)
    return [tuple(map(names, row)) for row in rows]


def test_a_basket_is_one_query_whose_history_is_strictly_earlier():
    assert asked(log_of("ab cd e")) == [("ab", "", "cd"), ("abcd", "", "e")]


def test_the_last_protocol_takes_whole_baskets():
    log = log_of("ab cd efg")
    assert asked(log, protocol="last") == [("ab", "", "cd")]
    assert asked(log, test=True, protocol="last") == [("abcd", "", "efg")]


def test_a_first_basket_has_no_history_to_ask_from():
    log = pd.concat([log_of("a b"), log_of("x cd").assign(user="New")[1:]])
    assert asked(log) == [("a", "", "b")]


def test_buying_a_thing_again_is_resurfacing():
    assert asked(log_of("a a ab ab")) == [("a", "", "a"), ("aa", "", "ab"), ("aaab", "", "ab")]
    run = evaluate(log_of("ab ac ad"), ["frequent"], clean=ANY, split={"protocol": "last"})
    assert run.table("queries").set_index("target")["subset"].to_dict() == {
        "a": "resurfacing",
        "c": "discovery",
    }
    assert run.results.score("frequent", "resurfacing", "recall")["value"] == 1


def test_a_burst_ends_with_a_pause_except_on_a_wiki():
    assert asked(log_of("a a b", "59min")) == [("a", "", "b")]
    assert asked(log_of("a a b", "1min")) == [("a", "a", "b")]
    assert asked(log_of("a a b", "60min")) == [("a", "", "a"), ("aa", "", "b")]
    assert asked(log_of("a a b", "9D", "title")) == [("a", "a", "b")]
    assert asked(log_of("a a b", "9D"), clean=ANY | {"burst_hours": 999}) == [("a", "a", "b")]


def test_only_a_lone_page_is_current():
    assert asked(log_of("a ab bcd d", page="title")) == [
        ("a", "a", "b"),
        ("ab", "b", "cd"),
        ("abcd", "", "d"),
    ]


@pytest.mark.parametrize("collapse", [True, False])
def test_a_page_twice_in_a_basket_is_one_target(collapse):
    assert asked(log_of("a bcb"), clean=ANY | {"collapse_bursts": collapse}) == [("a", "", "bc")]


@pytest.mark.parametrize("column", ["revid", "sequence"])
def test_a_column_orders_ties_only_if_it_is_filled_for_all_of_them(column):
    log = log_of("a bcd", page="title")
    assert [row[2] for row in asked(log.assign(**{column: [1, 4, 2, 3]}))] == ["c", "d", "b"]
    assert [row[2] for row in asked(log.assign(**{column: [1, 4, None, 3]}))] == ["bcd"]


def test_the_file_s_order_can_be_taken_as_true():
    assert asked(log_of("a dcb"), test=True, protocol="last", ties="file") == [("acd", "c", "b")]


def noise(seed, wiki, rows=700):
    """Many ties, with pages twice in a basket, several names for a page, and further columns."""
    random = np.random.default_rng(seed)
    page = random.integers(40, size=rows)
    log = pd.DataFrame({
        "user": random.integers(12, size=rows),
        "page_id" if wiki else "item_id": page,
        "title" if wiki else "item_name": [f"Word{p % 7} word{random.integers(3)}" for p in page],
        "timestamp": START + pd.to_timedelta(40 * random.integers(30, size=rows), "min"),
        "shop": random.choice(["north", "south"], rows),
    })  # fmt: skip
    return log if wiki else log.assign(rating=random.integers(1, 6, rows))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    "split",
    [
        {"protocol": "time"},
        {"protocol": "time", "max_queries": 20, "folds": 2},
        {"protocol": "last"},
        {"protocol": "window", "window_days": 0.1},
        {"protocol": "leave_k_out", "folds": 1},
    ],
    ids=str,
)
def test_no_score_moves_under_any_order_of_the_rows(split, seed):
    log, clean = noise(seed, wiki=seed % 2), {"collapse_bursts": seed < 2}
    models = ["recent", "frequent", "bm25", "transitions", "trending", "titles", "ranker_filtered"]
    orders = [log, log[::-1], log.sample(frac=1, random_state=seed).sort_values("timestamp")]
    first, *others = (evaluate(rows, models, split=split, clean=clean) for rows in orders)
    for other in others:
        assert other.results == first.results
        assert other.table("lists").equals(first.table("lists"))


@pytest.mark.parametrize("seed", range(4))
def test_no_target_is_excluded_and_no_basket_is_split(seed):
    for protocol in ("time", "last"):
        (split,) = prepare(noise(seed, wiki=seed % 2, rows=200), split={"protocol": protocol})
        batch, visits = split.batch(np.arange(len(split.queries)), 1), split.snapshot.visits
        assert not batch.excluded.holds(split.targets).any()
        assert (batch.times.values < batch.moments[batch.times.owners]).all()
        parts = pd.Series(split.snapshot.part).groupby([visits.editor, visits.time]).nunique()
        assert set(parts) == {1}


def failed(split):
    return {finding["check"] for finding in audit_split(split) if finding["faults"]}


@pytest.mark.parametrize("protocol", ["time", "last"])
def test_the_audit_finds_a_basket_in_its_own_history(protocol):
    (sound,) = prepare(noise(0, False), split={"protocol": protocol})
    (by_file,) = prepare(noise(0, False), split={"protocol": protocol, "ties": "file"})
    assert (failed(sound), failed(by_file)) == (set(), {TIE_CHECK})
    rules = replace(by_file.snapshot.rules, ties="basket")
    broken = replace(by_file, snapshot=replace(by_file.snapshot, rules=rules))
    with pytest.raises(InputError, match="tied with its target"):
        score(
            [Fold(broken, fit_and_rank_all(ModelSet.of(["popularity"]), broken, 20))],
            ScoreSettings(),
        )


def test_the_audit_accepts_ties_that_revisions_order():
    assert not failed(prepare(noise(0, True).assign(revid=np.arange(700)))[0])


def test_the_verdict_says_what_the_file_s_order_may_give_away():
    log, split = log_of("ab cd ef"), {"protocol": "last", "ties": "file"}
    run = evaluate(log, ["recent"], clean=ANY, split=split, test=True)
    assert "100.0% of queries have an interaction of the same time in their history" in repr(run)


def test_equal_propensities_give_a_basket_its_plain_scores():
    run = evaluate(noise(0, True).assign(propensity=0.5), ["frequent"])
    for metric in ("recall", "ndcg"):
        plain, weighted = (run.results.score("frequent", "all", p + metric) for p in ("", "ips_"))
        assert weighted["value"] == pytest.approx(plain["value"])


def test_baskets_of_noise_have_no_winner():
    models = ["popularity", "recent", "transitions", "ranker"]
    ordered, shuffled = (
        evaluate(shared(f"cases/baskets-{order}.csv.gz"), models)
        for order in ("sorted", "shuffled")
    )
    assert ordered.results == shuffled.results
    overall = ordered.table("comparisons").query("subset == 'all'")
    assert set(overall["verdict"]) == {"can't tell"}
    assert {"mrr", "precision", "map"} <= {*ordered.scores["metric"]}
