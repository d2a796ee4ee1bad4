"""Every remedy works as it is printed, and one bad output can be removed."""

import io
import shlex
import shutil
from pathlib import Path

import pandas as pd
import pytest

from data_lake.lake import Lake
from tests.commands import Commands, computed, sets, version
from tests.wiki.fixtures import shared_wiki  # noqa: F401
from tests.wiki.server import CONTACT

ONE = ["--models", "recent"]


@pytest.fixture
def cli(tmp_path, capsys, monkeypatch):
    """On a lake that is not the default, and whose path needs quoting."""
    monkeypatch.chdir(tmp_path)
    return Commands(tmp_path / "my lake", capsys)


def paste(cli, message, status=0):
    words = shlex.split(message.rpartition(": wikirecs ")[2])
    assert "--lake" in words
    return cli.text(*words, status=status)


def key_of(run, stage):
    return next(f"{stage}/{step['version']}" for step in run["stages"] if step["stage"] == stage)


def damage(cli, key, file="manifest.json"):
    (cli.lake / key / file).write_text("damaged")
    (found,) = cli("lake", "verify", status=1)["damaged"]
    assert (found["key"], found["files"]) == (key, [file])
    return found["remedy"]


def test_each_stage_s_remedy_restores_the_same_output(cli, log):
    cli("crawl", *sets(simulate="true", simulator__edits=5000))
    cli("nightly", "--edits", log, *ONE)
    cli("tune", "--models", "bm25", *sets(tune__trials=1))
    cli("audit", "--edits", log, *ONE, "--name", "spring")
    cli("export", "histories", "--to", "histories.csv")
    pd.read_csv("histories.csv")[:1].assign(rank=1).to_csv("lists.csv")
    cli("score", "--lists", "lists.csv")
    cli("score", "--snapshot", "spring", *ONE)
    latest, lake = (cli.lake / "latest").read_text(), Lake.open(cli.lake)
    outputs = lake.outputs()
    stages = "simulate import clean split fit rank lists score watch audit trial report"
    assert {output.manifest.stage for output in outputs} == set(stages.split())
    for output in outputs:
        assert paste(cli, damage(cli, output.key)) == f"Rebuilt {output.key}.\n"
        assert lake.get(output.key).content == output.content
    assert (cli("lake", "verify")["damaged"], (cli.lake / "latest").read_text()) == ([], latest)


@pytest.mark.system
@pytest.mark.parametrize("stage", ["changes", "fetch", "crawl"])
def test_the_remedy_for_crawled_edits(cli, shared_wiki, stage):  # noqa: F811
    small = sets(crawl__days=40, crawl__sample_edits=300, crawl__requests_per_minute=600_000)
    before = cli("clean", "--wiki", shared_wiki.url, "--contact", CONTACT, *small)
    paste(cli, damage(cli, Lake.open(cli.lake).outputs(stage)[0].key))
    assert cli("lake", "verify")["damaged"] == []
    assert cli("clean")["funnel"] == before["funnel"]


def test_several_at_once_and_whole_folders(cli, log):
    run = cli("score", "--edits", log, *ONE, "--name", "spring")
    remedy = damage(cli, key_of(run, "split"), "train.parquet")
    assert remedy in cli.error("score", "--snapshot", "spring")
    for stage in ("import", "clean", "rank"):
        shutil.rmtree(cli.lake / key_of(run, stage))
    for found in cli("lake", "verify", status=1)["damaged"][::-1]:
        paste(cli, found["remedy"])
    assert (cli("lake", "verify")["damaged"], computed(cli("score"))) == ([], [])


def test_what_older_code_made_is_set_aside_with_a_next_step(cli, log, monkeypatch):
    run = cli("score", "--edits", log, *ONE, "--name", "spring")
    monkeypatch.setattr("tasks.score.code_of", lambda *_: {"newer": "code"})
    monkeypatch.setattr("tasks.split.code_of", lambda *_: {"newer": "code"})
    paste(cli, paste(cli, damage(cli, key_of(run, "score"))))
    cli("export", "scores", "--to", "scores.csv")
    paste(cli, paste(cli, damage(cli, key_of(run, "split")), status=1))
    assert cli("lake", "verify")["damaged"] == []


def test_edits_whose_file_has_gone(cli, log):
    remedy = damage(cli, key_of(cli("split", "--edits", log), "import"))
    log.rename("moved.csv")
    assert "log.csv" in paste(cli, remedy, status=1)
    Path("moved.csv").rename(log)
    assert "Rebuilt" in paste(cli, remedy)


def test_removing_bad_lists_names_what_was_built_from_them(cli, log):
    run = cli("run", "--edits", log, "--models", "recent,frequent")
    lists = version(run, "rank", "recent")
    said = cli.text("lake", "remove", lists[:8])
    assert key_of(run, "score") in said
    assert cli("lake", "verify")["damaged"] == []
    assert paste(cli, said).count("Removed") == 2
    assert computed(cli("run")) == ["rank recent", "score", "report"]
    shutil.rmtree(cli.lake / "rank" / lists)
    cli("lake", "verify", status=1)


def test_removing_takes_care_of_what_can_t_be_rebuilt(cli, log, monkeypatch):
    run = cli("fit", "--edits", log, *ONE, "--name", "spring")
    edits = version(run, "import")
    monkeypatch.setattr("sys.stdin", io.StringIO())
    assert "--yes" in cli.call("lake", "remove", edits)[2]
    assert "named spring" in cli.error("lake", "remove", edits, "--downstream", "--yes")
    paste(cli, cli.error("lake", "remove", "spring", "--yes"))
    with Lake.open(cli.lake).live("busy") as lake:
        lake.get(key_of(run, "rank"))
        assert "live run" in cli.error("lake", "remove", edits, "--downstream", "--yes")
    assert len(cli("lake", "list")["outputs"]) == 5
    removed = cli("lake", "remove", edits, "--yes")
    assert len(removed["downstream"]) == 4
    assert Path(removed["moved_to"][f"import/{edits}"], "edits.parquet").is_file()
    assert "No outputs match" in cli.error("lake", "remove", "../..")
