"""What is said when something is not installed."""

import ctypes
import tomllib

from tests.support import ROOT
from wikirecs.runtime.openmp import require_implicit


def test_missing_openmp_is_named_before_any_work(cli, log, monkeypatch):
    def fail(path):
        raise OSError(f"{path}: libgomp.so.1: cannot open shared object file")

    require_implicit.cache_clear()
    monkeypatch.setattr(ctypes, "CDLL", fail)
    for model in ("bm25", "implicit_als", "bpr"):
        assert "brew install libomp" in cli.error("run", "--edits", log, "--models", model)
    assert not cli.lake.exists()


def test_a_missing_library_names_its_extra(cli, log, monkeypatch):
    monkeypatch.setattr("wikirecs.recommenders.adapters.library.find_spec", lambda _: None)
    assert "pip install '.[lenskit]'" in cli.error("run", "--edits", log, "--models", "lenskit:a.B")


def test_the_lowest_constraints_are_the_floors():
    needs = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    pins = (ROOT / "constraints-lowest.txt").read_text().splitlines()
    assert {need.partition(",")[0].replace(">=", "==") for need in needs} <= {*pins}
