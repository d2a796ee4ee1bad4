import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import count

import pytest

from data_lake.errors import LakeError
from data_lake.lake import Lake
from data_lake.outputs import Recipe


@pytest.fixture
def lake(tmp_path):
    return Lake.open(tmp_path / "lake")


def writing(text):
    def make(folder):
        (folder / "data").write_text(text)

    return make


def test_a_version_follows_the_content_of_its_inputs(lake):
    first, twin, other = (
        lake.build(Recipe("a", {"n": n}), writing(t)).output for n, t in enumerate("xxy")
    )
    versions = [Recipe("b", {}, {"in": output}).version for output in (first, twin, other)]
    assert versions[0] == versions[1] != versions[2]


def test_the_reason_names_what_changed(lake):
    source = lake.build(Recipe("a", {}), writing("x")).output
    lake.build(Recipe("b", {"clean": {"n": 1}}, {}, {"module": "old"}), writing("x"))
    built = lake.build(
        Recipe("b", {"clean": {"n": 2}}, {"edits": source}, {"module": "new"}), writing("x")
    )
    assert built.reason == "clean.n changed from 1 to 2; input changed: edits; code changed: module"


def test_forcing_compares_and_never_overwrites(lake):
    stored = lake.build(Recipe("a", {}), writing("x")).output
    forced = replace(lake, forced=frozenset("a"))
    assert [forced.build(Recipe("a", {}), writing(t)).matched for t in "xy"] == [
        True,
        False,
    ]
    assert (stored.path / "data").read_text() == "x"


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: (path / "data").write_text("y"),
        lambda path: (path / "data").unlink(),
        lambda path: (path / "manifest.json").write_text("{"),
        lambda path: (path / "manifest.json").write_text("[]"),
        lambda path: (path / "manifest.json").write_text(
            json.dumps(json.loads((path / "manifest.json").read_text()) | {"facts": {"rows": 1}})
        ),
    ],
)
def test_a_damaged_output_is_moved_aside_and_rebuilt(lake, damage):
    damage(lake.build(Recipe("a", {}), writing("x")).output.path)
    rebuilt = lake.build(Recipe("a", {}), writing("x"))
    assert (rebuilt.cached, rebuilt.reason) == (False, "the stored output was damaged")
    assert (rebuilt.output.path / "data").read_text() == "x"
    assert len(list(lake.root.glob(".damaged/*"))) == 1


def test_a_failed_build_leaves_nothing(lake):
    def make(folder):
        writing("half")(folder)
        raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        lake.build(Recipe("a", {}), make)
    assert [path.name for path in lake.root.rglob("*") if path.is_file()] == ["lake-format"]


def test_racers_build_once(lake):
    calls = count()
    with ThreadPoolExecutor(8) as pool:
        built = list(
            pool.map(
                lambda n: lake.build(Recipe("a", {"n": n % 5}), lambda _: {"call": next(calls)}),
                range(80),
            )
        )
    assert sum(not step.cached for step in built) == next(calls) == 5


def test_what_a_live_run_touched_cannot_be_removed(lake):
    key = lake.build(Recipe("a", {}), writing("x")).output.key
    with lake.live("run") as used:
        used.get(key)
        assert not lake.remove(key)
    assert lake.remove(key)
    assert lake.get(key) is None


def test_a_newer_format_and_someone_else_s_folder_are_refused(lake, tmp_path):
    (lake.root / "lake-format").write_text("2")
    with pytest.raises(LakeError, match=r"has format 2.*Upgrade"):
        Lake.open(lake.root)
    with pytest.raises(LakeError, match="holds other files"):
        Lake.open(tmp_path)
