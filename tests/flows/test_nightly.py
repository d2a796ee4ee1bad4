"""Nights on a folder of files. `test_crawl_nights` has those on a wiki."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from data_lake.lake import Lake
from tests.commands import computed, sets, version
from wikirecs.evaluation.monitoring import NightlySettings, NightStats, alarms

ONE = ["--edits", "days", "--models", "frequent"]


def add_day(day, edits=1500):
    """Simulated: each of 150 editors keeps to a few pages."""
    random = np.random.default_rng(day)
    editor = random.integers(150, size=edits)
    seconds = np.sort(random.integers(86400, size=edits))
    Path("days").mkdir(exist_ok=True)
    pd.DataFrame({
        "user": [f"Editor {number}" for number in editor],
        "title": [f"Page {number}" for number in editor * 5 + random.integers(30, size=edits)],
        "timestamp": pd.Timestamp("2020-01-01") + pd.to_timedelta(day * 86400 + seconds, "s"),
    }).to_csv(f"days/{day:03}.csv", index=False)  # fmt: skip


def sizes(cli):
    return (
        pd.DataFrame(cli("lake", "list")["outputs"]).groupby("stage")["bytes"].agg(["sum", "size"])
    )


def test_nights_pick_up_new_files_and_keep_a_history(cli):
    nights = []
    for day in range(8):
        add_day(day)
        if day >= 4:
            nights.append(cli("nightly", *ONE, *sets(nightly__keep=2)))
        if day == 4:
            cli("split", "--name", "first")
    assert computed(nights[-1]).count("import") == 1
    assert {(row["model"], row["split"]) for row in nights[-1]["scores"]} == {
        ("frequent", "test"),
        ("recent", "test"),
    }
    assert sizes(cli)["size"][["import", "score", "split", "report"]].tolist() == [8, 4, 3, 2]
    assert "Over the nights" in Path(nights[-1]["report"]).read_text(encoding="utf-8")
    assert version(cli("split", "--run", nights[1]["run"]), "split") == version(nights[1], "split")


def test_broken_data_fails_the_night_and_keeps_the_latest_run(cli):
    for day in range(6):
        add_day(day)
    good = cli("nightly", *ONE)
    assert "no new edits" in cli("nightly", *ONE, status=1)["failure"]
    add_day(6, edits=60)
    assert "volume collapsed" in cli("nightly", *ONE, status=1)["failure"]
    assert cli("export", "scores", "--to", "scores.csv")["run"] == good["run"]
    add_day(7)
    assert not cli("nightly", *ONE)["failure"]


@pytest.mark.parametrize(
    ("spoil", "status", "message"),
    [
        (lambda lines: lines[:40], 1, "volume collapsed"),
        (
            lambda lines: [*lines, lines[-1].replace("Page", "Other").replace("2020", "2220")],
            1,
            "in the future",
        ),
        (lambda lines: [*lines, "Editor 1,Page 1,2020-01-0"], 2, "Line 1502"),
    ],
)
def test_an_operator_finds_a_failed_night_and_mends_it(cli, spoil, status, message):
    for day in range(6):
        add_day(day)
    good, file = cli("nightly", *ONE), Path("days/006.csv")
    add_day(6)
    file.write_text("\n".join(spoil(file.read_text().splitlines())))
    assert cli.call("nightly", *ONE)[0] == status
    failed = cli("lake", "list")["runs"][-1]
    assert message in failed["error"]
    if status == 1:
        report = cli("report", "--run", failed["run"][-4:])["report"]
        assert message in Path(report).read_text(encoding="utf-8")
        assert cli("lake", "show", failed["run"][-4:])["stage"] == "report"
    assert cli("export", "scores", "--to", "scores.csv")["run"] == good["run"]
    add_day(6)
    assert not cli("nightly", *ONE)["failure"]


@pytest.mark.parametrize(
    ("day", "message"), [("2019-10-03", "no new"), ("2020-01-06", "collapsed")]
)
def test_a_late_row_does_not_hide_a_stalled_feed(cli, day, message):
    for number in range(6):
        add_day(number)
    cli("nightly", *ONE)
    Path("days/late.csv").write_text(f"user,title,timestamp\nEditor 1,Late,{day} 09:00:00\n")
    assert message in cli("nightly", *ONE, status=1)["failure"]


def test_each_series_keeps_its_own_nights(cli):
    for day in range(5):
        add_day(day)
    other = cli("nightly", *ONE, *sets(score__k=5))
    for day in (5, 6):
        add_day(day)
        cli("nightly", *ONE, *sets(nightly__keep=2))
    assert Path(other["report"]).exists()


def test_a_model_that_falls_fails_the_night(cli):
    for day in range(6):
        add_day(day)
    options = ["--edits", "days", "--models", "watched"]
    cli("nightly", *options, *sets(model__watched__class="frequent"))
    add_day(6)
    assert (
        "watched fell"
        in cli("nightly", *options, *sets(model__watched__class="popularity"), status=1)["failure"]
    )


def test_noise_alone_rarely_raises_an_alarm():
    random, nights, raised = np.random.default_rng(0), [], 0
    for night in range(600):
        # The days differ by twice their sampling error, and the model is always behind.
        lead = {"value": random.normal(-0.1, 0.02), "error": 0.01}
        nights.append(
            {
                "end": night,
                "newest": night,
                "edits": night,
                "visits": [99] * 9,
                "leads": {"model": lead},
            }
        )
        *earlier, tonight = (NightStats(**night) for night in nights)
        raised += any(alarms(tonight, earlier, NightlySettings(), crawled=False))
    assert raised <= 3


def test_two_nights_never_overlap(cli):
    add_day(0)
    with Lake.open(cli.lake).lock("nightly"):
        assert "still using this lake" in cli.error("nightly", *ONE)


@pytest.mark.system
def test_thirty_nights_grow_the_lake_by_little_more_than_the_new_edits(cli, record_property):
    def disk():
        return sum(path.stat().st_size for path in cli.lake.rglob("*") if path.is_file())

    for day in range(35):
        add_day(day, edits=12_000)
        if day >= 2:
            cli("nightly", *ONE, *sets(nightly__keep=2, split__max_queries=2000))
        if day == 4:
            before = disk()
    new = sum(Path(f"days/{day:03}.csv").stat().st_size for day in range(5, 35))
    record_property("growth", (disk() - before) / new)
    assert disk() - before < 1.25 * new
    assert sizes(cli)["size"][["import", "split"]].tolist() == [35, 2]
