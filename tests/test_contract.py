import numpy as np
import pytest

from tests.support import frame_of
from wikirecs import Recommender
from wikirecs.contract import CHECKS, ignores_batch_size_and_threads
from wikirecs.errors import InputError
from wikirecs.evaluation import evaluate
from wikirecs.recommenders import RECOMMENDERS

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


@pytest.mark.parametrize(
    ("lists", "message"),
    [
        (lambda model, batch: [], "0 lists for 1 queries"),
        (lambda model, batch: [[-1]], "negative page"),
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
