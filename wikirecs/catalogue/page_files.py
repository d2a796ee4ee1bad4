"""Reading the files that `--pages` names as page versions."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import pyarrow.compute as pc

from wikirecs.catalogue.settings import CatalogueSettings
from wikirecs.data.versions import VersionsSummary
from wikirecs.errors import InputError
from wikirecs.io import compression
from wikirecs.io.workbooks import is_workbook
from wikirecs.runtime.clock import to_time
from wikirecs.sources import items, xml_export
from wikirecs.sources.base import ReadContext
from wikirecs.sources.settings import SourceSettings

PAGES_OPTION = "--pages or catalogue.pages"


class VersionsFile(NamedTuple):
    """A file of page versions."""

    path: Path
    # For an export of current revisions, its date: the one time of all its versions.
    exported: int | None = None


def read_page_files(
    paths: Sequence[Path], settings: CatalogueSettings, scratch: Path, ignored: Sequence[str] = ()
) -> list[VersionsFile]:
    """Write each XML export or table of items as a file of versions in `scratch`.

    An export with one revision per page was made after its newest revision, and no earlier than
    any date in its name. Before that, even a revision's being the last says what won't be edited.
    """
    files, dates = [scratch / f"{number}.parquet" for number in range(len(paths))], {}
    for path, file in zip(paths, files, strict=True):
        with compression.wrap_read_errors(path):
            if is_workbook(path) or not xml_export.recognises(compression.head(path)):
                _read_items(path, file, settings, ignored)
                continue
            newest = _read_export(path, file)
        if not VersionsSummary.of(file).has_history:
            dates[file] = date_in(path.name), max(newest, date_in(path.name))
    # Files with the same date in their names, or with none, are taken for the parts of one export.
    latest = dict(sorted(dates.values()))
    return [VersionsFile(file, latest[dates[file][0]] if file in dates else None) for file in files]


def combined(given: Sequence[VersionsFile], own: Sequence[Path]) -> list[VersionsFile]:
    """The log's own versions and then the given ones; or else the given tables of items, merged."""
    tables = [file.path for file in given if VersionsSummary.of(file.path).origin == "items"]
    if not tables:
        return [*map(VersionsFile, own), *given]
    if len(tables) < len(given):
        raise InputError("Give --pages either XML exports or tables of items, not both.")
    items.merge_items(tables, merged := tables[0].with_name("merged.parquet"))
    return [VersionsFile(merged)]


def date_in(name: str) -> int:
    """The time in a dump's or an export's file name, or 0.

    >>> date_in("enwiki-19700102-pages-articles1.xml-p19700103p19700104.bz2"), date_in("pages.xml")
    (86400000000, 0)
    """
    for found in re.finditer(r"(?<![0-9p])(\d{4})-?(\d\d)-?(\d\d)(\d{6})?(?!\d)", name):
        with suppress(ValueError):
            return to_time(datetime.fromisoformat("{}{}{}T{}".format(*found.groups("000000"))))
    return 0


def _read_export(path: Path, to: Path) -> int:
    """Returns the time of its newest revision, in any namespace."""
    batches = xml_export.read(path, ReadContext(SourceSettings(), to.parent, to))
    newest = max(pc.max(batch["timestamp"]).value or 0 for batch in batches)
    if not to.exists():
        raise InputError("It has no article's text. Give --pages an export that is not a stub.")
    return int(newest)


def _read_items(path: Path, to: Path, settings: CatalogueSettings, ignored: Sequence[str]) -> None:
    try:
        with items.open_items(path, settings, to.parent) as table:
            items.write_items(table, to, settings, ignored)
    except InputError as error:
        # The readers name the log's settings, which this table has too.
        raise InputError(re.sub(r"\bsource\.(?=[a-z])", "catalogue.", str(error))) from error
