"""The import stage: files → edits. A file, or a bundle of small ones, is one output."""

import logging
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import copy_context
from pathlib import Path
from tempfile import NamedTemporaryFile
from threading import Event
from typing import Any
from urllib.parse import urlsplit

import pyarrow.parquet as pq

from data_lake.files import checksum, locked
from data_lake.lake import Built, Lake
from data_lake.outputs import Output, Recipe
from tasks.support.code_versions import code_of
from tasks.support.input_files import input_checksum
from tasks.support.source import Source
from tasks.support.task import task
from wikirecs.data import edits, versions
from wikirecs.data.summary import SourceSummary
from wikirecs.errors import InputError
from wikirecs.io import compression
from wikirecs.runtime import machine, progress
from wikirecs.sources import READERS, bundles, download, importing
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
    checksums: dict[Path, str] = {}
    first_with: dict[str, Path] = {}
    for path, stamp in zip(files, machine.threaded_map(input_checksum, files), strict=True):
        if first_with.setdefault(stamp, path) == path:
            checksums[path] = stamp
        else:
            log.warning("%s is a copy of %s, so it is left out.", path, first_with[stamp])
    # A message finds its run in the UI by the context.
    stop, context, groups = Event(), copy_context(), [*bundles.bundles(checksums)]

    def one(path: Path, stamp: str, label: str = "") -> Built:
        return _import(lake, path, stamp, label or path.name, settings, content, code, stop)

    def read(group: list[Path]) -> list[tuple[Path, Built]]:
        if len(group) > 1:
            # If it fails, the files are read apart, and the message names the one at fault.
            with suppress(InputError), NamedTemporaryFile(suffix=group[0].suffix) as file:
                Path(file.name).write_bytes(bundles.joined(group))
                label = f"{group[0].name} to {group[-1].name}"
                return [(group[0], one(Path(file.name), checksum(Path(file.name)), label))]
        return [(path, one(path, checksums[path])) for path in group]

    found: list[tuple[Path, Built]] = []
    with (
        progress.track("Importing", sum(path.stat().st_size for path in checksums)) as advance,
        ThreadPoolExecutor(machine.threads()) as pool,
    ):
        try:
            built = pool.map(lambda group: context.copy().run(read, group), groups)
            for group, own in zip(groups, built, strict=True):
                found += own
                advance(sum(path.stat().st_size for path in group))
        finally:
            stop.set()  # so that an error or Ctrl-C does not wait for the other files
    parts, steps = {step.output: path for path, step in found}, [step for _, step in found]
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
    content: str,
    label: str,
    settings: SourceSettings,
    with_content: bool,
    code: dict[str, str],
    stop: Event,
) -> Built:
    with compression.wrap_read_errors(path):
        before = _stamp(path)

    def make(folder: Path) -> dict[str, Any]:
        try:
            pages = folder / versions.FILE if with_content else None
            return importing.import_file(path, folder / edits.FILE, settings, stop, pages).as_json()
        finally:
            with compression.wrap_read_errors(path):
                if _stamp(path) != before or checksum(path) != content:
                    raise InputError("It changed while it was read. Run again once it is complete.")

    reading = settings.model_dump(exclude={"edits", "dump"}) | {"content": with_content}
    recipe = Recipe("import", {"file": content, **reading}, code=code, label=label)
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
