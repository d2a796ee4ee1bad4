import io

from data_lake.lake import Lake
from tests.commands import sets, version

ONE = ["--models", "recent"]


def stored(cli):
    return {(o["stage"], o["version"]) for o in cli("lake", "list")["outputs"]}


def test_show_traces_lineage_back_to_the_edits(cli, log):
    run = cli("score", "--edits", log, *ONE, "--name", "spring")
    lineage = [
        (step["depth"], step["key"].partition("/")[0]) for step in cli("lake", "show")["lineage"]
    ]
    assert lineage == [
        (0, "score"),
        (1, "split"),
        (2, "clean"),
        (3, "import"),
        (1, "rank"),
        (2, "fit"),
    ]
    assert f"import/{version(run, 'import')} log.csv" in cli.text("lake", "show", "spring")
    assert "spring" in cli.text("lake", "list")


def test_gc_asks_and_removes_only_what_can_be_rebuilt(cli, log, monkeypatch):
    named = cli("score", "--edits", log, *ONE, "--name", "spring")
    old, busy, latest = (cli("score", *sets(clean__min_visits=n)) for n in (10, 20, 30))
    before = stored(cli)
    for answer in ("", "n\n"):
        monkeypatch.setattr("sys.stdin", io.StringIO(answer))
        assert version(old, "split") in cli.text("lake", "gc")
        assert stored(cli) == before
    with Lake.open(cli.lake).live("busy") as lake:
        lake.get(f"split/{version(busy, 'split')}")
        monkeypatch.setattr("sys.stdin", io.StringIO("y\n"))
        cli("lake", "gc")
    kept = {(s["stage"], s["version"]) for s in latest["stages"]}
    kept |= {("split", version(run, "split")) for run in (named, busy)}
    kept |= {("score", version(run, "score")) for run in (named, old, busy)}
    assert stored(cli) == kept
    rebuilt = cli("score", "--run", old["run"])
    assert [s["version"] for s in rebuilt["stages"]] == [s["version"] for s in old["stages"]]


def test_gc_keeps_a_snapshot_that_today_s_code_could_not_rebuild(cli, log, monkeypatch):
    old = cli("fit", "--edits", log, *ONE)
    cli("split", *sets(clean__min_visits=20))
    monkeypatch.setattr(
        "flows.cli.lake.gc.is_current", lambda code: "wikirecs.cleaning.clean" not in code
    )
    assert cli("lake", "gc", "--yes")["removed"] == []
    removed = {key.partition("/")[0] for key in cli("lake", "gc", "--yes", "--stale")["removed"]}
    assert removed == {"clean", "fit", "rank"}
    assert cli("score", "--snapshot", version(old, "split"), *ONE)["scores"]
