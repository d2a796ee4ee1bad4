"""The files that a list of files and folders stands for."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from wikirecs.errors import InputError

# What sits beside data without being data: hidden files, Spark's markers, Excel's locks, notes,
# and unfinished downloads.
_NOT_DATA = re.compile(r"[._]|~\$|(readme|licen[cs]e)\b|.*\.(part|md)$", re.IGNORECASE)
_DUMP = re.compile(r"(\d{4}-\d\d)\.\w+\.[\w-]+\.tsv")


def list_files(names: Iterable[str | Path]) -> list[Path]:
    """In the order given, and within a folder and its subfolders by name."""
    files = [file for name in names for file in _files_at(Path(name).expanduser())]
    snapshots = {dump[1] for file in files if (dump := _DUMP.match(file.name))}
    if len(snapshots) > 1:
        raise InputError(
            f"The dumps are from the snapshots {' and '.join(sorted(snapshots))}, which disagree "
            "about the past. Keep the files of one snapshot."
        )
    return files


def _data_in(folder: Path) -> Iterator[Path]:
    """A file of no bytes, such as one that is about to be written, has no row to lose."""
    for path in folder.iterdir():
        if _NOT_DATA.match(path.name) or (path / "lake-format").exists():
            continue
        if path.is_file() and path.stat().st_size:
            yield path
        elif path.is_dir() and not path.is_symlink():
            yield from _data_in(path)


def _files_at(path: Path) -> list[Path]:
    if path.is_file():
        return [path]
    if not path.is_dir():
        problem = "is a pipe or a device. Save it as a file" if path.exists() else "does not exist"
        raise InputError(f"{path} {problem}. Check --edits or source.edits.")
    files = sorted(_data_in(path))
    if not files:
        raise InputError(f"The folder {path} holds no files. Check --edits or source.edits.")
    return files
