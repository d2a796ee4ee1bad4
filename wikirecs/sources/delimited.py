"""Where the header of a CSV file is, and how its fields are separated and quoted."""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from operator import length_hint
from pathlib import Path
from tempfile import NamedTemporaryFile

from wikirecs.errors import InputError
from wikirecs.sources.columns import Wanted
from wikirecs.sources.compression import MAX_LINE, head

# A header is looked for in so many lines, and a quote character is tried on so many characters.
HEADER_LINES = 50
SAMPLE = 1 << 18

# GroupLens's `u.data` and `ratings.dat` have no header.
_MOVIELENS = re.compile(r"\d+(\t|::)\d+\1[0-5](\.\d)?\1\d{9,10}\s*")
_MOVIELENS_NAMES = ["user_id", "movie_id", "rating", "timestamp"]

_SPACES = re.compile(rb"\n +$", re.MULTILINE)
# A whole field in quotes that is empty, or holds a quote mark, a separator or a line break.
_QUOTED_FOR_A_REASON = re.compile(rb'[\t\n]"(|[^",;\t\n]*+(""|[,;\t\n])([^"]|"")*+)"(\t|\n|$)')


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
        """How many of the file's first lines are read before one is malformed."""
        waiting = iter(lines[self.skip :])
        left = length_hint(waiting)
        with suppress(csv.Error):
            for row in self.split(waiting):
                if len(row) != len(self.names) and "".join(row).strip():
                    break
                left = length_hint(waiting)
        return len(lines) - left


@contextmanager
def tidied(path: Path, scratch: Path | None) -> Iterator[Path]:
    """The file itself, or a copy if DuckDB could trip on its line ends or on a line of spaces."""
    if not _SPACES.search(head(path)) and not _around_first(path, b"\r"):
        yield path
        return
    # Latin-1 passes every byte through, and text mode turns any line end into one.
    with path.open(encoding="latin-1") as file, NamedTemporaryFile(dir=scratch) as copy:
        while block := file.read(MAX_LINE) + file.readline(MAX_LINE):
            copy.write(_SPACES.sub(b"\n", b"\n" + block.encode("latin-1"))[1:])
        copy.flush()
        yield Path(copy.name)


def find_layout(path: Path, wanted: Wanted, separator: str, quote: str) -> Layout:
    """The header is the first line that names the most of the wanted columns."""
    lines = _first_lines(path)
    layouts: dict[str, Layout] = {}
    for number, line in enumerate(lines[:HEADER_LINES], 1):
        if line.strip():
            layouts.setdefault(line, _as_header(line, number, wanted, separator, quote))
    if not layouts:
        raise InputError("It is empty. Check how it was saved.")
    header = max(layouts, key=lambda line: len(wanted.find(layouts[line].names)))
    layout = layouts[header]
    if quote or header.lstrip(layout.separator).startswith(("'", '"')):
        return layout
    # Titles hold quote marks too, so only evidence moves the quote from the standard one.
    if layout.separator == "\t":
        return layout if _quotes_fields(path, lines[layout.skip :]) else replace(layout, quote="")
    double, bare, single = (replace(layout, quote=mark) for mark in ('"', "", "'"))
    return single if single.fits(lines) > max(double.fits(lines), bare.fits(lines)) else double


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


def _around_first(path: Path, mark: bytes) -> bytes:
    """The file from one byte before the first `mark`, for a line's length. Empty if it has none."""
    with path.open("rb") as file:
        for block in iter(partial(file.read, SAMPLE), b""):
            if (place := block.find(mark)) >= 0:
                file.seek(max(file.tell() - len(block) + place - 1, 0))
                return file.read(MAX_LINE)
    return b""


def _quotes_fields(path: Path, lines: list[str]) -> bool:
    """Whether a TSV file's quote marks were put there by its writer, unlike that of `"Heroes"`."""
    if all('"' in line for line in lines if line.strip()):
        return True
    return bool(_QUOTED_FOR_A_REASON.match(_around_first(path, b'"')))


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
