"""Lists carry their models' scores."""

import numpy as np
import pandas as pd
import pytest

from tests.support import after, visits_of
from wikirecs.contract import _split
from wikirecs.evaluation.fit_and_rank import rank
from wikirecs.recommenders import RECOMMENDERS
from wikirecs.runtime.ragged import scores_of


@pytest.mark.parametrize("name", sorted(RECOMMENDERS.keys() - {"recent"}))
def test_scores_descend_and_only_fillers_lack_them(name):
    model = RECOMMENDERS[name]()
    model.fit(_split().fit)
    lists = rank(model, _split(), 5)["plain"]
    scores = np.nan_to_num(scores_of(lists), nan=-1e30)
    assert (scores > -1e30).mean() > 0.5
    assert (np.diff(scores)[lists.positions[1:] > 0] <= 0).all()


def test_worked_scores():
    visits = visits_of("abac", "bcd", "c")
    expected = {"popularity": [2, 1, 1], "frequent": [2, 1, np.nan], "item_item": [12, 8, 2]}
    for name, scores in expected.items():
        model = RECOMMENDERS[name]()
        model.fit(visits)
        lists = model.recommend(after(visits, 9)).take(np.array([0]))
        assert scores_of(lists).tolist() == pytest.approx(scores, nan_ok=True), name


def test_exported_lists_have_them(cli, log):
    cli("score", "--edits", log, "--models", "popularity,recent")
    cli("export", "lists", "--to", "lists.csv")
    cli("export", "train", "--to", "train.csv")
    lists, editors = (
        pd.read_csv("lists.csv"),
        pd.read_csv("train.csv").groupby("page")["editor"].nunique(),
    )
    popular = lists[lists["model"] == "popularity"]
    assert popular["score"].tolist() == editors[popular["page"]].tolist()
    assert lists[lists["model"] == "recent"]["score"].isna().all()
