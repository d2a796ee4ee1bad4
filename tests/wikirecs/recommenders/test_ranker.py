"""The ranker: that it learns, sees no future, and gives the same lists however it is asked."""

from dataclasses import replace
from functools import cache

import numpy as np
import pyarrow as pa
import pytest

from pipeline_config.loading import read_config
from tests.support import after, catalogue_of, letters, shared, visits_of
from wikirecs.api import evaluate, prepare
from wikirecs.data.as_of import AsOfView
from wikirecs.data.batch import Batch
from wikirecs.data.task import Task
from wikirecs.data.timeline import Timeline
from wikirecs.data.visits import Visits
from wikirecs.errors import InputError
from wikirecs.evaluation.fit_and_rank import rank
from wikirecs.recommenders.ranker import model as ranker_module
from wikirecs.recommenders.ranker.candidates import Signals, make_candidates
from wikirecs.recommenders.ranker.history_features import HistoryFeatures
from wikirecs.recommenders.ranker.model import BALANCES, Ranker, RankerSettings
from wikirecs.recommenders.ranker.training_set import make_training_set
from wikirecs.runtime.clock import DAY, to_iso
from wikirecs.runtime.ragged import Ragged


@cache
def log():
    """Editors go round four pages of one topic, and now and then swap one for another."""
    random, rows = np.random.default_rng(0), []
    for editor in range(150):
        topic, pages = editor % 15, list(random.permutation(40))
        for step, second in enumerate(np.sort(random.integers(86_400 * 30, size=24))):
            if random.random() < 0.15:
                pages[step % 4] = pages.pop()
            rows.append((f"E{editor}", f"T{topic} {topic}x{pages[step % 4]}", int(second) + 10**9))
    return pa.table(dict(zip(("user", "title", "timestamp"), zip(*rows, strict=True), strict=True)))


@cache
def split():
    return prepare(log())[0]


def fit(visits, **settings):
    model = Ranker(RankerSettings(**{"trees": 20, "queries": 900} | settings))
    model.fit(visits)
    return model


@cache
def ranker(as_of=True):
    return fit(split().fit, as_of=as_of)


def everything(k=10):
    return split().batch(np.arange(len(split().queries)), k)


def saved(model, folder):
    folder.mkdir()
    model.save(folder)
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_it_learns_a_round_that_recency_gets_wrong():
    returns = split().seen(split().targets)

    def first_is_right(model):
        return model.recommend(everything(1)).holds(split().targets)[returns].mean()

    assert first_is_right(ranker()) > 0.9
    assert first_is_right(fit(split().fit, queries=1)) < 0.3


def test_habits_of_a_worked_history():
    history_features = HistoryFeatures(after(visits_of("c", "abcabda"), 8))
    pages, queries = history_features.of_pages(), history_features.of_queries()
    # The pages are c, and then a, d, b, c.
    assert pages["visits"].tolist() == [1, 3, 1, 2, 1]
    assert pages["age_when_idle"].tolist() == [0, 0, 1, 2, 4]
    assert pages["follows"].tolist() == [0, 0, 0, 1, 0]
    assert pages["precedes"] == pytest.approx([0, 0, 0, 0, 5**-0.5])
    assert pages["lead_by_visits"].tolist() == [0, 0, 0.5, 1, 0.5]
    assert pages["usual_stride"] == pytest.approx([0, 0, 0, 1 + 3**-0.5 + 4**-0.5, 0])
    assert [queries[name].tolist() for name in ("idle", "stride")] == [[8, 2], [0, 3]]


def test_features_are_the_same_alone_and_in_a_world_with_no_future():
    visits, batch = split().snapshot.visits, everything()
    together = make_candidates(batch)
    for query in range(0, len(batch), 29):
        past = visits.take(visits.time < batch.moments[query])
        titles = np.where(past.editors_per_page, visits.catalogue.pages["name"].to_pylist(), "T1 Z")
        past = replace(past, catalogue=catalogue_of(["e"] * 150, list(titles)))
        editor, moment = batch.editors[[query]], batch.moments[[query]]
        ends = past.by_editor.offsets[editor + 1]
        alone = make_candidates(Batch.of(past, editor, ends, moment, Task(), 10, Timeline(past)))
        assert alone.pages[0].tolist() == together.pages[query].tolist()
        assert np.array_equal(alone.table(), together.table()[:, together.pages.owners == query])


