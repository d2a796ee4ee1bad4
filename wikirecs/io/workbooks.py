"""A sheet of an Excel or OpenDocument workbook, as CSV."""

import csv
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

from wikirecs.errors import InputError, suggest


def is_workbook(path: Path) -> bool:
    """Whether a file is an `.xlsx` or `.ods` workbook, whatever its name."""
    with path.open("rb") as file:
        if file.read(4) != b"PK\x03\x04":
            return False
    with zipfile.ZipFile(path) as archive:
        return bool({"[Content_Types].xml", "mimetype"} & {*archive.namelist()})


@contextmanager
def as_csv(path: Path, sheet: str, scratch: Path | None) -> Iterator[Path]:
    """Yield a copy of the named sheet, or of the only one that has cells. A row is a line."""
    from python_calamine import CalamineError, CalamineWorkbook

    with NamedTemporaryFile("w", encoding="utf-8", newline="", dir=scratch) as copy:
        try:
            with (
                path.open("rb") as file,
                CalamineWorkbook.from_filelike(file) as book,
            ):
                if sheet and sheet not in book.sheet_names:
                    raise InputError(
                        f"It has no sheet {sheet!r}. {suggest(sheet, book.sheet_names)}"
                    )
                sheets = map(
                    partial(book.get_sheet_by_name, load_merged_cells=False),
                    [sheet] if sheet else book.sheet_names,
                )
                filled = [one for one in sheets if one.start is not None]
        except CalamineError as error:
            raise InputError(f"It can't be read as a workbook ({error}). Save it again.") from error
        if len(filled) > 1:
            names = ", ".join(repr(one.name) for one in filled)
            raise InputError(f"It has several sheets: {names}. Name one in source.sheet.")
        for one in filled:
            csv.writer(copy, lineterminator="\n").writerows(
                map(_cell, row) for row in one.iter_rows()
            )
        copy.flush()
        yield Path(copy.name)


def _cell(value: Any) -> Any:
    """A workbook holds every number as a float, ids too."""
    return int(value) if isinstance(value, float) and value.is_integer() else value
