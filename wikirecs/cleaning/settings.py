"""The `[clean]` settings."""

from typing import Self

from pydantic import Field, model_validator

from wikirecs.settings import Settings


class CleanSettings(Settings):
    """Which edits and editors count."""

    min_visits: int = Field(5, ge=1, description="Drop editors with fewer visits than this.")
    max_visits: int = Field(10_000, ge=1, description="Drop editors with more visits than this.")
    drop_top_pages: int = Field(
        0, ge=0, description="Drop this many of the pages with the most editors."
    )
    collapse_bursts: bool = Field(
        True, description="Count consecutive edits by one editor to one page as one visit."
    )

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.min_visits > self.max_visits:
            raise ValueError("min_visits is above max_visits, so no editor could stay")
        return self
