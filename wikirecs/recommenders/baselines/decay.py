"""Where the editor has been often and lately."""

from typing import ClassVar

from pydantic import Field

from wikirecs import settings
from wikirecs.data.batch import Batch
from wikirecs.data.visits import Visits
from wikirecs.recommenders.base import ArrayRecommender
from wikirecs.recommenders.filling import fill, most_popular
from wikirecs.recommenders.signals.base import Sums
from wikirecs.runtime.clock import HOUR
from wikirecs.runtime.ragged import Array, Ragged


class DecaySettings(settings.Settings):
    hours: float = Field(1, gt=0, description="The age at which a visit starts to fade.")
    fading: float = Field(0.5, ge=0, le=4, description="How fast it fades. 0 counts visits.")


class Decay(ArrayRecommender):
    """History pages by Σ (1 + age / hours)^−fading over visits; filled up from `popularity`."""

    Settings = DecaySettings
    settings: DecaySettings
    search: ClassVar = {"hours": [0.01, 0.1, 1, 24], "fading": [0.25, 0.5, 0.75, 1, 1.5]}

    def fit(self, visits: Visits) -> None:
        self.popular = most_popular(visits)

    def recommend(self, batch: Batch) -> Ragged:
        sums = Sums.of(batch.history, faded(batch, self.settings.hours, self.settings.fading))
        return fill(batch, sums.without(batch.excluded).top(batch.k).keys, self.popular)


def ages(batch: Batch) -> Array:
    """Hours from each visit of the history to its query's moment."""
    hours: Array = (batch.moments[batch.times.owners] - batch.times.values).clip(0) / HOUR
    return hours


def faded(batch: Batch, hours: float, fading: float) -> Array:
    """What is left of each visit of the history."""
    return (1 + ages(batch) / hours) ** -fading
