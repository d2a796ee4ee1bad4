"""The time-decay baseline: frequent and recent pages of the history."""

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
    """The `[model.decay]` settings."""

    hours: float = Field(1, gt=0, description="Time scale of the decay, in hours.")
    fading: float = Field(0.5, ge=0, le=4, description="Decay exponent. 0 counts visits.")


class Decay(ArrayRecommender):
    """History pages by Σ (1 + age / hours)^−fading over visits; filled up from `popularity`.

    This is the base-level activation of ACT-R (Anderson and Schooler, 1991).
    """

    Settings = DecaySettings
    settings: DecaySettings
    search: ClassVar = {"hours": [0.01, 0.1, 1, 24], "fading": [0.25, 0.5, 0.75, 1, 1.5]}

    # Fitted state.
    popular: Array  # int32 pages, most editors first

    def fit(self, visits: Visits) -> None:
        self.popular = most_popular(visits)

    def recommend(self, batch: Batch) -> Ragged:
        sums = Sums.of(batch.history, faded(batch, self.settings.hours, self.settings.fading))
        return fill(batch, sums.without(batch.excluded).ranked(batch.k), self.popular)


def ages(batch: Batch) -> Array:
    """Hours from each history visit to its query's moment: float64, shape of `history.values`."""
    hours: Array = (batch.moments[batch.times.owners] - batch.times.values).clip(0) / HOUR
    return hours


def faded(batch: Batch, hours: float, fading: float) -> Array:
    """Each history visit's weight after power-law decay: float64, shape of `history.values`."""
    return (1 + ages(batch) / hours) ** -fading
