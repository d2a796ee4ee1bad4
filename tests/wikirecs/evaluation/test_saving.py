"""A model that was saved and loaded answers as the fitted one did."""

from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import pytest
from scipy.sparse import coo_array, csr_matrix

from tests.commands import computed, score, sets
from wikirecs import evaluate
from wikirecs.io.attributes import load_attributes, save_attributes
from wikirecs.runtime.ragged import Ragged


def test_values_come_back_with_their_types(tmp_path):
    values = {
        "array": np.arange(3, dtype=np.int8),
        "scalars": [None, True, 2**70, 0.1, float("-inf"), "array", np.float32(0.1), np.str_("é")],
        "nested": {(1, "a"): [np.arange(2), ()], np.int32(2): Counter("aab"), "2": {}},
        "rows": Ragged.of([[4], []]),
        "matrices": [csr_matrix([[0, 1.5]]), coo_array([[2], [0]])],
    }
    assert save_attributes(values, tmp_path) == []
    loaded = load_attributes(tmp_path)
    assert repr(loaded) == repr(values)
    assert [m.toarray().tolist() for m in loaded["matrices"]] == [[[0, 1.5]], [[2], [0]]]


def test_what_would_come_back_different_is_named(tmp_path):
    loop = []
    loop.append(loop)
    values = {"a": defaultdict(int), "b": [len], "c": np.array([{}]), "d": np.ma.ones(1), "e": loop}
    assert save_attributes(values, tmp_path) == list("abcde")


MODEL = """
import numpy as np, scipy.sparse, types
from wikirecs import ArrayRecommender
from wikirecs.recommenders.filling import most_popular

class Mine(ArrayRecommender):
    state = None

    def fit(self, visits):
        with open("fits", "a") as fits:
            fits.write("x")
        top = most_popular(visits)[:30]
        self.state = {}

    def recommend(self, batch):
        state = self.state
        return batch.first([[] if state is None else {}] * len(batch))
"""
FORGETS = "\n    def save(self, folder): pass\n    def load(self, folder): pass"


@pytest.mark.parametrize(
    ("state", "pages", "more", "fits"),
    [
        ("top.tolist()", "state", "", 1),
        ("dict(enumerate(top))", "[*state.values()]", "", 1),
        ("scipy.sparse.csr_matrix(top + 1)", "state.data - 1", "", 1),
        ("types.SimpleNamespace(top=top)", "state.top", "", 3),
        ("top", "state", FORGETS, 3),
        ("top", "state", FORGETS + "\n    state = 'not pages'", 3),
    ],
)
def test_the_command_line_agrees_with_evaluate(cli, log, state, pages, more, fits):
    Path("mine.py").write_text(MODEL.format(state, pages) + more)
    run = cli("score", "--edits", log, "--models", "mine.py:Mine,popularity")
    assert "fit Mine" not in computed(cli("fit", *sets(score__k=25)))
    assert Path("fits").read_text() == "x" * fits
    direct = evaluate(log, ["mine.py:Mine"]).scores.query("subset == 'all' and metric == 'recall'")
    assert score(run, "Mine")["value"] == score(run, "popularity")["value"] == direct.value.item()
    assert direct.value.item() > 0
