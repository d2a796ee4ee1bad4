"""The `[score]` settings."""

from collections.abc import Callable
from typing import Annotated, Any, Literal

from pydantic import Field, ValidationError, field_validator

from wikirecs.settings import Settings

Cutoff = Annotated[int, Field(ge=1, le=10_000)]


class ScoreSettings(Settings):
    """How lists are scored and compared."""

    k: Cutoff | Annotated[list[Cutoff], Field(min_length=1)] = Field(
        20,
        description="The length of each list, or several cut-offs. The verdict is at the largest.",
    )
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

    @field_validator("k", mode="wrap")
    @classmethod
    def _one_message(cls, k: Any, validate: Callable[[Any], Any]) -> Any:
        try:
            return validate(k)
        except ValidationError:
            raise ValueError("give a number from 1 to 10,000, or a list such as [5,20]") from None

    @property
    def cutoffs(self) -> list[int]:
        """The values of `k`, ascending."""
        return sorted({*self.k}) if isinstance(self.k, list) else [self.k]

    @property
    def length(self) -> int:
        """The length of each list."""
        return self.cutoffs[-1]
