"""The import stage: files → edits. Each file is one output, so a new file costs only itself."""

import logging
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from pathlib import Path
from threading import Event
from typing import Any
from urllib.parse import urlsplit

import pyarrow.parquet as pq

from data_lake.files import checksum, locked
from data_lake.lake import Built, Lake
from data_lake.outputs import Output, Recipe
from tasks.support.code_versions import code_of
from tasks.support.source import Source
from tasks.support.task import task
from wikirecs.data import edits, versions
from wikirecs.data.summary import SourceSummary
from wikirecs.errors import InputError
from wikirecs.io import compression
from wikirecs.runtime import machine, progress
from wikirecs.sources import READERS, download, importing
from wikirecs.sources.listing import list_files
from wikirecs.sources.settings import DumpSettings, SourceSettings

log = logging.getLogger("wikirecs.import")


@task(name="import", retries=2)
def import_files(
    lake: Lake, settings: SourceSettings, contact: str = "", content: bool = True
) -> Source:
    """Import files of edits, after downloading any dumps. `contact` goes with those requests.

    With `content`, an export's links, categories and text are kept for the catalogue.
    """
    files = list_files([*_downloaded(settings.dump, contact), *settings.edits])
    if not files:
        raise InputError("There is nothing to import. Give --edits, or set source.dump.wiki.")
    code = code_of(__name__, importing, *READERS)
    steps, stop = [], Event()
    with (
        progress.track("Importing", sum(path.stat().st_size for path in files)) as advance,
        ThreadPoolExecutor(machine.threads()) as pool,
    ):
        try:
            # A message finds its run in the UI by the context.
            context = copy_context()
            built = pool.map(
                lambda path: context.copy().run(_import, lake, path, settings, content, code, stop),
                files,
            )
            for path, step in zip(files, built, strict=True):
                steps.append(step)
                advance(path.stat().st_size)
        finally:
            stop.set()  # so that an error or Ctrl-C does not wait for the other files
    parts: dict[Output, Path] = {}
    for path, step in zip(files, steps, strict=True):
        if step.output in parts:
            log.warning("%s is a copy of %s, so it is left out.", path, parts[step.output])
        parts.setdefault(step.output, path)
    _refuse_mixture(parts)
    return Source(tuple(parts), steps=tuple(steps))


def _downloaded(dump: DumpSettings, contact: str) -> list[Path]:
    if not dump.wiki:
        return []
    # Two runs must not append to one unfinished file.
    with locked(download.folder_of(dump) / ".lock"):
        return download.download(dump, contact)


def _import(
    lake: Lake,
    path: Path,
    settings: SourceSettings,
    with_content: bool,
    code: dict[str, str],
    stop: Event,
) -> Built:
    with compression.wrap_read_errors(path):
        before, content = _stamp(path), checksum(path)

    def make(folder: Path) -> dict[str, Any]:
        try:
            pages = folder / versions.FILE if with_content else None
            return importing.import_file(path, folder / edits.FILE, settings, stop, pages).as_json()
        finally:
            with compression.wrap_read_errors(path):
                if _stamp(path) != before or checksum(path) != content:
                    raise InputError("It changed while it was read. Run again once it is complete.")

    reading = settings.model_dump(exclude={"edits", "dump"}) | {"content": with_content}
    recipe = Recipe("import", {"file": content, **reading}, code=code, label=path.name)
    return lake.build(recipe, make)


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns


def _refuse_mixture(parts: dict[Output, Path]) -> None:
    """Files belong together only if they mean the same by an editor and by a page."""
    columns = {path: pq.read_schema(part.path / edits.FILE).names for part, path in parts.items()}
    for thing in ("editor", "page"):
        by_id = {f"{thing}_id" in names: path for path, names in columns.items()}
        if len(by_id) > 1:
            raise InputError(
                f"{by_id[True]} identifies {thing}s by id, and {by_id[False]} only by name, so one "
                f"{thing} would count as two. Give every file the id column, or none."
            )
    by_times = {SourceSummary(**part.facts).has_times: path for part, path in parts.items()}
    if len(by_times) > 1:
        raise InputError(
            f"{by_times[True]} has times and {by_times[False]} has none, so their rows can't be "
            "put in order. Give every file a time column, or none."
        )
    urls = {SourceSummary(**part.facts).article_url: path for part, path in parts.items()}
    hosts = {urlsplit(url).hostname: path for url, path in urls.items() if url}
    if len(hosts) > 1:
        (host, path), (other_host, other), *_ = hosts.items()
        raise InputError(
            f"{path} is from {host} and {other} is from {other_host}, whose ids mean other things. "
            "Import one wiki at a time."
        )
