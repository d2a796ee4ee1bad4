"""Where the header of a CSV file is, and how its fields are separated and quoted."""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from wikirecs.errors import InputError
from wikirecs.sources.columns import Wanted
from wikirecs.sources.compression import MAX_LINE

# A header is looked for in so many lines, and a quote character is tried on so many characters.
HEADER_LINES = 50
SAMPLE = 1 << 18

# GroupLens's `u.data` and `ratings.dat` have no header.
_MOVIELENS = re.compile(r"\d+(\t|::)\d+\1[0-5](\.\d)?\1\d{9,10}\s*")
_MOVIELENS_NAMES = ["user_id", "movie_id", "rating", "timestamp"]


@dataclass(frozen=True)
class Layout:
    separator: str
    # Empty where fields are never quoted.
    quote: str
    names: list[str]
    # The lines before the first row.
    skip: int

    def split(self, lines: Iterable[str]) -> Iterator[list[str]]:
        if not self.quote or len(self.separator) > 1:
            return (line.rstrip("\r\n").split(self.separator) for line in lines)
        return csv.reader(lines, delimiter=self.separator, quotechar=self.quote, strict=True)

    def fits(self, lines: list[str]) -> int:
        """How many of `lines` are read before one is malformed."""
        waiting, read = iter(lines), 0
        try:
            for row in self.split(waiting):
                if len(row) != len(self.names) and "".join(row).strip():
                    break
                read = len(lines) - waiting.__length_hint__()  # type: ignore[attr-defined]
        except csv.Error:
            pass
        return read


def find_layout(path: Path, wanted: Wanted, separator: str, quote: str) -> Layout:
    """The header is the first line that names the most of the wanted columns."""
    lines = _first_lines(path)
    layouts = [
        _as_header(line, number, wanted, separator, quote)
        for number, line in enumerate(lines[:HEADER_LINES], 1)
        if line.strip()
    ]
    if not layouts:
        raise InputError("It is empty. Check how it was saved.")
    layout = max(layouts, key=lambda layout: len(wanted.find(layout.names)))
    if quote or layout.quote == "'":
        return layout
    # Titles start with quote marks too, so another quote is believed only if it reads further.
    quotes = ['"', "'", ""] if layout.separator == "\t" else ['"', "'"]
    return max((replace(layout, quote=q) for q in quotes), key=lambda x: x.fits(lines[x.skip :]))


def line_of(path: Path, layout: Layout, row: int) -> int:
    """The line on which a row ends. Empty lines and quoted line breaks put the two out of step."""
    number = layout.skip

    def counted(lines: Iterable[str]) -> Iterator[str]:
        nonlocal number
        for line in lines:
            number += 1
            yield line

    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        rows = layout.split(counted(islice(file, layout.skip, None)))
        try:
            next(islice((fields for fields in rows if len(fields) > 1), row, None), None)
        except csv.Error:
            return layout.skip + row + 1
    return number


def _first_lines(path: Path) -> list[str]:
    lines, size = [], 0
    with path.open(encoding="utf-8-sig", newline="") as file:
        try:
            while size < SAMPLE and (line := file.readline(MAX_LINE)):
                lines.append(line)
                size += len(line)
        except UnicodeDecodeError as error:
            raise InputError("It is not UTF-8 text. Save it as CSV in UTF-8.") from error
    if lines and len(lines[-1]) == MAX_LINE:
        raise InputError(f"Line {len(lines)} is over the limit of {MAX_LINE:,} bytes. Shorten it.")
    return lines


def _as_header(line: str, number: int, wanted: Wanted, separator: str, quote: str) -> Layout:
    if not wanted.given and (movielens := _MOVIELENS.fullmatch(line)):
        return Layout(movielens[1], '"', _MOVIELENS_NAMES, number - 1)
    try:
        dialect = csv.Sniffer().sniff(line[:2000], ",;\t|")
    except csv.Error:
        dialect = csv.excel
    layout = Layout(
        separator or ("::" if line.count("::") > 1 else dialect.delimiter),
        "" if quote == "none" else quote or ("'" if line.startswith("'") else '"'),
        [],
        number,
    )
    try:
        names = next(layout.split([line]))
    except csv.Error:
        names = line.rstrip("\r\n").split(layout.separator)
    if wanted.by_position:
        return replace(layout, names=[str(n + 1) for n in range(len(names))], skip=number - 1)
    return replace(layout, names=names)
