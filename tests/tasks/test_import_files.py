import subprocess
import sys
from dataclasses import replace

import pytest

from data_lake.lake import Lake
from tasks.import_files import import_files
from tests.support import ROOT
from tests.wikirecs.sources.test_dumps import ROW
from wikirecs.errors import InputError
from wikirecs.io.parquet import read_table
from wikirecs.sources import importing
from wikirecs.sources.settings import SourceSettings

HEADER = "user,title,timestamp\n"


@pytest.fixture
def lake(tmp_path):
    return Lake.open(tmp_path / "lake")


@pytest.fixture
def logs(tmp_path):
    (tmp_path / "logs").mkdir()
    return tmp_path / "logs"


def run(lake, *paths, force=False, **settings):
    lake = replace(lake, forced=frozenset(["import"] * force))
    return import_files(lake, SourceSettings(edits=list(map(str, paths)), **settings))


def cached(source):
    return {step.output.manifest.label: step.cached for step in source.steps}


def test_only_new_and_changed_files_are_imported(lake, logs):
    for name in ["b", "a", ".DS_Store", "README.txt"]:
        (logs / name).write_text(f"{HEADER}{name},A,1\n")
    assert list(cached(run(lake, logs)).items()) == [("a", False), ("b", False)]
    (logs / "b").write_text(f"{HEADER}b,B,1\n")
    (logs / "c").write_text(f"{HEADER}c,A,1\n")
    assert cached(run(lake, logs)) == {"a": True, "b": False, "c": False}
    moved = logs.rename(logs.with_name("moved"))
    assert all(cached(run(lake, moved)).values())
    assert not any(cached(run(lake, moved, dates="milliseconds")).values())
    assert [step.matched for step in run(lake, moved, force=True).steps] == [True] * 3


def test_a_copy_of_a_file_counts_once(lake, logs, caplog):
    for name in "ab":
        (logs / name).write_text(f"{HEADER}a,A,1\n")
    assert len(run(lake, logs).log.files) == 1
    assert "is a copy of" in caplog.text


def test_a_file_that_changes_while_it_is_read_leaves_nothing(lake, logs, monkeypatch):
    (logs / "a").write_text(f"{HEADER}a,A,1\n")
    real = importing.import_file

    def changing(path, *rest):
        path.write_text(f"{HEADER}a,B,1\n")
        return real(path, *rest)

    monkeypatch.setattr(importing, "import_file", changing)
    with pytest.raises(InputError, match="changed while it was read"):
        run(lake, logs)
    assert lake.folders() == []


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({}, "holds no files"),
        ({"a": f"{HEADER}a,A,1", "b": "userid,title,time\n1,A,1"}, "editors by id"),
        ({"a": f"{HEADER}a,A,1", "b": "user,pageid,time\na,1,1"}, "pages by id"),
        ({"a": ROW, "b": ROW.replace("enwiki", "dewiki")}, "one wiki at a time"),
        ({"2026-08.enwiki.2020.tsv": ROW, "2026-09.enwiki.2021.tsv": ROW}, "one snapshot"),
    ],
)
def test_files_that_do_not_belong_together_are_refused(lake, logs, files, message):
    for name, content in files.items():
        (logs / name).write_text(content)
    with pytest.raises(InputError, match=message):
        run(lake, logs)


def test_a_missing_file_is_named(lake, logs):
    with pytest.raises(InputError, match=r"gone\.csv does not exist"):
        run(lake, logs / "gone.csv")


def test_a_cached_import_loads_no_heavy_library(lake, logs):
    (logs / "a").write_text(f"{HEADER}a,A,1\n")
    run(lake, logs)
    script = (
        "import sys; from tasks.import_files import Lake, SourceSettings, import_files;"
        "import_files(Lake.open(sys.argv[1]), SourceSettings(edits=sys.argv[2:]));"
        "print({'duckdb', 'pandas', 'requests'} & {*sys.modules})"
    )
    command = [sys.executable, "-c", script, lake.root, logs]
    assert subprocess.check_output(command, cwd=ROOT, text=True) == "set()\n"


def small_files(folder, count):
    folder.mkdir(exist_ok=True)
    for number in range(count):
        rows = "".join(f"{n % 7},é{number},{1_600_000_000 + 9 * number + n}\n" for n in range(3))
        (folder / f"{number:04}.csv").write_text("user,item,time\n" + rows, encoding="utf-8")
    return SourceSettings(edits=[str(folder)])


def test_many_small_files_are_bundled_and_a_new_one_costs_only_its_own_bundle(tmp_path):
    lake = Lake.open(tmp_path / "lake")
    source = import_files(lake, small_files(tmp_path / "days", 300))
    pages = [p for file in source.log.files for p in read_table(file)["page_id"].to_pylist()]
    assert pages == [f"é{number}" for number in range(300) for _ in range(3)]
    assert len(source.parts) < 100
    later = import_files(lake, small_files(tmp_path / "days", 301))
    assert sum(not step.cached for step in later.steps) == 1

    with (tmp_path / "days" / "0005.csv").open("a") as file:
        file.write("1,a,soon\n")
    with pytest.raises(InputError, match=r"0005\.csv: Line 5"):
        import_files(lake, SourceSettings(edits=[str(tmp_path / "days")]))
