"""What holds across all the folds of a protocol."""

import numpy as np
import pytest

from tests.support import visits_of
from wikirecs.splits.context import SplitContext, pairs_of
from wikirecs.splits.protocols import PROTOCOLS
from wikirecs.splits.settings import SplitSettings
from wikirecs.splits.split import Split

REPEATS = [
    {"protocol": "leave_k_out"},
    {"protocol": "leave_k_out", "hide": 0.5, "folds": 3},
    {"protocol": "leave_k_out", "hide": 2},
    {"protocol": "leave_one_out", "folds": 4},
]
GROUPS = [{"protocol": "m_fold"}, {"protocol": "m_fold", "hide": 2, "folds": 3}]
TEN_BY_TEN = ["abcdefghija"] * 10


def splits_of(visits, name, **settings):
    chosen = SplitSettings(**settings)
    contexts = (SplitContext(visits, chosen, fold) for fold in range(chosen.n_folds))
    return [Split(PROTOCOLS[chosen.protocol](context), name) for context in contexts]


def pairs(editors, pages):
    return set(zip(editors.tolist(), pages.tolist(), strict=True))


def targets_of(split):
    return pairs(split.queries.editor[split.targets.owners], split.targets.values)


@pytest.mark.parametrize("settings", REPEATS + GROUPS, ids=str)
@pytest.mark.parametrize("seed", range(8))
def test_no_fold_s_dev_touches_any_fold_s_test(settings, seed):
    random = np.random.default_rng(seed)
    sizes = random.integers(1, 25, 30)
    visits = visits_of(*("".join(random.choice(list("abcdefghijklmnop"), n)) for n in sizes))
    tests = [targets_of(split) for split in splits_of(visits, "test", seed=seed, **settings)]
    hidden = set().union(*tests)
    assert all(tests)
    assert sum(map(len, tests)) == len(hidden)
    devs = splits_of(visits, "dev", seed=seed, **settings)
    for dev in devs:
        history = dev.batch(np.arange(len(dev.queries)), 1).history
        assert not hidden & targets_of(dev)
        assert not hidden & pairs(dev.queries.editor[history.owners], history.values)
        assert not hidden & pairs(dev.fit.editor, dev.fit.page)
    assert len({frozenset(targets_of(dev)) for dev in devs}) == len(devs)


@pytest.mark.parametrize(
    ("settings", "dev", "test"),
    list(zip(REPEATS, [16, 25, 20, 10], [20, 50, 20, 10], strict=True)),
    ids=str,
)
def test_each_repeat_hides_what_was_asked(settings, dev, test):
    visits = visits_of(*TEN_BY_TEN)
    for split in splits_of(visits, "dev", **settings):
        assert (len(targets_of(split)), len(set(pairs_of(split.fit)))) == (dev, 100 - dev - test)
    splits = splits_of(visits, "test", **settings)
    assert sum(len(targets_of(split)) for split in splits) == test
    assert {len(set(pairs_of(split.fit))) for split in splits} == {100 - test}


def test_m_fold_tests_on_a_fit_of_all_that_the_other_editors_did():
    visits = visits_of(*TEN_BY_TEN)
    # Two editors a group. Of ten pairs 2 are for test, and of the other eight 2 are for dev.
    for name, fitted, shown in [("test", 8 * 10, 8), ("dev", 6 * 8, 6)]:
        splits = splits_of(visits, name, protocol="m_fold")
        assert sorted(np.concatenate([s.queries.editor for s in splits])) == list(range(10))
        for split in splits:
            history = split.batch(np.arange(2), 1).history
            assert split.targets.lengths.tolist() == [2, 2]
            assert [len(set(pages)) for pages in history] == [shown, shown]
            assert len(set(pairs_of(split.fit))) == fitted


def test_every_repeat_has_a_test_even_with_fewer_editors_than_repeats():
    splits = splits_of(visits_of("abcde", "abcde"), "test", protocol="leave_one_out", folds=5)
    assert [len(split.queries) for split in splits] == [1] * 5
