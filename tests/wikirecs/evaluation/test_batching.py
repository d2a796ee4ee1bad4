"""Built-in models get several queries of one editor at once, which must change no list."""

import pytest

from tests.support import simulated_frame
from wikirecs.api import prepare
from wikirecs.evaluation import fit_and_rank
from wikirecs.recommenders import RECOMMENDERS
from wikirecs.recommenders.baselines.recent import Recent
from wikirecs.splits.split import Split


@pytest.fixture(scope="module")
def split():
    log = simulated_frame().assign(rating=lambda rows: rows["revid"] % 5 + 1)
    return prepare(log, split={"max_queries": 400})[0]


# The models of the catalogue, which this log lacks, are tested by the audit.
@pytest.mark.parametrize("name", sorted({*RECOMMENDERS} - {"links", "categories", "text"}))
def test_lists_equal_those_of_one_query_per_editor(name, split, monkeypatch):
    model = RECOMMENDERS[name]()
    model.fit(split.fit)
    together = fit_and_rank.rank(model, split, 5)["plain"].tolist()
    monkeypatch.setattr(Split, "runs", Split.rounds)
    assert together == fit_and_rank.rank(model, split, 5)["plain"].tolist()


def test_a_user_s_subclass_never_gets_two_queries_of_one_editor(split):
    repeats = []

    class Own(Recent):
        def recommend(self, batch):
            repeats.append(len(batch) - len({*batch.editors}))
            return super().recommend(batch)

    model = Own()
    model.fit(split.fit)
    fit_and_rank.rank(model, split, 5)
    assert len(repeats) > 1 and not any(repeats)


def test_past_the_cap_editors_are_sampled_too_with_weights():
    log = simulated_frame()
    whole, some = (prepare(log, split={"max_queries": cap})[0].queries for cap in (10**6, 40))
    assert len({*whole.editor}) > 40 >= len(some) > 35
    for editor in {*some.editor}:
        own = some.weight[some.editor == editor].sum() / (whole.editor == editor).sum()
        assert own == pytest.approx(len({*whole.editor}) / len({*some.editor}))
