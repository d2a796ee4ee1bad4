"""Parsing columns of any type into the text, numbers, booleans and tags that edits hold."""

import json
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import reduce
from unicodedata import normalize

import pyarrow as pa
import pyarrow.compute as pc

Parse = Callable[[pa.Array], pa.Array]
# Reads a column again from its start, for a choice that must not depend on the order of rows.
WholeColumn = Callable[[], Iterable[pa.Array]]

# How databases and data frames write a missing number. In a title, these are text.
_MISSING = r"(?i)^(|na|n/a|nan|nat|null|none|\\N|<NA>|#N/A)$"

FLOAT_ID = r"^-?\d+\.0$"
_ROUNDED = r"^\d\.\d+E\+\d\d$"
_COMBINING = r"[\p{M}\x{1161}-\x{11c2}]"


class BadValue(Exception):
    """The value at `index` cannot be read. The message completes "which ..."."""

    def __init__(self, index: int, problem: str) -> None:
        super().__init__(problem)
        self.index = index


def refuse(bad: pa.Array, problem: str) -> None:
    """Raise `BadValue` for the first row at which `bad` is true, if any."""
    if bad.true_count:
        raise BadValue(pc.indices_nonzero(bad)[0].as_py(), problem)


def constant(value: float, kind: pa.DataType | None = None) -> pa.Scalar:
    """A number for Arrow's kernels. `pa.scalar` would import pandas, which takes half a second."""
    digits = pa.py_buffer(repr(value).encode())
    array = pa.Array.from_buffers(pa.binary(digits.size), 1, [None, digits])
    return array.cast(pa.binary()).cast(pa.string()).cast(kind or pa.int64())[0]


def null_where(condition: pa.Array, column: pa.Array) -> pa.Array:
    """The column, with nulls where `condition` is true."""
    if not pc.any(condition).as_py():
        return column
    return pc.if_else(condition, pa.nulls(1, column.type)[0], column)


def any_filled(columns: Sequence[pa.Array]) -> pa.Array:
    """Whether each row has a non-null value in any of the columns."""
    return reduce(pc.or_, map(pc.is_valid, columns))


def everywhere(column: pa.Array, pattern: str) -> bool:
    """Whether the column has values, and they all match a regular expression."""
    # A look at the first few settles nearly every column.
    if pc.all(pc.match_substring_regex(column[:16], pattern)).as_py() is False:
        return False
    return bool(pc.all(pc.match_substring_regex(column, pattern)).as_py())


def text(column: pa.Array) -> pa.Array:
    """Convert any column to strings. Empty text is null."""
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if pa.types.is_nested(column.type):
        cells = column.to_pylist()
        written = [c and json.dumps(c, ensure_ascii=False, default=str) for c in cells]
        column = pa.array([cell or None for cell in written], pa.string())
    elif pa.types.is_floating(column.type):
        column = null_where(pc.is_nan(column), column)
        with suppress(pa.ArrowInvalid):  # ids that became floats for the sake of a missing one
            column = column.cast(pa.int64())
    column = column.cast(pa.string())
    return null_where(pc.invert(pc.binary_length(column).cast(pa.bool_())), column)


def trimmed(column: pa.Array) -> pa.Array:
    """Convert to strings without surrounding spaces, with `NULL`, `NA` and the like as null.

    Not for columns of names, in which those can be real values.
    """
    column = text(column)
    if pc.all(pc.ascii_is_decimal(column)).as_py():
        return column
    column = pc.utf8_trim_whitespace(column)
    return null_where(pc.match_substring_regex(column, _MISSING), column)


def names(column: pa.Array) -> pa.Array:
    """Parse names as MediaWiki stores them: trimmed, and in Unicode NFC."""
    column = text(column)
    # Searching is several times faster than rewriting, and nearly every column is clean.
    if pc.or_(pc.starts_with(column, " "), pc.ends_with(column, " ")).true_count:
        column = text(pc.ascii_trim(column, " "))
    accented = pc.and_kleene(column.is_valid(), pc.invert(pc.string_is_ascii(column)))
    if pc.match_substring_regex(column.filter(accented), _COMBINING).true_count:
        # Arrow's own function decomposes accents instead, in the releases that RecTools works with.
        cells = column.filter(accented).dictionary_encode()
        composed = pa.array(
            [normalize("NFC", cell) for cell in cells.dictionary.to_pylist()], column.type
        )
        column = pc.replace_with_mask(column, accented, composed.take(cells.indices))
    return column


