"""Parsing timestamps in any common format."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from functools import cached_property
from itertools import product

import pyarrow as pa
import pyarrow.compute as pc

from wikirecs.io import placeholder_times, values
from wikirecs.io.date_kinds import Dates
from wikirecs.io.parquet import TIMESTAMP
from wikirecs.io.values import BadValue, constant, refuse
from wikirecs.runtime.clock import DAY, SECOND, to_time

_NOT_A_TIME = "is not a time. Write it like 2024-01-31T09:30:00Z."

_YEARS = [to_time(datetime(year, 1, 1, tzinfo=UTC)) for year in (1000, 9999)]

# The unit of a Unix time is inferred from its size: each limit is in the year 5138.
_LIMITS = {"seconds": 1e11, "milliseconds": 1e14, "microseconds": 1e17, "nanoseconds": 9e18}
_MICROSECONDS = {"seconds": SECOND, "milliseconds": 1000, "microseconds": 1, "spreadsheet": DAY}
# A spreadsheet's numbers for 1970, and for the years from 1990 to 2050.
_SPREADSHEET_1970, _SPREADSHEET_DAYS = 25_569, (32_874, 54_789)
# MediaWiki's 20240131093000, or its date alone.
_PACKED = r"^(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])(\d{6})?(\.0+)?$"
_DAY_AND_MONTH = r"^(?P<first>\d\d?)/(?P<second>\d\d?)/"

# Text is normalised to a few forms, which these formats then cover.
_NORMALISATIONS = [
    (r",? at |,?[\s\x{a0}\x{202f}]+", " "),
    (r"(?i)^(mon|tue|wed|thu|fri|sat|sun)[a-z]* ", ""),
    # Goodreads and Twitter put the year last.
    (r"^(\pL{3} \d\d?) ([\d:]{8} [+-]\d{4}) (\d{4})$", r"\1 \3 \2"),
    (r"^(\d{1,4})[.-] ?(\w+)[.-] ?(\d+)", r"\1/\2/\3"),
    (r"(\d)T(\d)", r"\1 \2"),
    (r"(\d)(st|nd|rd|th) ", r"\1 "),
    (r"(:\d\d),(\d)", r"\1.\2"),
    (r"(?i) ?(Z|\(?UTC\)?|GMT)$", "+00:00"),
    (r"(?i)(:[\d.]+|[AP]M) ?(?:UTC|GMT)?([+-]\d\d):?(\d\d)$", r"\1\2:\3"),
    (r"(?i)(:[\d.]+|[AP]M) ?(?:UTC|GMT)?([+-]\d\d)$", r"\1\2:00"),
    (r"(?i) ([AP]M)", r"\1"),
]
_DATES = ["%Y/%m/%d", "%d %B %Y", "%d %b %Y", "%B %d %Y", "%b %d %Y", "%d/%b/%Y", "%d/%b/%y"]
_NUMERIC_DATES = {"day_first": ["%d/%m/%Y", "%d/%m/%y"], "month_first": ["%m/%d/%Y", "%m/%d/%y"]}
_TIMES_OF_DAY = [" %H:%M:%S", " %H:%M", " %H:%M:%S.%f", " %I:%M:%S%p", " %I:%M%p", ""]
# Wiki signatures and histories, and C's `ctime`.
_OTHERS = ["%H:%M %d %B %Y", "%b %d %H:%M:%S %Y"]


class Times:
    """A parser of one time column, batch by batch. The default zone is UTC; a placeholder is null.

    Without `whole`, the first batch stands for the column.
    """

    def __init__(self, dates: Dates, whole: values.WholeColumn | None = None) -> None:
        self.dates, self.whole = dates, whole
        self.order: str = dates if dates in _NUMERIC_DATES else ""
        self.unit: str = "" if self.order or dates == "auto" else dates
        self.unit_given = bool(self.unit)
        self.formats: list[str] = []

    def __call__(self, column: pa.Array) -> pa.Array:
        self.whole = self.whole or (lambda: [column])
        times = self._read(column)
        early, late = (constant(end).cast(TIMESTAMP) for end in _YEARS)
        outside = pc.or_(pc.less(times, early), pc.greater_equal(times, late))
        placeholders = placeholder_times.among_times(times)
        refuse(pc.and_not(outside, placeholders), _NOT_A_TIME)
        return self._null_if_dated(placeholders, values.null_where(outside, times))

    @cached_property
    def dated(self) -> bool:
        """Whether the column's other times show that 0, 1900-01-01 and the like are not real."""
        assert self.whole
        others = Times(self.dates, self.whole)
        others.dated = True
        try:
            return placeholder_times.far_from_1970(map(others, self.whole()))
        except BadValue:
            return True  # The main read will meet the same value, and can report its row.

    def _null_if_dated(self, placeholders: pa.Array, column: pa.Array) -> pa.Array:
        if placeholders.true_count and self.dated:
            return values.null_where(placeholders, column)
        return column

    def _read(self, column: pa.Array) -> pa.Array:
        if pa.types.is_timestamp(column.type) or pa.types.is_date(column.type):
            return column.cast(TIMESTAMP, safe=False)
        column = values.text(column)
        if (times := _iso(column)) is not None:
            return times
        # Placeholders are removed before the unit, or the order of day and month, is chosen.
        column = self._without_placeholders(values.trimmed(column))
        if (times := _iso(column)) is not None:
            return times
        if self.unit or values.everywhere(column.drop_null()[:1], placeholder_times.NUMBER):
            return self._parse_numbers(column)
        return self._parse_text(column)

    def _without_placeholders(self, cells: pa.Array) -> pa.Array:
        with suppress(pa.ArrowInvalid):
            cells[:16].cast(pa.float64())  # fails fast
            if not pc.is_inf(numbers := cells.cast(pa.float64())).true_count:
                return self._null_if_dated(
                    placeholder_times.among_numbers(numbers, self.unit), cells
                )
        cells = values.null_where(placeholder_times.impossible(cells), cells)
        return self._null_if_dated(placeholder_times.among_text(cells, self.unit), cells)

    def _parse_numbers(self, column: pa.Array) -> pa.Array:
        if self.unit == "packed" or (not self.unit and values.everywhere(column, _PACKED)):
            self.unit = "packed"
            column = pc.replace_substring_regex(column, r"\.0+$", "")
            padded = pc.replace_substring_regex(column, r"^\d{8}$", r"\0000000")
            iso = pc.replace_substring_regex(
                padded, r"^(\d{4})(..)(..)(..)(..)(..)$", r"\1-\2-\3 \4:\5:\6"
            )
            return values.cast(iso, pa.timestamp("us"), _NOT_A_TIME).cast(TIMESTAMP)
        numbers = values.decimals(column)
        if numbers.null_count == len(numbers):
            return pa.nulls(len(numbers), TIMESTAMP)
        self.unit = self.unit or _unit_of(numbers)
        self._check_size(numbers)
        if self.unit == "nanoseconds":
            whole = pc.divide(values.integers(column), constant(1000))
            return whole.cast(TIMESTAMP)
        if self.unit == "spreadsheet":
            # Its fractions of a day are good to about a second.
            days = pc.subtract(numbers, constant(_SPREADSHEET_1970))
            numbers = pc.divide(pc.round(pc.multiply(days, constant(86_400))), constant(86_400))
        times = pc.round(pc.multiply(numbers, constant(_MICROSECONDS[self.unit])))
        return times.cast(pa.int64(), safe=False).cast(TIMESTAMP)

    def _check_size(self, numbers: pa.Array) -> None:
        limit, sizes = _LIMITS.get(self.unit, 1e6), pc.abs(numbers)
        out_of_range = pc.greater_equal(sizes, constant(limit, pa.float64()))
        if not self.unit_given and self.unit != "seconds":
            out_of_range = pc.or_(
                out_of_range, pc.less(sizes, constant(limit / 1000, pa.float64()))
            )
        refuse(
            out_of_range, f"does not count {self.unit}. Use one unit, and name it in source.dates."
        )

    def _parse_text(self, column: pa.Array) -> pa.Array:
        import pandas as pd

        # pandas reads "now" and "today" under any format.
        refuse(pc.utf8_is_alpha(column), _NOT_A_TIME)
        column = _normalised(column)
        self.order = self.order or _order_of(column) or self._order_elsewhere(column)
        times = pa.nulls(len(column), TIMESTAMP)
        known = iter(list(self.formats))
        while (left := pc.and_(pc.is_null(times), pc.is_valid(column))).true_count:
            index = pc.indices_nonzero(left)[0].as_py()
            form = next(known, None) or self._new_format(column[index].as_py(), index)
            read = pd.to_datetime(
                column.filter(left).to_pandas(), format=form, utc=True, errors="coerce"
            )
            times = pc.replace_with_mask(times, left, pa.array(read).cast(TIMESTAMP, safe=False))
        return times

    def _order_elsewhere(self, column: pa.Array) -> str:
        """The order of day and month, from the rest of the column, if this batch needs one."""
        ambiguous = pc.not_equal(*_day_and_month(column))
        if ambiguous.true_count and self.whole:
            for cells in self.whole():
                if order := _order_of(
                    _normalised(self._without_placeholders(values.trimmed(cells)))
                ):
                    return order
        problem = (
            "may have the day or the month first. Set source.dates to day_first or month_first."
        )
        refuse(ambiguous, problem)
        return ""

    def _new_format(self, value: str, index: int) -> str:
        dates = _DATES + _NUMERIC_DATES.get(self.order or "day_first", [])
        forms = [date + clock for date, clock in product(dates, _TIMES_OF_DAY)] + _OTHERS
        zone = "%z" if re.search(r"[+-]\d\d:\d\d$", value) else ""
        for form in (form + zone for form in forms):
            with suppress(ValueError):
                datetime.strptime(re.sub(r"(\.\d{6})\d+", r"\1", value), form)  # noqa: DTZ007
                if form not in self.formats:
                    self.formats.append(form)
                    return form
        if self.order and re.match(_DAY_AND_MONTH, value):
            raise BadValue(index, f"is not a {self.order} date. Correct it, or source.dates.")
        raise BadValue(index, _NOT_A_TIME)


