"""Reading a column of editors or pages, in which `NULL` may be a missing id or somebody's name."""

import re
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc

from wikirecs.io import values

# How databases, data frames, spreadsheets and programs write a missing id.
_MISSING = (
    r"(?i)^([(<\[]?(na|n/a|nan|nat|null|none|nil|undefined|unknown|missing|not set|blank)[)>\]]?"
    r"|\\+N|#N/A|#(NULL|REF|VALUE)!|--?|[.?])$"
)
_LONGEST_MISSING = len("(undefined)")

_ID_COLUMN = r"(?i:(^|[\W_]|user|item|page|movie|product)(id|asin|sku|isbn))\b|[a-z](Id|ID)\b"
_NAME_COLUMN = r"(?i)name|text"

# What an id looks like, and the share of a column that must. Where the header says `id`, any word
# with a digit will do. Under `user` or `item` it takes a number or `u7`, a hash or an ASIN.
_LOOSE = r"^(\S*\d\S*|\S{16,})$", 0.5
_STRICT = (
    r"^([A-Za-z_-]{0,9}\d+(\.0)?|(0x)?[\da-fA-F-]{8,}|[A-Z_-]*\d[\dA-Z_-]{3,}|[\dA-Z]{10,})$",
    0.9,
)


def is_missing(column: pa.Array) -> pa.Array:
    """Whether each text is a way to write a missing id."""
    # The pattern is slow, so it is first tried on the few values that could match.
    short = column.filter(
        pc.less_equal(pc.binary_length(column), values.constant(_LONGEST_MISSING))
    )
    words = short.filter(pc.invert(pc.ascii_is_decimal(short))).unique()
    words = words.filter(pc.match_substring_regex(words, _MISSING))
    all_false = pa.nulls(len(column)).is_valid()
    return pc.is_in(column, words) if len(words) else all_false


def parser(header: str, whole: values.WholeColumn) -> values.Parse:
    """A parser for a column of editors or pages, chosen by its header.

    Under a header such as `title`, `NULL` and `2.0` are names whatever else the column holds.
    """
    only_titles = "title" in header.casefold() and not re.search(_ID_COLUMN, header)
    return _names if only_titles else _Identifiers(header, whole)


def _names(column: pa.Array) -> pa.Array:
    r"""Parse names. `\N` is null, since databases write it to tell a missing value from text."""
    column = values.names(column)
    return values.null_where(pc.match_like(column, r"\\N"), column)


class _Identifiers:
    """Parses one column, batch by batch, and scans all of it only where a value is ambiguous."""

    def __init__(self, header: str, whole: values.WholeColumn) -> None:
        self.header, self.whole = header, whole

    def __call__(self, column: pa.Array) -> pa.Array:
        column = values.text(column)
        if pc.all(pc.ascii_is_decimal(column)).as_py():
            return column
        column = _names(column)
        if (missing := is_missing(column)).true_count and self.holds_ids:
            column = values.null_where(missing, column)
        if values.everywhere(column, values.FLOAT_ID) and self.holds_floats:
            column = pc.utf8_slice_codeunits(column, 0, -2)
        return column

    @cached_property
    def holds_ids(self) -> bool:
        """Whether the column holds ids rather than names, judged by its header and values."""
        header_says_id = bool(re.search(_ID_COLUMN, self.header))
        if not header_says_id and re.search(_NAME_COLUMN, self.header):
            return False
        pattern, share = _LOOSE if header_says_id else _STRICT
        ids = rows = 0
        for column in map(self._present, self.whole()):
            ids += pc.match_substring_regex(column, pattern).true_count
            rows += len(column)
        return ids >= share * rows if rows else header_says_id

    @cached_property
    def holds_floats(self) -> bool:
        """Whether every id was saved as `123.0`."""
        columns = map(self._present, self.whole())
        return all(values.everywhere(column, values.FLOAT_ID) for column in columns if len(column))

    @staticmethod
    def _present(column: pa.Array) -> pa.Array:
        column = values.names(column).drop_null()
        return column.filter(pc.invert(is_missing(column)))
