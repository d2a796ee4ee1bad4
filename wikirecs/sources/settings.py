"""The `[source]` table: which files hold the edits, and how to read them."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from wikirecs.io.date_kinds import Dates
from wikirecs.settings import Settings


class DumpSettings(Settings):
    """Which of Wikimedia's `mediawiki_history` dumps to download."""

    wiki: str = Field(
        "", pattern=r"^[a-z0-9_]*$", description="The wiki's database name, such as `enwiki`."
    )
    snapshot: str = Field(
        "",
        pattern=r"^(\d{4}-\d\d)?$",
        description="The month in which the dump was made, such as `2026-09`. Wikimedia keeps two.",
    )
    months: list[Annotated[str, Field(pattern=r"^\d{4}(-(0[1-9]|1[0-2]))?$")]] = Field(
        [],
        description="Months (`2026-08`) or years (`2025`) whose files are wanted. Empty for all.",
    )
    url: str = Field(
        "https://dumps.wikimedia.org/other/mediawiki_history",
        pattern=r"^https?://",
        description="Where the dumps, or a mirror of them, are served.",
    )
    folder: str = Field("dumps", description="Where downloads are kept.")

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if bool(self.wiki) != bool(self.snapshot):
            raise ValueError("A dump needs both a wiki and a snapshot, such as enwiki and 2026-09.")
        return self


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

    @field_validator("columns", mode="before")
    @classmethod
    def _parse_positions(cls, columns: Any) -> Any:
        """A list names the columns of a file with no header, in order."""
        if isinstance(columns, list):
            columns = {name: position for position, name in enumerate(columns, 1) if name}
        if isinstance(columns, dict):
            return {ours: str(theirs) for ours, theirs in columns.items()}
        return columns


class SourceSettings(TableSettings):
    """Files of edits: tables, MediaWiki XML exports and `mediawiki_history` dumps."""

    edits: list[str] = Field([], description="Files of edits, or folders of them, oldest first.")
    kind: Literal["auto", "wiki", "other"] = Field(
        "auto",
        description="Whether the log is a wiki's, to which Wikipedia's cleaning rules apply. "
        "`auto` decides from the kind of file and the names of its columns.",
    )
    dump: DumpSettings = Field(default_factory=DumpSettings, description="Dumps to download.")

    @property
    def given(self) -> bool:
        """Whether there is anything to import."""
        return bool(self.edits or self.dump.wiki)
