"""The ways to read ambiguous times. Settings import this, so it imports no parser."""

from typing import Literal

Dates = Literal["auto", "day_first", "month_first", "seconds", "milliseconds", "spreadsheet"]
