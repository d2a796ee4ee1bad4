import numpy as np
import pandas as pd
import pytest

from tests.support import frame_of, letters, simulated_frame, visits_of
from wikirecs.api import evaluate, prepare
from wikirecs.data.summary import LogSummary
from wikirecs.errors import InputError
from wikirecs.io.parquet import write_table
from wikirecs.runtime.clock import DAY, HOUR, to_iso
from wikirecs.scoring.checks import split_faults
from wikirecs.splits.context import SplitContext, pairs_of
from wikirecs.splits.protocols import PROTOCOLS
from wikirecs.splits.settings import SplitSettings
from wikirecs.splits.snapshot import DEV, TEST, TRAIN, Snapshot
from wikirecs.splits.split import Split

ALL = [
    {"protocol": "time"},
    {"protocol": "time", "folds": 3},
    {"protocol": "time", "held_out": 0.3, "max_queries": 10},
    {"protocol": "last"},
    {"protocol": "window", "window_days": 0.1, "folds": 2},
    {"protocol": "leave_k_out", "folds": 2},
    {"protocol": "leave_k_out", "hide": 2, "folds": 1},
    {"protocol": "leave_one_out"},
    {"protocol": "m_fold", "folds": 3},
]


def folds_of(visits, bounds=None, **settings):
    chosen = SplitSettings(**settings)
    contexts = (
        SplitContext(visits, chosen, fold, LogSummary(bounds=bounds))
        for fold in range(chosen.n_folds)
    )
    return [PROTOCOLS[chosen.protocol](context) for context in contexts]


def random_visits(seed):
    random = np.random.default_rng(seed)
    return visits_of(
        *("".join(random.choice(list("abcdefghijkl"), n)) for n in random.integers(1, 30, 25))
    )


def asked(snapshot, name="dev"):
    """Each query's history and targets."""
    split = Split(snapshot, name)
    histories = split.batch(np.arange(len(split.queries)), 1).history
    return list(zip(letters(histories), letters(split.targets), strict=True))


@pytest.mark.parametrize("settings", ALL, ids=str)
@pytest.mark.parametrize("seed", range(4))
def test_no_row_is_lost_and_none_is_shared(settings, seed, tmp_path):
    visits = random_visits(seed)
    for kind in ("editors", "pages"):
        write_table(tmp_path / f"{kind}.parquet", visits.catalogue.read(kind))
    for snapshot in folds_of(visits, **settings):
        snapshot.save(tmp_path)
        parts = [pd.read_parquet(tmp_path / f"{part}.parquet") for part in ("train", "dev", "test")]
        rows = pd.concat(parts).sort_values("visit")
        assert rows["visit"].tolist() == list(range(len(visits)))
        assert (rows["page"].tolist(), rows["editor"].tolist()) == (
            list(visits.page),
            list(visits.editor),
        )
        if not snapshot.rules.ordered:
            assert (
                not pd.concat(p[["editor", "page"]].drop_duplicates() for p in parts)
                .duplicated()
                .any()
            )
        loaded = Snapshot.load(tmp_path)
        for name, part in {"dev": DEV, "test": TEST}.items():
            split = Split(loaded, name)
            assert asked(loaded, name) == asked(snapshot, name) != []
            assert (loaded.part[split.queries.targets.values] == part).all()
            assert not any(count for _, count in split_faults(split))


def test_a_visit_on_a_cut_belongs_to_the_later_period():
    frame = frame_of(A="abc")
    frame["timestamp"] = ["2020-01-09", "2020-01-10", "2020-01-10"]
    cuts = {"dev_start": "2020-01-10", "test_start": "2020-01-11"}
    (split,) = prepare(frame, clean={"min_visits": 1}, split=cuts)
    titles = split.fit.catalogue.page_labels
    assert titles(split.fit.page).to_pylist() == ["a"]
    assert sorted(titles(split.targets[0]).to_pylist()) == ["b", "c"]
    assert split.history_lengths.tolist() == [1]


def test_a_burst_across_a_cut_stays_where_it_began():
    cuts = {"dev_start": "2020-01-03", "test_start": "2020-01-05"}
    run = evaluate(frame_of(A="abbcd"), ["recent"], clean={"min_visits": 1}, split=cuts)
    assert run.table("queries")["target"].tolist() == ["c"]


def test_last():
    (snapshot,) = folds_of(visits_of("abca", "de", "f"), protocol="last")
    assert asked(snapshot) == [("ab", "c")]
    assert asked(snapshot, "test") == [("abc", "a"), ("d", "e")]
    assert letters([Split(snapshot, "test").fit.page]) == ["abcd"]


