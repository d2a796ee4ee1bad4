"""The most-recently-used baseline."""

from typing import Literal

from pydantic import Field

from wikirecs import settings
from wikirecs.data.batch import Batch
from wikirecs.data.visits import Visits
from wikirecs.recommenders.base import ArrayRecommender
from wikirecs.recommenders.filling import fill, fill_with_latest, most_popular
from wikirecs.runtime.ragged import Array, Ragged


class RecentSettings(settings.Settings):
    """The `[model.recent]` settings."""

    fill: Literal["popular", "latest"] = Field(
        "popular",
        description="What follows the history: `popularity`, or everyone's latest pages.",
    )


class Recent(ArrayRecommender):
    """History pages, latest first; filled up from `popularity`.

    The recency model of repeat consumption (Anderson and others, 2014), as a ranking.
    """

    Settings = RecentSettings
    settings: RecentSettings

    # Fitted state.
    popular: Array  # int32 pages, most editors first

    def fit(self, visits: Visits) -> None:
        self.popular = most_popular(visits)

    def recommend(self, batch: Batch) -> Ragged:
        lists = batch.first(batch.seen.pages.head(batch.k + batch.excluded.lengths))
        if self.settings.fill == "latest":
            lists = fill_with_latest(batch, lists)
        return fill(batch, lists, self.popular)
