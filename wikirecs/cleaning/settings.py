"""The `[clean]` settings."""

from typing import Self

from pydantic import ConfigDict, Field, model_validator

from wikirecs.runtime.clock import FOREVER, HOUR
from wikirecs.settings import Settings


class CleanSettings(Settings):
    """The cleaning settings: which edits and editors to keep."""

    # So that an id needs no quotes.
    model_config = ConfigDict(coerce_numbers_to_str=True)

    min_visits: int = Field(5, ge=1, description="Drop editors with fewer visits than this.")
    max_visits: int = Field(10_000, ge=1, description="Drop editors with more visits than this.")
    drop_top_pages: int = Field(
        0, ge=0, description="Drop this many of the pages with the most editors."
    )
    collapse_bursts: bool = Field(
        True, description="Count consecutive edits by one editor to one page as one visit."
    )
    burst_hours: float = Field(
        0, ge=0, le=1_000_000,
        description="Hours of pause that end a burst. 0 means no limit on a wiki, and otherwise 1.",
    )  # fmt: skip
    keep_editors: list[str] = Field(
        [],
        description="Names or ids of editors to keep, even as bots or with any number of visits.",
    )
    drop_editors: list[str] = Field([], description="Names or ids of editors to drop.")

    def burst_gap(self, wiki: bool) -> int:
        """The pause that ends a burst, in microseconds."""
        return round(self.burst_hours * HOUR) or (FOREVER if wiki else HOUR)

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.min_visits > self.max_visits:
            raise ValueError("min_visits is above max_visits, so no editor could stay")
        if both := {*self.keep_editors} & {*self.drop_editors}:
            raise ValueError(f"{min(both)!r} is in both keep_editors and drop_editors")
        return self
