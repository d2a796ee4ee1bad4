"""The `[score]` settings."""

from typing import Literal

from pydantic import Field

from wikirecs.settings import Settings


class ScoreSettings(Settings):
    """How lists are scored and compared."""

    k: int = Field(20, ge=1, le=10_000, description="The length of each list.")
    average: Literal["editor", "query"] = Field(
        "editor", description="Average per editor and then over editors, or directly over queries."
    )
    reference: str = Field(
        "",
        description="The model that the others are compared with. Empty means `recent`, or else "
        "`popularity`, or else the first. For ratings it is the first that predicts them.",
    )
    slices: list[str] = Field(
        [],
        description="Columns of the log to slice scores by. Further columns with at most 12 "
        "different values are sliced by anyway.",
    )
    min_propensity: float = Field(
        0.01, gt=0, le=1,
        description="Smaller propensities are raised to this, which bounds their weights.",
    )  # fmt: skip
    positive_rating: float | Literal["auto"] = Field(
        "auto",
        description="Ratings from this up count as positive. `auto` is 3 on a scale of five stars, "
        "and else the middle of the log's scale.",
    )