def test_window_asks_for_every_page_once_each_with_its_own_subset():
    cuts = {"dev_start": to_iso(2 * HOUR), "test_start": to_iso(6 * HOUR)}
    (snapshot,) = folds_of(visits_of("abcacde", "f"), protocol="window", window_days=3 / 24, **cuts)
    assert asked(snapshot) == [("ab", "ac")]
    assert Split(snapshot, "dev").seen(Split(snapshot, "dev").targets).tolist() == [True, False]
    assert asked(snapshot, "test") == [("abcacd", "e")]


def test_a_crawl_s_periods_are_used():
    (snapshot,) = folds_of(visits_of("abcdef"), bounds=(HOUR, 3 * HOUR, DAY))
    assert snapshot.part.tolist() == [TRAIN, DEV, DEV, TEST, TEST, TEST]


def test_rolling_cuts_ask_each_query_once_and_keep_dev_from_test():
    visits = random_visits(0)
    (whole,), folds = folds_of(visits), folds_of(visits, folds=3)
    for name in ("dev", "test"):
        pooled = np.concatenate([getattr(fold, name).targets.values for fold in folds])
        assert sorted(pooled) == sorted(getattr(whole, name).targets.values)
    assert len(Split(folds[0], "test").fit) < len(Split(folds[2], "test").fit)


@pytest.mark.parametrize("settings", [{"held_out": 0.4}, {"protocol": "m_fold", "folds": 4}])
def test_held_out_editors_are_asked_about_and_never_fitted(settings):
    for snapshot in folds_of(random_visits(1), **settings):
        for split in (Split(snapshot, "dev"), Split(snapshot, "test")):
            assert not set(split.queries.editor) & set(split.fit.editor)
            assert split.history_lengths.min() > 0


def test_m_fold_tests_each_editor_once():
    visits = visits_of(*["abcde"] * 7)
    tested = np.concatenate(
        [fold.test.editor for fold in folds_of(visits, protocol="m_fold", folds=3)]
    )
    assert sorted(tested) == list(range(7))


def test_leave_k_out_hides_a_share_or_a_count_and_differs_by_repeat():
    visits = visits_of(*["abcdefghija"] * 10)
    first, second = folds_of(visits, protocol="leave_k_out", folds=2)
    assert [len(set(pairs_of(visits)[first.part == part])) for part in range(3)] == [64, 16, 20]
    assert (first.part != second.part).any()
    (counted,) = folds_of(visits, protocol="leave_k_out", hide=3, folds=1)
    assert {*counted.dev.targets.lengths, *counted.test.targets.lengths} == {3}


def test_sampled_queries_stand_for_all_of_them():
    def totals(**split):
        queries = evaluate(simulated_frame(), ["recent"], split=split).table("queries")
        groups = queries.groupby(["editor", "subset"])["weight"]
        return groups.sum(), groups.size()

    (everything, _), (weights, sizes) = totals(), totals(max_queries=150)
    assert np.allclose(weights, everything)
    assert sizes.equals(everything.clip(upper=sizes.max()).astype(int))
    assert sizes.sum() <= 150 < everything.clip(upper=sizes.max() + 1).sum()
    assert set(totals(max_queries=1)[1]) == {1}


def test_a_batch_has_one_query_per_editor_in_time_order():
    split = Split(folds_of(random_visits(2))[0], "dev")
    batches = list(split.rounds(np.arange(len(split.queries)), size=5))
    assert all(len(set(split.queries.editor[rows])) == len(rows) for rows in batches)
    order = np.concatenate(batches)
    assert order[np.argsort(split.queries.editor[order], kind="stable")].tolist() == sorted(order)


@pytest.mark.parametrize(
    ("split", "message"),
    [
        ({"dev_start": "2031-01-01"}, "follow each other"),
        ({"dev_start": "2030-01-01", "test_start": "2031-01-01"}, "dev with no queries"),
        ({"dev_start": "1/2/2020"}, "write a date as"),
        ({"protocol": "given"}, "needs a column `split`"),
        ({"protocol": "m_fold", "folds": 2}, "3 folds or more"),
    ],
)
def test_impossible_splits_are_explained(split, message):
    with pytest.raises(InputError, match=message):
        prepare(frame_of(A="abcdef"), split=split)


def test_a_given_split_may_not_put_a_target_in_training():
    frame = frame_of(A="abcda").assign(split=["train", "train", "train", "dev", "test"])
    with pytest.raises(InputError, match="different parts"):
        prepare(frame, split={"protocol": "given"})
