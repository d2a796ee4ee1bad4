"""The `[source]` table: which files hold the edits, and how to read them."""

from typing import Annotated, Literal, Self

from pydantic import ConfigDict, Field, model_validator

from wikirecs.io.settings import TableSettings
from wikirecs.settings import Settings


class DumpSettings(Settings):
    """Which of Wikimedia's `mediawiki_history` dumps to download."""

    wiki: str = Field(
        "", pattern=r"^[a-z0-9_]*$", description="The wiki's database name, such as `enwiki`."
    )
    snapshot: str = Field(
        "",
        pattern=r"^(\d{4}-\d\d)?$",
        description="The last whole month in the dump, such as `2026-09`. Wikimedia keeps two.",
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


class SourceSettings(TableSettings):
    """Files of edits: tables, MediaWiki XML exports and `mediawiki_history` dumps."""

    # So that an id needs no quotes.
    model_config = ConfigDict(coerce_numbers_to_str=True)

    edits: list[str] = Field([], description="Files of edits, or folders of them, oldest first.")
    kind: Literal["auto", "wiki", "other"] = Field(
        "auto",
        description="Whether the log is a wiki's, to which Wikipedia's cleaning rules apply. "
        "`auto` decides from the kind of file and the names of its columns.",
    )
    filter: str = Field(
        "", max_length=10_000,
        description="Keep only the rows for which this holds, as in `Quantity > 0`.",
    )  # fmt: skip
    ignore_items: list[str] = Field(
        [], description="Ids or names of items whose rows are left out."
    )
    dump: DumpSettings = Field(default_factory=DumpSettings, description="Dumps to download.")

    @property
    def given(self) -> bool:
        """Whether there is anything to import."""
        return bool(self.edits or self.dump.wiki)
