"""Item-to-item transitions within editors' sequences."""

from typing import ClassVar

import numpy as np
from pydantic import Field

from wikirecs import settings
from wikirecs.data.batch import Batch
from wikirecs.recommenders.signals.base import SignalRecommender, Sums, latest_pages


class TransitionsSettings(settings.Settings):
    """The `[model.transitions]` settings."""

    pages: int = Field(10, ge=1, le=100, description="The history's latest pages to start from.")
    fading: float = Field(1, ge=0, le=4, description="Recency decay exponent of those pages.")
    visits: int = Field(20, ge=1, le=200, description="The latest visits to follow from each.")
    reach: int = Field(5, ge=1, le=20, description="Steps to follow before and after each visit.")
    backward: float = Field(0.5, ge=0, le=1, description="Weight of a backward step.")


class Transitions(SignalRecommender):
    """Pages that anyone opened just after, or just before, the history's latest pages.

    Sequential rules (Ludewig and Jannach, 2018), in both directions and as of the query's moment.
    """

    Settings = TransitionsSettings
    settings: TransitionsSettings
    search: ClassVar = {"fading": [0.5, 1, 2], "reach": [1, 5, 15], "backward": [0, 0.5, 1]}

    def signal(self, batch: Batch) -> Sums:
        chosen = self.settings
        starts = latest_pages(batch, chosen.pages, chosen.fading)
        return follow(batch, starts, chosen.visits, chosen.reach, chosen.backward)


def follow(
    batch: Batch, starts: Sums, visits: int, reach: int, backward: float, arrivals: bool = False
) -> Sums:
    """Score the pages within `reach` steps of each start's last `visits` visits.

    Each start shares its weight among its visits, and a page n steps away gets 1/n of that.
    """
    found, steps = batch.view.visits_around(starts.keys, visits, reach, arrivals)
    followed = np.bincount(found.sources[steps == 0], minlength=len(starts.values))
    nearness = 1 / np.arange(1, reach + 1)
    by_step = np.concatenate([backward * nearness[::-1], [0], nearness])
    shares = starts.values / np.maximum(followed, 1)
    sums = Sums.of(found.pages, shares[found.sources] * by_step[steps + reach])
    return sums.keep(sums.values > 0)
