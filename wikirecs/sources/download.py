"""Resumable downloads of `mediawiki_history` dumps."""

import logging
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import tenacity

from wikirecs.errors import InputError
from wikirecs.runtime import progress
from wikirecs.sources.http import TransientError, retry_after, session_for
from wikirecs.sources.settings import DumpSettings

if TYPE_CHECKING:
    from requests import Response

log = logging.getLogger("wikirecs.import")

# The names in the server's listing, kept so that a later run needs no request.
INDEX = ".index"


def _retry_wait(state: tenacity.RetryCallState) -> float:
    asked = getattr(state.outcome and state.outcome.exception(), "wait", None)
    return tenacity.wait_exponential()(state) if asked is None else float(asked)


_with_retries = tenacity.retry(
    retry=tenacity.retry_if_exception_type(TransientError),
    wait=_retry_wait,
    stop=tenacity.stop_after_attempt(6),
    reraise=True,
)


def folder_of(dump: DumpSettings) -> Path:
    """The local folder for one wiki's files of one dump snapshot."""
    return Path(dump.folder).expanduser() / dump.snapshot / dump.wiki


def download(dump: DumpSettings, contact: str) -> list[Path]:
    """Download any missing files of the wanted months, and return all their paths, oldest first."""
    folder, url = folder_of(dump), f"{dump.url.rstrip('/')}/{dump.snapshot}/{dump.wiki}/"
    index = folder / INDEX
    if late := [month for month in dump.months if month > dump.snapshot]:
        raise InputError(
            f"The snapshot {dump.snapshot} ends with that month, and has at most the first hours "
            f"of {late[0]}. Choose a later snapshot, or change source.dump.months."
        )
    folder.mkdir(parents=True, exist_ok=True)
    try:
        listed = index.read_text(encoding="utf-8").split() if index.exists() else []
        if not all(_files_covering(month, listed) for month in dump.months or [""]):
            listed = _list(url, f"{dump.snapshot}.{dump.wiki}", contact)
        # The last file is a stub, with about two hours of the month after the snapshot's.
        whole = [n for n in listed if _span(n) == "all-time" or _span(n) <= dump.snapshot]
        paths = [folder / name for name in _choose(dump.months, whole or listed, url)]
        if missing := [path for path in paths if not path.exists()]:
            _announce(url, missing, contact)
        for path in paths:
            while not path.exists():
                _fetch_more(url + path.name, path, contact)
    except TransientError as error:
        raise InputError(
            f"{url} could not be read ({error}). Check the connection and source.dump.url, and run "
            "again: the download resumes where it stopped."
        ) from error
    temporary = folder / f"{INDEX}.part"
    temporary.write_text("\n".join(listed), encoding="utf-8")
    temporary.replace(index)
    return paths


def _span(name: str) -> str:
    """The period in a dump's file name: a month, a year or `all-time`, by the size of the wiki."""
    return name.split(".")[2]


def _files_covering(month: str, names: list[str]) -> list[str]:
    spans = ("all-time", month[:4])
    return [name for name in names if _span(name) in spans or _span(name).startswith(month)]


def _choose(months: list[str], names: list[str], url: str) -> list[str]:
    for month in months:
        if not _files_covering(month, names):
            raise InputError(
                f"{url} has no file for {month}: it runs from {_span(names[0])} to "
                f"{_span(names[-1])}. Change source.dump.months."
            )
    return sorted({name for month in months or [""] for name in _files_covering(month, names)})


@_with_retries
def _list(url: str, prefix: str, contact: str) -> list[str]:
    with _get(url, contact) as reply:
        names = re.findall(rf"{re.escape(prefix)}\.[\w-]+\.tsv\.bz2", reply.text)
    if not names:
        raise InputError(f"{url} lists no dumps. Check source.dump.url.")
    return sorted(set(names))


@_with_retries
def _announce(url: str, paths: list[Path], contact: str) -> None:
    """Say how much is to be downloaded, and refuse what the disk can't hold."""
    size, folder = -sum(p.stat().st_size for p in paths[0].parent.glob("*.part")), paths[0].parent
    for path in paths:
        with _get(url + path.name, contact, method="HEAD") as reply:
            size += reply.ok * int(reply.headers.get("Content-Length", 0))
    amount = f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{max(size, 0) / 1e6:,.1f} MB"
    if size > (free := shutil.disk_usage(folder).free):
        raise InputError(
            f"The dumps need {amount}, and {folder} has {free / 1e9:,.1f} GB free. Choose fewer "
            "source.dump.months, or another source.dump.folder."
        )
    log.info("Downloading %s, in %d of the dump's files, to %s.", amount, len(paths), folder)


@_with_retries
def _fetch_more(url: str, path: Path, contact: str) -> None:
    """Resume the partial file, and rename it once it is complete."""
    part = path.with_name(f"{path.name}.part")
    part.touch()
    offset = part.stat().st_size
    try:
        with _get(url, contact, start=offset) as reply:
            _append(reply, part, offset)
    except TransientError:
        # A long download may break any number of times, as long as it advances.
        if part.stat().st_size <= offset:
            raise
    else:
        part.replace(path)


def _append(reply: "Response", part: Path, offset: int) -> None:
    span = reply.headers.get("Content-Range", "")
    if span == f"bytes */{offset}":
        return
    if "html" in reply.headers.get("Content-Type", "") and reply.ok:
        raise TransientError("a web page came instead of the dump")
    resumed = span.startswith(f"bytes {offset}-")
    if not resumed and reply.status_code != 200:
        part.write_bytes(b"")
        raise TransientError("the server's file does not continue ours", wait=0)
    size = int(reply.headers.get("Content-Length", 0))
    with (
        part.open("ab" if resumed else "wb") as file,
        progress.track(f"Downloading {part.stem}", size) as advance,
    ):
        for block in reply.iter_content(1 << 16):
            advance(file.write(block))


@contextmanager
def _get(url: str, contact: str, start: int = 0, method: str = "GET") -> Iterator["Response"]:
    import requests

    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={start}-"} if start else {})
    try:
        with (
            session_for(url, contact) as session,
            session.request(method, url, headers=headers, stream=True, timeout=60) as reply,
        ):
            if method == "GET":  # A server need not know HEAD.
                _check(reply)
            yield reply
    except requests.RequestException as error:
        raise TransientError(type(error).__name__) from error


def _check(reply: "Response") -> None:
    status = reply.status_code
    if status == 403:
        raise InputError(
            f"{reply.url} refused the request (HTTP 403). Wikimedia does so over plain HTTP, and "
            "to a client that it has blocked. Check that source.dump.url has https, and --contact."
        )
    if status == 429 or status >= 500:
        raise TransientError(f"HTTP {status}", retry_after(reply.headers))
    if not reply.ok and status != 416:
        raise InputError(
            f"{reply.url} gave HTTP {status}. Check source.dump.wiki and source.dump.snapshot: "
            "Wikimedia keeps only the last two snapshots."
        )
