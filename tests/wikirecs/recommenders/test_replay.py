"""The ranker's training queries: asked as the protocol asks, and hidden from fitted signals."""

from dataclasses import replace

import numpy as np
import pytest

from tests.support import catalogue_of
from wikirecs.data.task import Task
from wikirecs.data.visits import Visits
from wikirecs.recommenders.ranker.replay import rounds


def log(task, size=1):
    """30 editors with 24 distinct pages each, in baskets of `size`."""
    random = np.random.default_rng(0)
    page = np.concatenate([random.permutation(40)[:24] for _ in range(30)]).astype(np.int32)
    editor, step = np.divmod(np.arange(720, dtype=np.int32), 24)
    time = 1000 + (step // size * size).astype(np.int64) * 100 + editor
    basket = step // size if size > 1 else None
    return Visits(
        editor, page, time, catalogue_of(["e"] * 30, ["p"] * 40), basket=basket, task=task
    )


def replay(visits):
    return list(rounds(visits, 400, True, np.random.default_rng(0)))


def pairs(editors, pages):
    return set(zip(editors.tolist(), pages.tolist(), strict=True))


@pytest.mark.parametrize("size", [1, 3])
@pytest.mark.parametrize(
    "task",
    [Task(), Task(timed=False), Task(window=300), Task("history", ordered=False, timed=False)],
)
def test_no_target_is_in_its_history_or_in_any_fit_so_far(task, size):
    fitted, asked = set(), 0
    for turn in replay(log(task, size)):
        fitted |= pairs(turn.fit.editor, turn.fit.page)
        assert not fitted & pairs(turn.editors[turn.targets.owners], turn.targets.values)
        histories = turn.known.by_editor.cut(turn.known.by_editor.offsets[turn.editors], turn.ends)
        assert not histories.holds(turn.targets).any()
        assert not task.timed or (turn.fit.time.max() < turn.moments).all()
        asked += len(turn.editors)
    assert asked > 20


@pytest.mark.parametrize("timed", [True, False])
def test_a_basket_is_asked_whole(timed):
    for turn in replay(log(Task(timed=timed), 3)):
        assert set(turn.targets.lengths) == {3}
        assert not (turn.ends % 3).any()


def test_a_window_is_asked_whole():
    visits = log(Task(window=300))
    for turn in replay(visits):
        for editor, moment, targets in zip(turn.editors, turn.moments, turn.targets, strict=True):
            within = (visits.time >= moment) & (visits.time < moment + 300)
            assert targets.tolist() == visits.page[within & (visits.editor == editor)].tolist()


def test_returns_are_not_asked_where_the_history_is_excluded():
    visits = log(Task("history", timed=False))
    visits = replace(
        visits, page=np.where(visits.steps == 23, np.roll(visits.page, 5), visits.page)
    )
    ends = np.concatenate([turn.ends for turn in replay(visits)])
    assert 22 in ends % 24
    assert 23 not in ends % 24
