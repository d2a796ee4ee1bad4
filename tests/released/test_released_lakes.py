"""What users stored with each release opens whole, and carries on."""

import shutil
from datetime import timedelta
from pathlib import Path

import pandas as pd
import pytest

from data_lake.lake import Lake
from tasks.crawl import crawl
from tests.commands import computed
from tests.released import example
from tests.wiki.checks import assert_equals_database, stored_rows

ARCHIVES = sorted(Path(__file__).parent.glob("format-*.tar.xz"))


@pytest.fixture(params=ARCHIVES, ids=lambda path: path.name.partition(".")[0])
def runs(request, tmp_path):
    """The id and the scores of each run that the release made."""
    return example.unpack(request.param, tmp_path)


def values(run):
    return {(s["model"], s["subset"], s["metric"]): s["value"] for s in run["scores"]}


def test_it_opens_and_verifies(cli, runs):
    listed = cli("lake", "list")
    assert [run["run"] for run in listed["runs"]] == [run["run"] for run in runs.values()]
    assert set(listed["names"]) == {"spring", "ratings"}
    assert cli("lake", "verify") == {"checked": len(listed["outputs"]), "damaged": []}
    assert cli("lake", "show", "spring")["lineage"][-1]["key"].startswith("import/")


@pytest.mark.parametrize("what", example.EXPORTS)
def test_its_exports_are_the_same(cli, runs, what):
    cli("export", what, "--run", runs["files"]["run"], "--to", "again.csv")
    again = pd.read_csv("again.csv")
    if what == "lists":  # Its lists were stored without scores.
        assert again.pop("score").isna().all()
    pd.testing.assert_frame_equal(again, pd.read_csv(f"exports/{what}.csv"))


def test_its_snapshot_gives_the_same_scores(cli, runs):
    for stage in ("fit", "rank", "score"):
        shutil.rmtree(cli.lake / stage)
    run = cli("run", "--snapshot", "spring", "--models", example.MODELS)
    assert "rank Habit" in computed(run)
    assert values(run) == pytest.approx(values(runs["files"]), abs=1e-12)
    assert values(cli("score", "--lists", "mine.csv")) == pytest.approx(values(runs["lists"]))


def test_its_snapshot_of_ratings_gives_the_same_errors(cli, runs):
    found = values(cli("run", "--snapshot", "ratings", "--models", "item_mean"))
    for metric in ("mse", "mae", "ndcg"):
        key = "item_mean", "all", metric
        assert found[key] == pytest.approx(values(runs["ratings"])[key], abs=1e-12)


def test_its_runs_can_be_used(cli, runs):
    files = ["--run", runs["files"]["run"]]
    assert len(cli("compare", *files)["comparisons"]) == 9
    assert len(cli("recommend", "Editor 1", "--models", "Habit", "--k", "3", *files)["lists"]) == 3
    for name in ("files", "lists", "second night"):
        assert values(cli("report", "--run", runs[name]["run"])) == pytest.approx(
            values(runs[name])
        )


def test_its_nights_carry_on(cli, runs):
    assert "no new edits" in cli("nightly", status=1)["failure"]
    Path("later/7.csv").rename("days/7.csv")
    night = cli("nightly")
    assert not night["failure"]
    report = Path(night["report"]).read_text(encoding="utf-8").partition("Over the nights")[2]
    assert all(f">{end}<" in report for end in ("04-27", "04-28", "04-29"))


def test_its_crawl_needs_no_wiki_and_survives_gc(cli, runs):
    cli("lake", "gc", "--yes", "--stale")
    run = cli("run", *example.WIKI, "--models", "recent")
    assert "crawl" not in computed(run)
    assert values(run) == pytest.approx(values(runs["crawl"]))


@pytest.mark.system
def test_its_crawl_carries_on(cli, runs):
    lake, now = Lake.open(cli.lake), example.END + timedelta(days=2, hours=1)
    before = lake.outputs("fetch")
    with example.wiki_of("wiki.csv") as wiki:
        wiki.show_until(now)
        source = crawl(lake, example.CRAWL, 10_000, refresh=True, now=now)
        assert_equals_database(wiki, source)
    assert len(stored_rows(part for part in source.parts if part not in before)) == 2 * 15
