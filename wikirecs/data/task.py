"""What a model will be asked, so that it can learn for that."""

from dataclasses import dataclass
from typing import Literal

from wikirecs.runtime.clock import FOREVER

Exclusion = Literal["nothing", "current", "history"]


@dataclass(frozen=True)
class Task:
    """The rules of the queries that follow a fit. It says nothing of their targets."""

    # What no list may hold. The current page is excluded only until a pause of `burst_gap`.
    exclusion: Exclusion = "current"
    burst_gap: int = FOREVER
    # Whether targets come after the history, rather than being hidden from anywhere in it.
    ordered: bool = True
    # Whether all the fit data is older than every query.
    timed: bool = True
    # The microseconds ahead whose visits are all targets, or 0 for the next visit or basket alone.
    window: int = 0
