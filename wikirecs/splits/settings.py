"""The `[split]` settings."""

from datetime import date, datetime
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from wikirecs.data.summary import Ties
from wikirecs.runtime.clock import to_iso, to_time
from wikirecs.settings import Settings


def _moment(value: Any) -> str:
    """Normalise a date or time to ISO 8601, so that its format does not change a version."""
    text = value.isoformat() if isinstance(value, date) else str(value).strip()
    try:
        return text and to_iso(to_time(datetime.fromisoformat(text)))
    except ValueError:
        raise ValueError("write a date as 2013-11-02 or 2013-11-02T04:22:47Z") from None


Moment = Annotated[str, BeforeValidator(_moment)]


class SplitSettings(Settings):
    """How visits are divided into train, dev and test."""

    protocol: Literal[
        "time", "last", "window", "leave_k_out", "leave_one_out", "m_fold", "given"
    ] = Field("time", description="How to split. `time` keeps future visits out of training.")
    ties: Ties = Field(
        "basket",
        description="An editor's edits with equal times, which no column puts in order, are one "
        "basket and one query. `file` takes the file's order as true instead.",
    )
    dev_start: Moment = Field(
        "", description="`time` and `window`: when dev starts, in ISO 8601. Empty for automatic."
    )
    test_start: Moment = Field(
        "", description="`time` and `window`: when test starts, in ISO 8601. Empty for automatic."
    )
    max_queries: int = Field(
        50_000, ge=1, description="`time`: past this many, queries and then editors are sampled."
    )
    without_history: bool = Field(
        False, description="`time`: also make a query of an editor's very first visit."
    )
    held_out: float = Field(
        0, ge=0, lt=1,
        description="`time`: the share of editors to leave out of training. Only they are queried.",
    )  # fmt: skip
    window_days: float = Field(
        7, gt=0, le=36_500, description="`window`: the days ahead to predict."
    )
    hide: float = Field(
        0.2, gt=0,
        description="`leave_k_out` and `m_fold`: the share of editor-page pairs to hide or, "
        "from 1 up, the number per editor.",
    )  # fmt: skip
    folds: int = Field(
        0, ge=0, le=100,
        description="Number of rolling cuts, repeats or folds. 0 means 5 for `leave_k_out` and "
        "`m_fold`, and otherwise 1. Repeats share their test pairs, and each tests its own group "
        "of editors.",
    )  # fmt: skip
    fit_on_dev: bool = Field(
        True, description="Fit on train and dev for test. Otherwise on train alone, as papers do."
    )
    exclude_history: bool = Field(
        False, description="Exclude the whole history from every list, so that a return is a miss."
    )
    seed: int = Field(0, ge=0, description="Random seed for every choice in a split.")

    @property
    def n_folds(self) -> int:
        """The number of folds: `folds`, or the protocol's default if that is 0."""
        return self.folds or (5 if self.protocol in ("leave_k_out", "m_fold") else 1)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.hide >= 1 and not float(self.hide).is_integer():
            raise ValueError("hide must be a share below 1, or a whole number")
        if self.protocol == "m_fold" and self.n_folds < 3:
            raise ValueError("m_fold needs 3 folds or more: editors for train, dev and test")
        if self.protocol in ("last", "given") and self.n_folds > 1:
            raise ValueError(f"the {self.protocol} protocol has one fold; leave folds unset")
        if self.held_out and self.protocol != "time":
            raise ValueError("held_out belongs to the time protocol; m_fold also holds editors out")
        return self
