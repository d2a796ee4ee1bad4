import os

import pytest

from wikirecs.errors import InputError
from wikirecs.sources.listing import list_files


def write(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(name)


def listed(folder, *more):
    return [str(path.relative_to(folder)) for path in list_files([folder, *more])]


@pytest.mark.parametrize(
    "name",
    [
        *("license-sales.csv", "license-sales.txt", "LICENSE-SALES.CSV", "license.csv"),
        *("readme-clicks.csv.gz", "licence-sales/a.csv", "notice-views.txt"),
        *("_march.csv", "_2024/a.csv", "_success_events.csv", "checksum-events.csv"),
    ],
)
def test_data_is_read_whatever_its_name_starts_with(tmp_path, caplog, name):
    write(tmp_path, name)
    assert (listed(tmp_path), caplog.text) == ([name], "")


@pytest.mark.parametrize(
    "name",
    [
        *("SHA256SUMS", "SHA256SUMS.asc", "md5sums.txt", "aawiki-20260101-sha1sums.txt", "a.md5"),
        *("_SUCCESS", "_metadata", "_common_metadata", "_temporary/0/a.csv", "_committed_12"),
        *("README", "readme.txt", "README_first.txt", "LICENSE", "LICENSE-MIT", "notes.md"),
        *("~$a.csv", "Thumbs.db", "dumpstatus.json", ".old.csv", "b.csv.part", "lake/lake-format"),
    ],
)
def test_what_is_not_data_is_left_out_and_named(tmp_path, caplog, name):
    write(tmp_path, "a.csv", name)
    assert listed(tmp_path) == ["a.csv"]
    assert caplog.messages[0].endswith(f"): {name.partition('/')[0]}")


def test_empty_files_and_pipes_are_named(tmp_path, caplog):
    write(tmp_path, "a.csv")
    (tmp_path / "b.csv").touch()
    os.mkfifo(tmp_path / "c.csv")
    assert listed(tmp_path) == ["a.csv"]
    assert "(empty): b.csv" in caplog.text and "(pipes or devices): c.csv" in caplog.text


def test_links_are_followed_and_each_file_is_read_once_in_its_own_place(tmp_path, caplog):
    write(tmp_path, "logs/feb/a.csv", "logs/mar/a.csv", "disk/jan/a.csv", "beside.csv")
    logs = tmp_path / "logs"
    links = {"jan": "../disk/jan", "current": "mar", "b.csv": "mar/a.csv", "up": "..", "me": "me"}
    for name, target in links.items():
        (logs / name).symlink_to(target)
    (tmp_path / "disk/jan/back").symlink_to(logs)
    assert listed(logs, logs / "feb") == ["feb/a.csv", "jan/a.csv", "mar/a.csv"]
    assert "(link loops): jan/back, me, up" in caplog.text
    assert "(already read under another name): b.csv, current" in caplog.text


def test_a_dangling_link_is_refused_unless_it_is_not_data(tmp_path):
    write(tmp_path, "a.csv")
    (tmp_path / "README").symlink_to("gone")
    assert listed(tmp_path) == ["a.csv"]
    (tmp_path / "april").symlink_to("unmounted/april")
    with pytest.raises(InputError, match="april: It links to unmounted/april"):
        listed(tmp_path)
