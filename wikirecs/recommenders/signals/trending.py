"""Recent popularity."""

from typing import ClassVar

import numpy as np
from pydantic import Field

from wikirecs import settings
from wikirecs.data.batch import Batch
from wikirecs.recommenders.signals.base import SignalRecommender, Sums


class TrendingSettings(settings.Settings):
    """The `[model.trending]` settings."""

    arrivals: int = Field(
        2000, ge=1, le=100_000,
        description="How many of everyone's latest first visits to a page to look at.",
    )  # fmt: skip


class Trending(SignalRecommender):
    """Pages by how many editors have just come to them, where the latest count for most.

    Known as RecentPop or DecayPop (Ji and others, 2020).
    """

    Settings = TrendingSettings
    settings: TrendingSettings
    search: ClassVar = {"arrivals": [100, 300, 1000, 2000, 5000]}

    def signal(self, batch: Batch) -> Sums:
        return trend(batch, self.settings.arrivals)


def trend(batch: Batch, count: int) -> Sums:
    """Score pages by everyone's last `count` arrivals, with weights that fall from 1 to 0."""
    pages = batch.view.latest_arrivals(count)
    back = pages.offsets[1:][pages.owners] - 1 - np.arange(len(pages.values))
    return Sums.of(pages, 1 - back / count)
