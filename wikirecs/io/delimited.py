"""Detecting a CSV file's header line, separator and quote character."""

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
from wikirecs.io.columns import Wanted
from wikirecs.io.compression import MAX_LINE, head

# How many lines are searched for a header, and how many characters a quote character is tried on.
HEADER_LINES = 50
SAMPLE = 1 << 18

# The rows of public data sets that have no header, whose first group is the separator.
_REVIEWER, _ASIN, _RATED = (
    r"(?:A[\dA-Z]{9,20}|#oc-\w+)",
    r"[B\d][\dA-Z]{9}",
    r",[1-5](\.0)?,\d{9,10}",
)
_MBID = r"(?:[\da-f-]{36})?"
_HEADERLESS = {
    # GroupLens's `u.data` and `ratings.dat`.
    r"\d+(\t|::)\d+\1[0-5](\.\d)?\1\d{9,10}": "user_id movie_id rating timestamp",
    # Amazon's ratings of 2014, and of 2018.
    f"{_REVIEWER}(,){_ASIN}{_RATED}": "user_id asin rating timestamp",
    f"{_ASIN}(,){_REVIEWER}{_RATED}": "asin user_id rating timestamp",
    # Last.fm 1K and 360K, in which many artists have no id.
    rf"user_\d{{6}}(\t)[\dT:-]{{19}}Z\t{_MBID}\t.*\t{_MBID}\t.*": (
        "user_id timestamp artist_mbid artist_name track_mbid track_name"
    ),
    rf"[\da-f]{{40}}(\t){_MBID}\t.*\t\d+": "user_id artist_mbid artist_name plays",
}

_SPACES = re.compile(rb"\n +$", re.MULTILINE)
# A whole field in quotes that is empty, or holds a quote mark, a separator or a line break.
_NEEDS_QUOTES = re.compile(rb'[\t\n]"(|[^",;\t\n]*+(""|[,;\t\n])([^"]|"")*+)"(\t|\n|$)')


@dataclass(frozen=True)
class Layout:
    """A delimited file's dialect, column names and header position."""

    separator: str
    # Empty where fields are never quoted.
    quote: str
    names: list[str]
    # The lines above the table, such as a title.
    above: int
    header: bool = True

    @property
    def skip(self) -> int:
        """The number of lines before the first data row."""
        return self.above + self.header

    def split(self, lines: Iterable[str]) -> Iterator[list[str]]:
        """Split lines into rows of fields."""
        if not self.quote or len(self.separator) > 1:
            return (line.rstrip("\r\n").split(self.separator) for line in lines)
        return csv.reader(lines, delimiter=self.separator, quotechar=self.quote, strict=True)

    def fits(self, lines: list[str]) -> int:
        """How many of the file's first lines parse before one is malformed."""
        remaining = iter(lines[self.skip :])
        left = length_hint(remaining)
        with suppress(csv.Error):
            for row in self.split(remaining):
                if len(row) != len(self.names) and "".join(row).strip():
                    break
                left = length_hint(remaining)
        return len(lines) - left


@contextmanager
def prepared(
    path: Path, wanted: Wanted, separator: str, quote: str, scratch: Path | None
) -> Iterator[tuple[Path, Layout]]:
    """Yield the file, or a normalised copy that DuckDB reads correctly, and its detected layout."""
    lines = enumerate(_first_lines(path)[:HEADER_LINES])
    layouts = [_as_header(text, n, wanted, separator, quote) for n, text in lines if text.strip()]
    if not layouts:
        raise InputError("It is empty. Check how it was saved.")
    # The header is the first line that names the most of the wanted columns.
    layout = max(layouts, key=lambda layout: len(wanted.find(layout.names)))
    with _normalised(path, layout.above, scratch) as file:
        _refuse_long_lines(file)
        yield file, layout if quote else replace(layout, quote=_quote_of(file, layout))


def line_of(path: Path, layout: Layout, row: int) -> int:
    """The line number on which a row ends, allowing for empty lines and quoted line breaks."""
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


