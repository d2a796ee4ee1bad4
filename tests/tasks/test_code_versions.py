"""A stage's version covers all the code that it runs, and little else."""

import sys
import threading
from collections import defaultdict
from pathlib import Path

import pandas as pd
import pytest

import wikirecs
from data_lake import lake
from tasks.split import open_split
from tasks.support.code_versions import code_of_model
from tests.commands import sets
from tests.exports import export, random_history
from tests.support import simulated_frame
from wikirecs.own_models.imports import imports
from wikirecs.own_models.loading import load_class
from wikirecs.recommenders import RECOMMENDERS

BM25, ALS = "wikirecs.recommenders.neighbours.bm25", "wikirecs.recommenders.factors.als"


def code_with(lines, folder):
    source = f"from wikirecs import Recommender\n{lines}\nclass Mine(Recommender):\n"
    (folder / "m.py").write_text(source + "    fit = recommend = None")
    return code_of_model(load_class(f"{folder}/m.py:Mine"))


@pytest.mark.parametrize(
    "lines",
    [
        "from wikirecs.recommenders import BM25",
        "from wikirecs.recommenders.neighbours.bm25 import BM25 as Inner",
        "import wikirecs\nwikirecs.recommenders.BM25",
        "import wikirecs.recommenders as ours\nours.BM25",
        "from wikirecs import recommenders\ndef inner(): return recommenders.BM25()",
        "import importlib\nimportlib.import_module('wikirecs.recommenders.neighbours.bm25')",
    ],
)
def test_a_wrapped_model_is_in_the_version_and_no_other(tmp_path, lines):
    code = code_with(lines, tmp_path)
    assert {BM25, "implicit"} <= code.keys()
    assert ALS not in code


@pytest.mark.parametrize(
    "lines",
    [
        "from wikirecs.recommenders import RECOMMENDERS",
        "from wikirecs.recommenders import *",
        "from wikirecs import evaluate",
        "import wikirecs\ngetattr(wikirecs, 'recommenders')",
    ],
)
def test_a_model_that_could_use_any_depends_on_all(tmp_path, lines):
    assert {BM25, ALS, "implicit", "numba"} <= code_with(lines, tmp_path).keys()


def test_the_lazy_names_lead_to_their_modules_alone(tmp_path):
    code = code_with("import wikirecs\nwikirecs.Settings, wikirecs.ArrayRecommender", tmp_path)
    assert not {BM25, "wikirecs.api"} & code.keys()
    # Versions follow the imports that are written for type checkers.
    declared = dict(imports(Path(wikirecs.__file__).read_bytes()))
    for name in wikirecs.__all__:
        assert declared[name] == f"{getattr(wikirecs, name).__module__}.{name}"


def test_every_module_that_runs_in_a_stage_is_in_its_version(cli, log, monkeypatch):
    gaps, make_output = defaultdict(set), lake._made

    def traced(recipe, make, folder):
        ran = set()

        def note(frame, event, _):
            ran.add(frame.f_globals.get("__name__", ""))

        open_split.cache_clear()
        sys.settrace(note), threading.settrace(note)
        try:
            return make_output(recipe, make, folder)
        finally:
            sys.settrace(None), threading.settrace(None)
            ours = {name for name in ran if name.startswith(("wikirecs.", "tasks.", "pipeline_"))}
            gaps[recipe.stage] |= ours - {
                *recipe.code,
                "tasks.support.code_versions",
                "tasks.support.outputs",
            }

    monkeypatch.setattr(lake, "_made", traced)
    Path("m.py").write_text(WRAPPER)
    cli("audit", *sets(simulate="true", simulator__edits=5000), "--models", "links,text,categories")
    cli("split", "--edits", export(Path("x.xml"), random_history(0)), "--pages", "x.xml")
    cli("publish", "--models", "links")
    cli("nightly", "--edits", log, "--models", "m.py:Mine,interleaved,bm25", *sets(audit="true"))
    cli("publish", "--models", "m.py:Mine,bm25")
    cli("tune", "--models", "bm25", *sets(tune__trials=1))
    cli("export", "histories", "--to", "histories.csv")
    pd.read_csv("histories.csv")[:1].assign(rank=1).to_csv("lists.csv")
    cli("score", "--models", "recent", "--lists", "lists.csv", "--test")
    simulated_frame().assign(rating=3).to_parquet("rated.parquet")
    simulated_frame()[["title"]].assign(genre="a", date="2019").to_csv("items.csv")
    for protocol in ("last", "window", "m_fold"):
        options = ["--edits", "rated.parquet", *sets(split__protocol=protocol)]
        cli("audit", *options, "--models", "item_mean")
    cli(
        "fit",
        "--edits",
        "rated.parquet",
        "--pages",
        "items.csv",
        "--models",
        ",".join(RECOMMENDERS),
        *FEW_TREES,
    )
    stages = "simulate import catalogue clean split fit rank lists score watch audit trial report"
    assert gaps == {stage: set() for stage in [*stages.split(), "publish"]}


FEW_TREES = sets(model__ranker__trees=2)
WRAPPER = """
from wikirecs import ArrayRecommender
from wikirecs.recommenders import Decay

class Mine(ArrayRecommender):
    def fit(self, visits):
        self.inner = Decay()
        self.inner.fit(visits)

    def recommend(self, batch):
        return self.inner.recommend(batch)
"""
