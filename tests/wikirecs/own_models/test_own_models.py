"""A model in the user's own file: cached, tuned and compared like ours."""

import tomllib

import pytest

from tests.commands import computed, in_new_process, score, sets

MODEL = """
import numpy as np
from wikirecs import Recommender, Settings

class Mine(Recommender):
    class Settings(Settings):
        depth: int = 1

    files = ["skip.txt"]
    search = {"depth": [2, 3, 50]}

    def fit(self, visits):
        pass

    def recommend(self, batch):
        return batch.first(history[::-1][: self.settings.depth] for history in batch.history)
"""


@pytest.fixture
def mine(tmp_path):
    (tmp_path / "skip.txt").write_text("one")
    (tmp_path / "mine.py").write_text(MODEL)
    return tmp_path / "mine.py"


def test_its_source_and_files_are_part_of_its_version(cli, log, mine):
    cli("fit", "--edits", log, "--models", "recent,mine.py:Mine")
    assert computed(cli("fit")) == []
    for file in (mine, mine.with_name("skip.txt")):
        file.write_text(file.read_text() + "\n# edited")
        assert computed(cli("fit")) == ["rank Mine"]
    mine.with_name("skip.txt").unlink()
    assert "skip.txt" in cli.error("fit")


def test_what_it_imports_is_too(log, mine, tmp_path):
    mine.write_text(MODEL.replace("pass", "import helping, sklearn"))
    (tmp_path / "helping.py").write_text("from pack import NUMBER")
    (tmp_path / "pack").mkdir()
    (tmp_path / "pack" / "__init__.py").write_text("from .core import NUMBER")
    for number in range(2):
        (tmp_path / "pack" / "core.py").write_text(f"NUMBER = {number}")
        run = in_new_process("fit", "--edits", log, "--models", "mine.py:Mine", cwd=tmp_path)
        assert "rank Mine" in computed(run)
    assert "scikit-learn" in in_new_process("lake", "show", cwd=tmp_path)["code"]


def test_two_files_with_one_class_name(cli, log, mine):
    mine.with_name("newer.py").write_text(MODEL.replace("int = 1", "int = 9"))
    run = cli("score", "--edits", log, "--models", "mine.py:Mine,newer.py:Mine")
    assert score(run, "newer.Mine")["value"] > score(run, "Mine")["value"]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("import absent_library", "line 1: ModuleNotFoundError"),
        ("def f(:", "SyntaxError"),
        ("class Mine: pass", "extends wikirecs.Recommender"),
        ("import wikirecs\nclass Mine(wikirecs.Recommender): pass", "fit, recommend"),
    ],
)
def test_a_broken_file_is_explained(cli, log, mine, source, message):
    mine.write_text(source)
    assert message in cli.error("run", "--edits", log, "--models", "mine.py:Mine")


@pytest.mark.parametrize("search", ["grid", "optuna"])
def test_tuning_finds_the_best_on_dev_and_caches_its_trials(cli, log, mine, search):
    cli("score", "--edits", log, "--models", "mine.py:Mine", "--test")
    options = ["--to", "best.toml", *sets(tune__search=search)]
    tuned = cli("tune", *options)
    assert computed(tuned) == ["trial Mine"] * 4
    assert tomllib.loads(tuned["toml"])["model"] == {"Mine": {"depth": 50}}
    assert computed(cli("tune", *options)) == []
    best = score(cli("score", "best.toml"), "Mine", metric="ndcg")
    assert (best["split"], best["value"]) == ("dev", tuned["tuned"]["Mine"]["best"]["value"])


def test_tuning_keeps_to_its_budget_and_off_test(cli, log):
    options = [
        "--edits",
        log,
        "--models",
        "bm25_filtered",
        *sets(tune__space="{k1 = {low = 0.1, high = 9.0}}"),
    ]
    found = cli("tune", *options, *sets(tune__trials=4))["tuned"]["bm25"]
    assert (len(found["trials"]), found["subset"], found["metric"]) == (4, "discovery", "recall")
    assert len(cli("tune", *options, *sets(tune__minutes=1e-9))["tuned"]["bm25"]["trials"]) == 1
    backwards = sets(tune__space="{k1 = {low = 5.0, high = 1.0}}")
    assert "low ≤ high" in cli.error("tune", *options[:4], *backwards)
    assert "dev alone" in cli.error("tune", *options, "--test")
    assert "Did you mean k1?" in cli.error("tune", *options[:4], *sets(tune__space="{k11 = [1]}"))


def test_compare_across_runs(cli, log, mine):
    shallow = cli("score", "--edits", log, "--models", "mine.py:Mine,recent")
    deep = cli("score", *sets(model__Mine__depth=50))
    rows = cli("compare", shallow["run"], deep["run"], "--reference", "Mine")["comparisons"]
    overall = {row["model"]: row for row in rows if row["subset"] == "all"}
    assert list(overall) == ["recent", f"Mine@{deep['run'][-4:]}"]
    gain = (
        score(deep, "Mine", metric="ndcg")["value"] - score(shallow, "Mine", metric="ndcg")["value"]
    )
    assert (overall[list(overall)[1]]["value"], overall["recent"]["verdict"]) == (
        pytest.approx(gain),
        "better",
    )
    assert "different splits" in cli.error("compare", deep["run"], cli("score", "--test")["run"])
    other = cli("score", "--no-test", *sets(clean__min_visits=20))
    assert "different snapshots" in cli.error("compare", deep["run"], other["run"])


def test_compare_with_ab_tests(cli, log, tmp_path):
    run = cli("score", "--edits", log, "--models", "bm25,recent,frequent,popularity")
    ndcg = {
        m: score(run, m, metric="ndcg")["value"]
        for m in ("bm25", "recent", "frequent", "popularity")
    }
    lifts = {
        model: 0.1 * (value / ndcg["bm25"] - 1) + 0.2
        for model, value in ndcg.items()
        if model != "bm25"
    }
    rows = [f"bm25;{model};{100 * lift}%" for model, lift in lifts.items()]
    (tmp_path / "ab.csv").write_text("\n".join(["Control;Treatment;Lift", *rows]))
    found = cli("compare", "--ab", "ab.csv")["agreement"]
    assert (found["right"], found["tests"]) == (2, 3)
    assert (found["fit"]["slope"], found["fit"]["intercept"]) == pytest.approx((0.1, 0.2))
    assert "right in 2 of 3" in cli.text("compare", "--ab", "ab.csv")
    (tmp_path / "ab.csv").write_text("control,treatment,lift\nbm25,recent,4.1")
    assert "written as 5%" in cli.error("compare", "--ab", "ab.csv")


def test_the_verdict_sets_each_newcomer_against_the_best_baseline(cli, log, mine):
    text = " ".join(
        cli.text("score", "--edits", log, "--models", "popularity,recent,mine.py:Mine").split()
    )
    assert "Against the best baseline, Mine is worse in every subset" in text