def _iso(column: pa.Array) -> pa.Array | None:
    for kind in (TIMESTAMP, pa.timestamp("us")):
        with suppress(pa.ArrowInvalid):
            column[:16].cast(kind)  # fails fast
            return column.cast(kind).cast(TIMESTAMP)
    return None


def _unit_of(numbers: pa.Array) -> str:
    low, high = pc.min(numbers).as_py(), pc.max(numbers).as_py()
    if _SPREADSHEET_DAYS[0] <= low <= high <= _SPREADSHEET_DAYS[1]:
        refuse(
            pc.is_valid(numbers),
            "may count seconds or a spreadsheet's days. "
            "Set source.dates to seconds or spreadsheet.",
        )
    if 1.9e13 <= low <= high < 2.1e13:  # As milliseconds, they are in the 27th century.
        refuse(pc.is_valid(numbers), "is like a rounded 20240131093000. Save it with every digit.")
    first = abs(numbers.drop_null()[0].as_py())
    return next((unit for unit, limit in _LIMITS.items() if first < limit), "nanoseconds")


def _normalised(column: pa.Array) -> pa.Array:
    for pattern, replacement in _NORMALISATIONS:
        column = pc.replace_substring_regex(column, pattern, replacement)
    return column


def _day_and_month(column: pa.Array) -> list[pa.Array]:
    """The first two numbers of each numeric date, in the order written."""
    return [part.cast(pa.int8()) for part in pc.extract_regex(column, _DAY_AND_MONTH).flatten()]


def _order_of(column: pa.Array) -> str:
    """Whether the day or the month comes first, where some date shows it."""
    first, second = _day_and_month(column)
    for order, day in {"day_first": first, "month_first": second}.items():
        if (pc.max(day).as_py() or 0) > 12:
            return order
    return ""