def test_without_the_view_nothing_after_the_fit_is_used():
    batch = everything()
    blind = replace(batch, view=AsOfView(Timeline(split().fit), batch.moments))
    assert ranker(False).recommend(batch).tolist() == ranker(False).recommend(blind).tolist()
    assert ranker(True).recommend(batch).tolist() != ranker(True).recommend(blind).tolist()


def test_training_queries_have_one_target_each_and_know_less_without_the_view():
    fresh, stale = (
        make_training_set(split().fit, Signals(), False, 10**6, as_of, 0)[0]
        for as_of in (True, False)
    )
    assert all(row.sum() == 1 for row in Ragged.from_lengths(fresh.sizes, fresh.is_target))
    assert split().fit.is_return.sum() < len(stale.sizes) < len(fresh.sizes)


def test_learn_before_keeps_later_visits_from_the_trees():
    visits, cut = split().fit, 10**15 + 15 * DAY
    limited, short = fit(visits, learn_before=to_iso(cut)), fit(visits.take(visits.time < cut))
    assert len(short.leaves) == 20
    assert np.array_equal(limited.leaves, short.leaves)
    with pytest.raises(InputError, match="learn_before"):
        fit(visits, learn_before="1999-01-01")


@pytest.mark.parametrize("as_of", [True, False])
def test_threads_batches_and_saving_change_nothing(as_of, tmp_path, monkeypatch):
    monkeypatch.setenv("WIKIRECS_THREADS", "3")
    again = fit(split().fit, as_of=as_of)
    assert saved(again, tmp_path / "again") == saved(ranker(as_of), tmp_path / "first")
    loaded = Ranker(again.settings)
    loaded.load(tmp_path / "again")
    plain, filtered = ranker(as_of).recommend_both(everything())
    assert rank(loaded, split(), 10, batch_size=17)["plain"].tolist() == plain.tolist()
    assert loaded.recommend(everything().filtered()).tolist() == filtered.tolist()


def test_balances_trade_seen_pages_for_new_without_scoring_again(monkeypatch):
    batch = everything()
    eager = fit(split().fit, discovery=4).recommend(batch)
    ranker().recommend_both(batch)
    monkeypatch.delattr(ranker_module, "make_candidates")
    lists = ranker().recommend_balances(batch)
    assert lists[4].tolist() == eager.tolist()
    seen = [batch.history.holds(lists[balance]).sum() for balance in BALANCES]
    assert seen == sorted(seen, reverse=True)
    assert seen[0] > 2 * seen[-1]


@pytest.mark.parametrize("as_of", [True, False])
def test_an_editor_and_a_page_from_beyond_the_catalogue(as_of):
    titles = [*split().fit.catalogue.pages["name"].to_pylist(), "History of T7"]
    editor, page, time = np.int32([150]), np.int32([len(titles) - 1]), np.array([2 * 10**15])
    known = Visits(editor, page, time, catalogue_of(["e"] * 151, titles))
    batch = Batch.of(known, editor, np.array([1]), time + 1, Task(), 5, split().timeline)
    assert [titles[page][:3] for page in ranker(as_of).recommend(batch)[0]] == ["T7 "] * 5


@pytest.mark.parametrize("as_of", [True, False])
def test_a_dozen_visits_without_titles(as_of, tmp_path):
    visits = visits_of("abacad", "dxd", "yzy", "")
    untitled = catalogue_of(list("0123"), pa.nulls(26, pa.string()))
    visits, model = replace(visits, catalogue=untitled), Ranker(RankerSettings(as_of=as_of))
    fit(visits, as_of=as_of).save(tmp_path)
    model.load(tmp_path)
    lists = letters(model.recommend(after(visits, 6, k=20)))
    assert lists[0][:4] == "acbx"
    assert [sorted(pages) for pages in lists[::3]] == [list("abcxyz"), list("abcdxyz")]


@pytest.mark.parametrize("protocol", ["last", "leave_k_out", "window"])
def test_other_protocols(protocol):
    split = {"protocol": protocol, "folds": 1}
    model = {"ranker": {"trees": 10, "queries": 600}}
    results = evaluate(log(), ["ranker", "popularity"], split=split, model=model).results
    recall = {name: results.score(name, "all", "recall")["value"] for name in results.models}
    assert recall["ranker"] > 3 * recall["popularity"]


def test_tgbl_wiki_gives_the_published_score_of_its_heuristic():
    preset = read_config("tgbl-wiki") | {"models": ["recent"], "test": True}
    score = evaluate(shared("jodie-wikipedia.csv.gz"), **preset).results.score(
        "recent", "all", "mrr"
    )
    assert score["queries"] == 23_620
    assert score["value"] == pytest.approx(0.821, abs=0.003)
