"""Each model file gets the modules beside it, as they are now."""

import os
import py_compile
import sys
from pathlib import Path
from types import ModuleType

import pytest

from tasks.support.code_versions import code_of_model, settings_of_model
from tests.commands import computed, score
from wikirecs.evaluation.models import Model

MODEL = """
import importlib, os, sys
from wikirecs import ArrayRecommender
{}

class Mine(ArrayRecommender):
    def fit(self, visits):
        {}
        self.depth = DEPTH

    def recommend(self, batch):
        return batch.first(history[::-1][: self.depth] for history in batch.history)
"""
ADDS_LIB = "sys.path.insert(0, os.path.join(os.path.dirname(__file__), 'lib'))"
# Where DEPTH is, and the model's lines at its top and in `fit`.
LAYOUTS = {
    "module": ("helper.py", "from helper import DEPTH", ""),
    "lazy": ("helper.py", "", "from helper import DEPTH"),
    "by name": ("helper.py", "", "DEPTH = importlib.import_module('hel' + 'per').DEPTH"),
    "package": ("pack/core.py", "from pack import DEPTH", ""),
    "plain folder": ("parts/core.py", "", "from parts.core import DEPTH"),
    "added path": ("lib/helper.py", ADDS_LIB, "from helper import DEPTH"),
    "a name of ours": ("tasks.py", "from tasks import DEPTH", ""),
}


def describe(model):
    return settings_of_model(model), code_of_model(model.kind())


def write(folder, depth, layout="module"):
    file, top, inside = LAYOUTS[layout]
    (folder / file).parent.mkdir(parents=True, exist_ok=True)
    (folder / file).write_text(f"DEPTH = {depth}")
    # With one size and one time, Python would take an old .pyc for current.
    os.utime(folder / file, (0, 0))
    if layout == "package":
        (folder / "pack" / "__init__.py").write_text("from .core import DEPTH")
    (folder / "m.py").write_text(MODEL.format(top, inside))
    return Model("Mine", f"{folder}/m.py:Mine")


@pytest.mark.parametrize("layout", LAYOUTS)
def test_two_folders_and_an_edit(tmp_path, layout, monkeypatch):
    monkeypatch.setitem(sys.modules, "helper", elsewhere := ModuleType("helper"))
    path, tasks = list(sys.path), sys.modules["tasks"]
    one, two = (write(tmp_path / f"v{depth}", depth, layout) for depth in (1, 2))
    first, second = describe(one), describe(two)
    assert [model.fitted(None).depth for model in (one, two, one)] == [1, 2, 1]
    assert describe(one) == first != second
    py_compile.compile(tmp_path / "v1" / LAYOUTS[layout][0])
    write(tmp_path / "v1", 2, layout)
    assert (one.fitted(None).depth, describe(one)) == (2, second)
    assert (sys.modules["helper"], sys.modules["tasks"], sys.path) == (elsewhere, tasks, path)


def test_an_edit_after_the_version_is_taken_does_not_run(tmp_path):
    pinned = write(tmp_path, 1, "lazy").pinned()
    version = describe(pinned)
    assert write(tmp_path, 2, "lazy").fitted(None).depth == 2
    assert (pinned.fitted(None).depth, describe(pinned)) == (1, version)


def test_a_missing_module_is_not_borrowed_and_is_found_once_written(tmp_path):
    one, two = (write(tmp_path / f"v{depth}", depth, "lazy") for depth in (1, 2))
    (tmp_path / "v2" / "helper.py").unlink()
    one.fitted(None)
    with pytest.raises(ModuleNotFoundError):
        two.fitted(None)
    assert "helper.py" in describe(write(tmp_path / "v2", 3, "lazy"))[1]


def test_a_library_keeps_its_name(tmp_path):
    for name in ("random", "numpy"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit")
    (tmp_path / "m.py").write_text(MODEL.format("import random, numpy", "DEPTH = numpy.ndim(0)"))
    assert Model("Mine", f"{tmp_path}/m.py:Mine").fitted(None).depth == 0


def test_a_declared_file_that_is_read_on_import(tmp_path):
    top = "DEPTH = int(open(os.path.dirname(__file__) + '/depth').read())"
    (tmp_path / "m.py").write_text(MODEL.format(top, "") + "    files = ['depth']")
    for depth in (1, 22):
        (tmp_path / "depth").write_text(str(depth))
        assert Model("Mine", f"{tmp_path}/m.py:Mine").fitted(None).depth == depth


def test_two_folders_in_one_run(cli, log):
    write(Path("v1"), 9), write(Path("v2"), 0)
    run = cli("score", "--edits", log, "--models", "v1/m.py:Mine,v2/m.py:Mine")
    assert score(run, "Mine")["value"] > score(run, "m.Mine")["value"] == 0
    write(Path("v2"), 5)
    assert computed(cli("fit")) == ["fit m.Mine", "rank m.Mine"]
