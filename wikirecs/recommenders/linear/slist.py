"""SLIST: a linear model of which pages follow which."""

from typing import TYPE_CHECKING, ClassVar

from pydantic import Field

from wikirecs.data.batch import Batch
from wikirecs.data.visits import Visits
from wikirecs.recommenders.linear import ridge
from wikirecs.recommenders.linear.base import LinearRecommender, LinearSettings
from wikirecs.recommenders.linear.cooccurrence import Sequences, decays
from wikirecs.recommenders.signals.base import Sums
from wikirecs.runtime.ragged import Array

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix


class SLISTSettings(LinearSettings):
    """The `[model.slist]` settings."""

    past: float = Field(0.6, ge=0, le=0.95, description="Decay per step back from the last visit.")
    future: float = Field(0.6, ge=0, le=0.95, description="Decay per step on from the next visit.")
    similarity: float = Field(
        2, ge=0, description="Weight of reconstructing each whole sequence, beside transitions."
    )
    regularisation: float = Field(100, gt=0, description="L2 regularisation of the weights.")


class SLIST(LinearRecommender):
    """The next pages by ridge regression on the latest ones, with whole sequences as a prior.

    B = (SᵀS + αXᵀX + λI)⁻¹ (SᵀT + αXᵀX). At each cut of a sequence, S holds the visits before it
    and T those after, decaying with their distance. X holds whole sequences, each over the root of
    its length (Choi and others, 2021, with no limit on the diagonal and no weights by date).
    """

    Settings = SLISTSettings
    settings: SLISTSettings
    search: ClassVar = {
        "past": [0.4, 0.6, 0.8],
        "future": [0.4, 0.6, 0.8],
        "similarity": [0, 2, 10],
        "regularisation": [30, 100, 500],
    }

    def sequences(self, visits: Visits) -> Visits:
        return visits

    def dense(self, sequences: Sequences) -> Array:
        return ridge.solve_dense(sequences, self._regression(sequences))

    def sparse(self, sequences: Sequences) -> "csr_matrix":
        return ridge.solve_sparse(sequences, self._regression(sequences))

    def history(self, batch: Batch) -> Sums:
        weights = decays(self.settings.past)
        is_near = batch.steps_back < len(weights)
        return Sums.of(batch.history.keep(is_near), weights[batch.steps_back[is_near]])

    def _regression(self, sequences: Sequences) -> ridge.Regression:
        s = self.settings
        return ridge.next_item(sequences, s.past, s.future, s.regularisation, s.similarity)
