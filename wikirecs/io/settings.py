"""The settings for reading a user's table."""

from typing import Any

from pydantic import Field, field_validator

from wikirecs.io.date_kinds import Dates
from wikirecs.settings import Settings


class TableSettings(Settings):
    """How to read a user's table."""

    separator: str = Field(
        "", max_length=4, description="What separates a table's fields. Empty to detect it."
    )
    quote: str = Field(
        "",
        pattern=r"^(.?|none)$",
        description="The character that quotes a table's fields, or `none`. Empty to detect it.",
    )
    encoding: str = Field(
        "", description="The text's encoding, such as `cp1252`. Empty to detect it."
    )
    sheet: str = Field("", description="Which sheet of a workbook to read, if it has several.")
    columns: dict[str, str] = Field(
        {},
        description='The table\'s names for our columns, as in `{editor = "who"}`. For a file with '
        "no header, their positions, as in `{editor = 1, page = 2, timestamp = 3}`.",
    )
    dates: Dates = Field(
        "auto",
        description="How to read times that are ambiguous: the order of day and month, or what a "
        "number counts (`spreadsheet` counts days from 1900).",
    )

    @field_validator("separator", mode="before")
    @classmethod
    def _parse_tab(cls, separator: Any) -> Any:
        return "\t" if separator in ("tab", r"\t") else separator

    @field_validator("encoding")
    @classmethod
    def _known(cls, name: str) -> str:
        try:
            "a".encode(name or "utf-8")
        except LookupError:
            raise ValueError(f"{name!r} is no text encoding. Try utf-8 or cp1252") from None
        return name

    @field_validator("columns", mode="before")
    @classmethod
    def _parse_positions(cls, columns: Any) -> Any:
        """A list names the columns of a file with no header, in order."""
        if isinstance(columns, list):
            columns = {name: position for position, name in enumerate(columns, 1) if name}
        if isinstance(columns, dict):
            return {ours: str(theirs) for ours, theirs in columns.items()}
        return columns
