"""Runs, single stages and the cache, through the command line."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from pipeline_config.experiment import Experiment
from tests.commands import computed, environment, in_new_process, score, sets, version
from tests.support import ROOT, frame_of

TWO = ["--models", "recent,bm25"]


def test_a_second_run_computes_nothing_and_a_fresh_lake_agrees(cli, log):
    first = cli("run", "--edits", log, *TWO)
    assert computed(first) == [
        "import", "clean", "split", "fit recent", "rank recent", "fit bm25", "rank bm25", "score",
        "report",
    ]  # fmt: skip
    assert computed(cli("run", "--edits", log, *TWO)) == computed(cli("run")) == []
    fresh = in_new_process("run", "--edits", log, *TWO, "--lake", "fresh", WIKIRECS_THREADS="1")
    assert fresh["scores"] == first["scores"]
    # Only the commands differ, since they name the lake.
    pages = (Path(run["report"]).read_text(encoding="utf-8") for run in (first, fresh))
    assert len({re.sub("--lake .*", "", page) for page in pages}) == 1


def test_a_cached_run_and_help_import_nothing_heavy(cli, log):
    cli("run", "--edits", log, *TWO)
    heavy = {"prefect", "pandas", "duckdb", "matplotlib", "implicit", "requests"}
    for command, banned in {"run": heavy, "--help": heavy | {"numpy", "pydantic"}}.items():
        script = (
            f"import sys, flows.cli.app; flows.cli.app.main([{command!r}]); print(*sys.modules)"
        )
        loaded = subprocess.check_output(
            [sys.executable, "-c", script], text=True, env=environment()
        )
        assert not banned & set(loaded.splitlines()[-1].split())


def test_only_what_a_change_touches_is_recomputed(cli, log):
    cli("score", "--edits", log, *TWO)
    longer = cli("score", *sets(score__k=25))
    assert computed(longer) == ["rank recent", "rank bm25", "score"]
    assert longer["stages"][4]["reason"] == "k changed from 20 to 25"
    assert computed(cli("score", *sets(model__bm25__neighbours=5))) == [
        "fit bm25",
        "rank bm25",
        "score",
    ]
    assert computed(cli("score", "--models", "recent,bm25,bm25_filtered,interleaved")) == [
        "rank bm25",
        "score",
    ]


def test_a_changed_file_and_a_deleted_output_are_noticed(cli, log):
    first = cli("score", "--edits", log, *TWO)
    shutil.rmtree(cli.lake / "fit" / version(first, "fit", "bm25"))
    shutil.rmtree(cli.lake / "split" / version(first, "split"))
    assert computed(cli("score")) == ["split", "fit bm25"]
    pd.read_csv(log)[:-200].to_csv(log, index=False)
    assert cli("score")["scores"] == first["scores"]  # One stage keeps to the stored edits.
    assert cli("run")["scores"] != first["scores"]


def test_editing_one_recommender_refits_only_it(log, tmp_path):
    code = tmp_path / "code"
    for package in ("flows", "tasks", "pipeline_config", "data_lake", "wikirecs"):
        shutil.copytree(ROOT / package, code / package)

    def run(command, *edited):
        for file in edited:
            with (code / "wikirecs" / file).open("a") as source:
                source.write("\n# edited\n")
        options = ["--edits", log, "--models", "popularity,recent,frequent", "--lake", "lake"]
        return in_new_process(command, *options, cwd=tmp_path, PYTHONPATH=str(code))

    run("fit")
    edited = run(
        "fit", "recommenders/baselines/recent.py", "recommenders/__init__.py", "report/charts.py"
    )
    assert computed(edited) == ["fit recent", "rank recent"]
    assert edited["stages"][5]["reason"] == "code changed: wikirecs.recommenders.baselines.recent"


def test_one_stage_at_a_time(cli, log):
    assert computed(cli("crawl", "--edits", log, *TWO)) == ["import"]
    log.unlink()
    assert [computed(cli(stage))[0] for stage in ("clean", "split", "fit", "score", "report")] == [
        "clean", "split", "fit recent", "score", "report",
    ]  # fmt: skip
    for stage in ("clean", "split", "fit", "score", "report"):
        forced = [step for step in cli(stage, "--force")["stages"] if not step["cached"]]
        assert forced
        assert all(step["matched"] for step in forced)
    cli("clean")
    cli("export", "scores", "--to", "scores.csv")


def test_named_versions_as_inputs(cli, log):
    first = cli("score", "--edits", log, *TWO, "--name", "spring")
    other = cli("split", *sets(clean__min_visits=20))
    assert "belongs to another snapshot" in cli.error("split", "--name", "spring")
    starts = [("--snapshot", "spring"), ("--snapshot", version(first, "split")[:8])]
    starts += [("--input", version(first, stage)) for stage in ("import", "clean")]
    for start in starts:
        assert cli("score", *start, *TWO)["scores"] == first["scores"]
    assert cli("score", "--run", first["run"])["scores"] == first["scores"]
    assert version(other, "split") != version(first, "split")


def test_a_failed_run_and_the_demo_leave_the_latest_run(cli, log, monkeypatch):
    real = cli("score", "--edits", log, *TWO)
    cli.error("score", *sets(clean__min_visits=9999))
    monkeypatch.setattr(
        "flows.cli.demo.SETTINGS", Experiment(simulate=True, simulator={"edits": 5000})
    )
    demo = cli("demo")
    assert demo["simulated"]
    assert len({row["model"] for row in demo["scores"]}) == 10
    assert "Simulated data" in Path(demo["report"]).read_text(encoding="utf-8")
    assert cli("export", "scores", "--to", "scores.csv")["run"] == real["run"]


def test_a_config_file_s_paths_are_relative_to_it(cli, log, tmp_path):
    (tmp_path / "sub").mkdir()
    config = (
        'models = ["wide", "mix"]\n[source]\nedits = ["../log.csv"]\n[model.wide]\nclass = "bm25"\n'
    )
    config += (
        'neighbours = 7\n[model.mix]\nclass = "interleaved"\nof = ["wide_filtered", "frequent"]\n'
    )
    (tmp_path / "sub" / "run.toml").write_text(config, encoding="utf-8-sig")
    run = cli("score", "sub/run.toml")
    plain = cli("score", "--edits", log, "--models", "bm25", *sets(model__bm25__neighbours=7))
    assert score(run, "wide")["value"] == score(plain, "bm25")["value"]
    assert score(run, "mix", "discovery")["value"] > score(run, "wide", "discovery")["value"]


def test_the_study_preset_on_a_file(cli, log):
    run = cli("split", "study", "--edits", log)
    assert next(step["removed"] for step in run["funnel"] if step["rule"] == "top_page") > 0
    assert run["settings"]["split"] == {"protocol": "last"}


def test_looks_at_test_are_counted_per_model_version(cli, log):
    def looks(*options):
        page = Path(cli("run", "--edits", log, *options)["report"]).read_text(encoding="utf-8")
        return int(page.partition("test period so far: <b>")[2].partition("<")[0])

    assert looks(*TWO) == 0
    assert looks(*TWO, "--test") == 2
    assert looks(*TWO, "--test", *sets(model__bm25__neighbours=5, clean__min_visits=6)) == 3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--edits log.csv --set clean.min_vists=3", "Did you mean min_visits?"),
        ("--edits log.csv --set split.protocol=lst", "split.protocol = 'lst'"),
        ("--edits log.csv --set score.k=0", "score.k = 0"),
        ("--edits log.csv --set score.k", "NAME=VALUE"),
        ("--edits log.csv --set model.bm52.k1=1", "Did you mean bm25?"),
        ("--edits log.csv --set model.bm25.k2=1", "no setting model.bm25.k2"),
        ("--edits log.csv --models recnt", "Did you mean recent?"),
        ("--edits log.csv --models mine.py:Mine", "no Python file"),
        ("--edits log.csv --modles recent", "--modles"),
        ("--edits absent.csv", "absent.csv"),
        ("--wiki 127.0.0.1:1", "--contact"),
        ("--wiki http://127.0.0.1:1/api.php --contact me@example.org", "127.0.0.1:1"),
        ("--snapshot absent", "No snapshots match"),
        ("stdy", "Did you mean study?"),
        ("log.csv", "--edits"),
        ("", "No source is named"),
    ],
)
def test_bad_input_gives_one_message_and_stores_nothing(cli, log, arguments, message):
    assert message in cli.error("run", *arguments.split())
    assert not list(cli.lake.glob("*/*/manifest.json"))


def test_a_log_that_cleaning_leaves_empty(cli):
    frame_of(A="ab").to_csv("short.csv", index=False)
    assert "clean.min_visits" in cli.error("run", "--edits", "short.csv")
    assert [path.parts[-3] for path in cli.lake.glob("*/*/manifest.json")] == ["import"]


def test_a_cached_stage_remembers_what_was_typed(cli, log):
    cli("score", "--edits", log, "--models", "recent", "--test")
    cli("crawl", "--edits", log, "--models", "frequent")
    assert {(row["model"], row["split"]) for row in cli("score")["scores"]} == {("frequent", "dev")}


def test_a_stored_start_refuses_settings_that_it_cannot_follow(cli, log):
    made = cli("split", "--edits", log, "--name", "spring", *sets(split__protocol="last"))
    cli("split", "--snapshot", "spring", *sets(split__protocol="last"))
    assert "split.protocol = 'last'" in cli.error("score", *sets(split__protocol="time"))
    stricter = sets(clean__min_visits=20)
    for start in (["--snapshot", "spring"], ["--input", version(made, "clean")]):
        assert "clean.min_visits = 5" in cli.error("split", *start, *stricter)
        assert "one place" in cli.error("split", *start, "--edits", log)


def test_a_folder_may_hold_the_lake_and_is_never_written_to(cli, log, tmp_path):
    (tmp_path / "tomorrow.csv").touch()
    first = cli("score", "--edits", ".", "--models", "recent")
    assert cli("score", "--edits", ".", "--models", "recent")["scores"] == first["scores"]
    for name in (log, "new.csv"):
        assert "which this run reads" in cli.error("export", "scores", "--to", name)


def test_a_lost_run_record_does_not_block_the_lake(cli, log):
    (cli.lake / "runs" / f"{cli('split', '--edits', log)['run']}.json").unlink()
    assert "No source is named" in cli.error("split")
    assert computed(cli("split", "--edits", log)) == []