@contextmanager
def _normalised(path: Path, above: int, scratch: Path | None) -> Iterator[Path]:
    """The file, or a copy with one kind of line end, no title and no lines of spaces."""
    if not (above or _SPACES.search(head(path)) or _around_first(path, b"\r")):
        yield path
        return
    # Latin-1 passes every byte through, and text mode turns any line end into one.
    with path.open(encoding="latin-1") as file, NamedTemporaryFile(dir=scratch) as copy:
        copy.writelines(b"-\n" for _ in islice(file, above))
        while block := file.read(MAX_LINE) + file.readline(MAX_LINE):
            copy.write(_SPACES.sub(b"\n", b"\n" + block.encode("latin-1"))[1:])
        copy.flush()
        yield Path(copy.name)


def _refuse_long_lines(path: Path) -> None:
    """Raise an error for an over-long line. DuckDB does too, but silently drops a very long one."""
    with path.open("rb") as file:
        for start in range(0, path.stat().st_size, MAX_LINE):
            file.seek(start)
            if len(file.readline(MAX_LINE)) == MAX_LINE:
                file.seek(0)
                ends = sum(file.read(MAX_LINE).count(b"\n") for _ in range(start // MAX_LINE))
                raise _too_long(ends + 1)


def _too_long(line: int) -> InputError:
    return InputError(f"Line {line} is over the limit of {MAX_LINE:,} bytes. Shorten it.")


def _quote_of(path: Path, layout: Layout) -> str:
    """Detect the quote character.

    Titles hold quote marks too, so a non-standard one needs evidence.
    """
    lines = _first_lines(path)
    if not layout.quote or lines[layout.above].lstrip(layout.separator).startswith(("'", '"')):
        return layout.quote
    if layout.separator == "\t":
        # Many TSV files quote nothing, and their `"Heroes"` is a title.
        always = all('"' in line for line in lines[layout.skip :] if line.strip())
        return '"' if always or _NEEDS_QUOTES.match(_around_first(path, b'"')) else ""
    double, bare, single = (replace(layout, quote=mark).fits(lines) for mark in ('"', "", "'"))
    return "'" if single > max(double, bare) else '"'


def _around_first(path: Path, mark: bytes) -> bytes:
    """The file from one byte before the first `mark`, for a line's length. Empty if it has none."""
    with path.open("rb") as file:
        for block in iter(partial(file.read, SAMPLE), b""):
            if (place := block.find(mark)) >= 0:
                file.seek(max(file.tell() - len(block) + place - 1, 0))
                return file.read(MAX_LINE)
    return b""


def _first_lines(path: Path) -> list[str]:
    lines, size = [], 0
    with path.open(encoding="utf-8-sig", newline="") as file:
        try:
            while size < SAMPLE and (line := file.readline(MAX_LINE)):
                lines.append(line)
                size += len(line)
        except UnicodeDecodeError as error:
            raise InputError(
                "It is not UTF-8 text. Set source.encoding, or save it as UTF-8."
            ) from error
    if lines and len(lines[-1]) == MAX_LINE:
        raise _too_long(len(lines))
    return lines


def _as_header(line: str, above: int, wanted: Wanted, separator: str, quote: str) -> Layout:
    for row, columns in _HEADERLESS.items() if not wanted.by_position else ():
        if (found := re.fullmatch(rf"{row}\s*", line[:2000])) and {*wanted.given.values()} <= {
            *columns.split()
        }:
            return Layout(
                found[1], "" if "mbid" in columns else '"', columns.split(), above, header=False
            )
    try:
        dialect = csv.Sniffer().sniff(line[:2000], ",;\t|")
    except csv.Error:
        dialect = csv.excel
    layout = Layout(
        separator or ("::" if line.count("::") > 1 else dialect.delimiter),
        "" if quote == "none" else quote or ("'" if line.lstrip(",;\t|").startswith("'") else '"'),
        [],
        above,
    )
    try:
        names = next(layout.split([line]))
    except csv.Error:
        names = line.rstrip("\r\n").split(layout.separator)
    if wanted.by_position:
        return replace(layout, names=[str(n + 1) for n in range(len(names))], header=False)
    return replace(layout, names=names)
