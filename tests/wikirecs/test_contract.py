import tracemalloc
from operator import attrgetter

import numpy as np
import pytest

from tasks.support.code_versions import code_of
from tests.support import frame_of
from wikirecs import Recommender
from wikirecs.api import evaluate
from wikirecs.contract import (
    CHECKS,
    ignores_batch_size_and_threads,
    leaves_the_shared_data_unchanged,
)
from wikirecs.data.visits import Catalogue, Visits
from wikirecs.errors import InputError
from wikirecs.evaluation.fit_and_rank import rank
from wikirecs.recommenders import RECOMMENDERS
from wikirecs.splits.context import SplitContext
from wikirecs.splits.last import last
from wikirecs.splits.settings import SplitSettings
from wikirecs.splits.split import Split

SMALL = {"factors": 8, "iterations": 3, "trees": 5}


@pytest.mark.parametrize("check", CHECKS)
@pytest.mark.parametrize("name", RECOMMENDERS)
def test_every_recommender_keeps_the_contract(name, check):
    kind = RECOMMENDERS[name]
    check(
        kind(kind.Settings(**{n: v for n, v in SMALL.items() if n in kind.Settings.model_fields}))
    )


class Listing(Recommender):
    def __init__(self, lists):
        super().__init__()
        self.lists = lists

    def fit(self, visits):
        self.pages = np.unique(visits.page)

    def recommend(self, batch):
        return self.lists(self, batch)


def test_the_contract_can_fail():
    def by_batch_size(model, batch):
        return batch.first([np.roll(model.pages, len(batch))] * len(batch))

    with pytest.raises(AssertionError):
        ignores_batch_size_and_threads(Listing(by_batch_size))


@pytest.mark.parametrize("array", ["history.values", "seen.visits", "view._timeline.times"])
def test_a_built_in_model_that_writes_breaks_the_contract(array):
    def writing(model, batch):
        attrgetter(array)(batch)[:] = 0
        return [[]] * len(batch)

    built_in = type("Writing", (Listing,), {"__module__": "wikirecs.recommenders.writing"})
    with pytest.raises(AssertionError, match="writes to"):
        leaves_the_shared_data_unchanged(built_in(writing))


@pytest.mark.parametrize(
    ("lists", "message"),
    [
        (lambda model, batch: [], "0 lists for 1 queries"),
        (lambda model, batch: [[-1]], "negative page"),
        (lambda model, batch: [[1.7]], "Listing, in recommend: 1.7 is not a page"),
        (lambda model, batch: batch.first([[2**32 + 1]]), "4294967297 is not a page"),
        (lambda model, batch: batch.best([[1, 2]], [1, np.nan]), "Listing.*NaN"),
        (lambda model, batch: None, "None is not a list"),
        (lambda model, batch: [[99]], "no page"),
        (lambda model, batch: [[batch.history[0][0]] * 2], "twice"),
        (lambda model, batch: [batch.history[0][-1:]], "excluded"),
        (lambda model, batch: [batch.history[0][:3]], "more than k"),
        (lambda model, batch: [np.setdiff1d(range(6), model.pages)], "could not have learnt"),
    ],
)
def test_bad_lists_are_refused(lists, message):
    with pytest.raises(InputError, match=message):
        evaluate(frame_of(A="abcdef"), [Listing(lists)], split={"protocol": "last"}, score={"k": 2})


@pytest.mark.parametrize("name", ["bm25", "als", "cosine", "walk", "item_neighbours"])
def test_200_000_pages_with_one_edit_each_take_little_memory(name):
    pages = np.arange(200_000, dtype=np.int32)
    catalogue = Catalogue(2000, len(pages), lambda _: None)
    visits = Visits(pages // 100, pages, pages.astype(np.int64), catalogue, pages % 5 + 1.0)
    split = Split(last(SplitContext(visits, SplitSettings())), "dev")
    model = RECOMMENDERS[name]()
    tracemalloc.start()
    model.fit(split.fit)
    lists = rank(model, split, 20, rows=np.arange(50))["plain"]
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert set(lists.lengths) == {20}
    assert peak < 1e9  # A dense array of pages by pages would take 160 GB.


def test_no_built_in_model_s_version_depends_on_an_unrelated_one():
    modules = {RECOMMENDERS[name].__module__ for name in RECOMMENDERS}
    for name in ("popularity", "recent", "frequent", "bm25", "als", "trending", "titles"):
        used = modules & code_of(RECOMMENDERS[name]).keys()
        assert used - {RECOMMENDERS["item_item"].__module__} == {RECOMMENDERS[name].__module__}
