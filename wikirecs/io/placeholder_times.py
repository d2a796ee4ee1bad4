"""Values that programs write in place of an unknown time, such as 0, 1900-01-01 or 9999-12-31."""

import calendar
from collections import Counter
from collections.abc import Iterable
from datetime import date
from functools import reduce

import pyarrow as pa
import pyarrow.compute as pc

from wikirecs.io import values
from wikirecs.io.values import constant
from wikirecs.runtime.clock import DAY, SECOND

NUMBER = r"^-?\d+([.,]\d+)?([eE]\+?\d+)?$"

# The first and last days of the calendars of databases, spreadsheets and languages.
_DAYS = [
    date.fromisoformat(day)
    for day in (
        *("0001-01-01", "1000-01-01", "1601-01-01", "1677-09-21", "1753-01-01", "1800-01-01"),
        *("1899-12-30", "1899-12-31", "1900-01-01", "1901-01-01", "1901-12-13", "1904-01-01"),
        *("2079-06-06", "2099-12-31", "2100-01-01", "2106-02-07", "2262-04-11"),
        *("2999-12-31", "3000-01-01", "4712-12-31", "9999-01-01", "9999-09-09", "9999-12-31"),
    )
]
_DAYS_OF_ZERO = [date(1969, 12, 31), date(1970, 1, 1)]
_ZONE = 15 * 3600

# Spans of seconds since 1970: each of those days in any time zone, and the largest 32-bit time.
_SECONDS = [
    (start - _ZONE, start + 86_400 + _ZONE)
    for day in _DAYS
    for start in [(day - date(1970, 1, 1)).days * 86_400]
] + [(2**31 - 1, 2**31)]
# The start of 1970 in each time zone. Other times of that day are a count from 0.
_SECONDS += [(offset, offset) for offset in range(-_ZONE, _ZONE, 1800) if abs(offset) != 1800]
_EXTREMES = [(-(2.0**63), -(2.0**63)), (2.0**63, 2.0**63), (2.0**64, 2.0**64)]

_TIMES = [(low * SECOND, high * SECOND) for low, high in [*_SECONDS, (-86_400, 1)]] + _EXTREMES
_NUMBERS = [
    *((low * unit, high * unit) for low, high in _SECONDS for unit in (1, 10**3, 10**6, 10**9)),
    *(
        span
        for day in _DAYS + _DAYS_OF_ZERO
        for packed in [day.year * 10_000 + day.month * 100 + day.day]
        for span in [(packed, packed), (packed * 10**6, packed * 10**6 + 235_959)]
    ),
    # Nine nines, and twelve, are real moments of 2001.
    *((10**digits - 1, 10**digits - 1) for digits in (3, 4, 6, 8, 10, 13, 14, 16)),
    (-99_999, 1),
    *_EXTREMES,
]
# Up to 1900-01-01, and 9999-12-31.
_SPREADSHEET_DAYS = [(-99_999, 2), (2_958_465, 2_958_466)]


def _spellings(days: Iterable[date]) -> str:
    """A pattern for the days, with their parts in any usual order."""
    forms = []
    for when in days:
        year, day = f"{when.year:04}", f"0?{when.day}(st|th)?"
        month = f"(0?{when.month}|{calendar.month_abbr[when.month]}[a-z]*)"
        forms += [
            (year, month, day),
            (day, month, year),
            (month, day, rf"([\d:]{{8}} (UTC )?)?{year}"),
        ]
    return rf"(?i)(^|\s)({'|'.join('[-/., ]+'.join(form) for form in forms)})($|[\sT,Z+-])"


_AS_TEXT = _spellings(_DAYS + _DAYS_OF_ZERO)
# These are never real times: day 0 of a month, the calendar's two ends, and PostgreSQL's infinity.
_IMPOSSIBLE = (
    _spellings(day for day in _DAYS if day.year in (1, 9999))
    + r"|^(0+[-/.]0+[-/.]0+|(1900[-/.]0?1[-/.]0+)|(0?1[-/.]0+|0+[-/.]0?1)[-/.](19)?00)($|[\sT])"
    + r"|^[-+]?infinity$"
)


def impossible(cells: pa.Array) -> pa.Array:
    """Whether each text is a placeholder in any log."""
    return pc.match_substring_regex(cells, _IMPOSSIBLE)


def among_numbers(numbers: pa.Array, unit: str) -> pa.Array:
    """Whether each number, in any unit, would be a placeholder in a log of dates."""
    return _within(numbers, _SPREADSHEET_DAYS if unit == "spreadsheet" else _NUMBERS)


def among_text(cells: pa.Array, unit: str) -> pa.Array:
    """As `among_numbers`, for unparsed text, of which some may be numbers."""
    numbers = values.null_where(pc.invert(pc.match_substring_regex(cells, NUMBER)), cells)
    numbers = pc.replace_substring(numbers, ",", ".").cast(pa.float64())
    return pc.or_kleene(pc.match_substring_regex(cells, _AS_TEXT), among_numbers(numbers, unit))


def among_times(times: pa.Array) -> pa.Array:
    """Whether each timestamp would be a placeholder in a log of dates."""
    return _within(times.cast(pa.int64()).cast(pa.float64(), safe=False), _TIMES)


def far_from_1970(batches: Iterable[pa.Array]) -> bool:
    """Whether these times are dates, and not a count from 0 or a history that goes back to 1970.

    They are if 99% of them come over five years after 1970, and over a quarter of their own span.
    """
    rows: Counter[int] = Counter()
    for times in batches:
        years = pc.divide(times.drop_null().cast(pa.int64()), constant(365 * DAY))
        rows.update({year["values"]: year["counts"] for year in years.value_counts().to_pylist()})
    if not rows:
        return False
    below, outliers, usual = 0, rows.total() // 100, []
    for year in sorted(rows):
        if below + rows[year] > outliers and below < rows.total() - outliers:
            usual.append(year)
        below += rows[year]
    return usual[0] > max(5, (usual[-1] - usual[0]) / 4)


def _within(numbers: pa.Array, spans: Iterable[tuple[float, float]]) -> pa.Array:
    least, most = pc.min_max(numbers).as_py().values()
    hits = (
        pc.and_(
            pc.greater_equal(numbers, constant(low, pa.float64())),
            pc.less_equal(numbers, constant(high, pa.float64())),
        )
        for low, high in spans
        # Few spans, if any, lie between a batch's extremes.
        if least is not None and float(low) <= most and least <= float(high)
    )
    none = pc.is_valid(pa.nulls(len(numbers)))
    return pc.coalesce(reduce(pc.or_, hits, none), none)
