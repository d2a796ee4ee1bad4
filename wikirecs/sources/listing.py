"""Expanding a list of files and folders into the data files to import."""

import errno
import logging
import re
from collections import defaultdict, deque
from collections.abc import Iterable
from pathlib import Path

from wikirecs.errors import InputError
from wikirecs.io.compression import wrap_read_errors

log = logging.getLogger("wikirecs.import")

_CHECKSUMS = "checksums"
_DATA_SUFFIX = r".*\.(csv|tsv|jsonl?|ndjson|parquet|feather|xml|dat|inter|gz|bz2|xz|zst|lz4|zip)$"
# The whole names of what sits beside data without being data, by the reason that the user is given.
_NOT_DATA = {
    _CHECKSUMS: r"(.*[-_.])?(md5|sha\d*|b2|check)sums?(\.(txt|json|asc|sig|gpg))?"
    r"|.*\.(md5|sha\d*|crc|sig)",
    "hidden": r"\..*",
    "a program's own files": r"_(success|failure|(common_|spark_)?metadata|temporary|delta_log)"
    r"|_(started|committed)_.*|_logs|__macosx|__pycache__|~\$.*|thumbs\.db|desktop\.ini"
    r"|dumpstatus\.json|dumpruninfo\.(json|txt)",
    "documentation": r"readme(\..*)?|.*\.(md|rst|pdf|html?|cff)"
    r"|(licen[cs]e|copying|notice)(\.(txt|rtf|docx?))?"
    rf"|(?!{_DATA_SUFFIX})(_?readme|(?-i:LICEN[CS]E))([-_. ].*)?",
    "unfinished downloads": r".*\.(part|crdownload)",
}
_DUMP = re.compile(r"(\d{4}-\d\d)\.\w+\.[\w-]+\.tsv")
_REPEATED = "already read under another name"


def list_files(names: Iterable[str | Path], option: str = "--edits or source.edits") -> list[Path]:
    """The data files, each once: in the order given, and by name within a folder and subfolders.

    Any other file in a folder is logged, with the reason. `option` is what named them.
    """
    files: dict[Path, Path] = {}
    for name in names:
        for file in _files_at(Path(name).expanduser(), option):
            if (real := file.resolve()) in files:
                log.warning("%s is the same file as %s, so it is read once.", file, files[real])
            files.setdefault(real, file)
    snapshots = {dump[1] for file in files.values() if (dump := _DUMP.match(file.name))}
    if len(snapshots) > 1:
        raise InputError(
            f"The dumps are from the snapshots {' and '.join(sorted(snapshots))}, which disagree "
            "about the past. Keep the files of one snapshot."
        )
    return list(files.values())


def _files_at(path: Path, option: str) -> list[Path]:
    if path.is_file():
        return [path]
    if not path.is_dir():
        problem = "is a pipe or a device. Save it as a file" if path.exists() else "does not exist"
        raise InputError(f"{path} {problem}. Check {option}.")
    files, left_out = _walk(path)
    for reason, names in sorted(left_out.items()):
        # Hadoop writes a checksum for each of its thousands of files.
        shown = sorted(names)[: 10 if reason == _CHECKSUMS else None]
        more = f" and {len(names) - len(shown):,} more" if len(names) > len(shown) else ""
        log.warning("Left out of %s (%s): %s%s", path, reason, ", ".join(shown), more)
    if not files:
        raise InputError(f"The folder {path} holds no files. Check {option}.")
    return files


def _walk(folder: Path) -> tuple[list[Path], dict[str, list[str]]]:
    """The data files under a folder, and the names of everything else by reason."""
    files, left_out = [], defaultdict(list)
    queue, seen = deque([folder]), set()
    while queue:
        path = queue.popleft()
        with wrap_read_errors(path):
            reason = "" if path == folder else _reason_to_leave_out(path, folder)
            if reason or path.resolve() in seen:
                left_out[reason or _REPEATED].append(str(path.relative_to(folder)))
                continue
            seen.add(path.resolve())
            if path.is_file():
                files.append(path)
                continue
            # Links go last, so that `latest -> march` leaves March in its place in the order.
            for child in sorted(path.iterdir()):
                (queue.append if child.is_symlink() else queue.appendleft)(child)
    return sorted(files), left_out


def _reason_to_leave_out(path: Path, folder: Path) -> str:
    """Why a path is skipped. Empty for a data file, and for a folder that may hold some."""
    for reason, pattern in _NOT_DATA.items():
        if re.fullmatch(pattern, path.name, re.IGNORECASE):
            return reason
    try:
        size = path.stat().st_size
    except OSError as error:
        if error.errno == errno.ELOOP:
            return "link loops"
        if not path.is_symlink():
            raise
        raise InputError(
            f"It links to {path.readlink()}, which cannot be opened ({error.strerror}), so rows "
            "may be missing. Restore that, or remove the link."
        ) from error
    if path.is_file():
        return "" if size else "empty"
    if not path.is_dir():
        return "pipes or devices"
    if (path / "lake-format").exists():
        return "lakes"
    # A link upwards would bring in everything beside the folder.
    above = (inner.resolve().is_relative_to(path.resolve()) for inner in (folder, path.parent))
    return "link loops" if any(above) else ""