class Identifiers:
    """Parses one column as `names` does, except that a whole column of `123.0` loses its `.0`."""

    def __init__(self) -> None:
        self.floats: bool | None = None

    def __call__(self, column: pa.Array) -> pa.Array:
        column = names(column)
        if self.floats is None and column.null_count < len(column):
            self.floats = everywhere(column, FLOAT_ID)
        return pc.replace_substring_regex(column, r"^(-?\d+)\.0$", r"\1") if self.floats else column


def name_parser(column_name: str) -> Parse:
    """The parser for a column of names or ids.

    In titles, `2.0` is kept even if it is the only one.
    """
    return names if "title" in column_name.casefold() else Identifiers()


def unrounded(ids: pa.Array) -> pa.Array:
    """Return `ids`, or raise `BadValue` if a spreadsheet rounded one, as in `1.23457E+11`.

    Rounding merges many ids into one.
    """
    if pc.match_substring(ids, "E+").true_count:
        problem = "is an id that a spreadsheet has rounded. Save that column as text."
        refuse(pc.match_substring_regex(ids, _ROUNDED), problem)
    return ids


def cast(column: pa.Array, kind: pa.DataType, problem: str) -> pa.Array:
    """Cast a column, or raise `BadValue` for the first value that can't be cast."""
    with suppress(pa.ArrowInvalid):
        return column.cast(kind)
    good, bad = 0, len(column)
    while bad - good > 1:
        middle = (good + bad) // 2
        try:
            column[good:middle].cast(kind)
            good = middle
        except pa.ArrowInvalid:
            bad = middle
    raise BadValue(good, problem)


def integers(column: pa.Array, kind: pa.DataType | None = None) -> pa.Array:
    """Parse whole numbers, as int64 by default. Thousands separators are allowed."""
    kind = kind or pa.int64()
    with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return column.cast(kind)
    column = pc.replace_substring(trimmed(column), "−", "-")
    column = pc.replace_substring_regex(column, r"^\+|[.,]00?$", "")
    column = pc.replace_substring_regex(column, r"[,\s\x{a0}\x{202f}](\d{3})", r"\1")
    return cast(column, kind, "is not a whole number. Write it in plain digits.")


def decimals(column: pa.Array) -> pa.Array:
    """Parse finite numbers as float64. A decimal comma is allowed, and NaN is null."""
    try:
        numbers = column.cast(pa.float64())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        column = pc.replace_substring(trimmed(column), "−", "-")
        either = pc.match_substring_regex(column, r"^-?[1-9]\d{0,2},\d{3}$")
        refuse(either, "has a comma for decimals or for thousands. Write it without the comma.")
        column = pc.replace_substring(column, ",", ".")
        numbers = cast(column, pa.float64(), "is not a number. Correct it, or leave it empty.")
    refuse(pc.is_inf(numbers), "is not finite. Correct it, or leave it empty.")
    return null_where(pc.is_nan(numbers), numbers)


def flags(column: pa.Array) -> pa.Array:
    """Parse booleans, written as true or false, t or f, yes or no, y or n, or 1 or 0."""
    with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return column.cast(pa.bool_())
    column = pc.replace_substring_regex(trimmed(column), r"(?i)^(t|y|yes|1\.0)$", "true")
    column = pc.replace_substring_regex(column, r"(?i)^(f|n|no|0\.0)$", "false")
    return cast(column, pa.bool_(), "is neither true nor false. Write one of those.")


def tags(column: pa.Array) -> pa.Array:
    """Parse lists of tags: from a list, a list written as JSON or Python, or `a|b` or `a,b`."""
    if pa.types.is_nested(column.type):
        return column.cast(pa.list_(pa.string()))
    bare = pc.replace_substring_regex(text(column), r"""^\[["']?|["']?\]$""", "")
    return pc.split_pattern_regex(text(bare), r"""["']?\s*[,|]\s*["']?""")
