"""EASE: a linear autoencoder of the set of pages that an editor has visited."""

from typing import TYPE_CHECKING, ClassVar

import numpy as np
from pydantic import Field

from wikirecs.data.batch import Batch
from wikirecs.data.visits import Visits
from wikirecs.recommenders.linear import ridge
from wikirecs.recommenders.linear.base import LinearRecommender, LinearSettings
from wikirecs.recommenders.linear.cooccurrence import Sequences, Weighting
from wikirecs.recommenders.signals.base import Sums
from wikirecs.runtime.ragged import Array

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix


class EASESettings(LinearSettings):
    """The `[model.ease]` settings."""

    regularisation: float = Field(200, gt=0, description="L2 regularisation of the weights.")


class EASE(LinearRecommender):
    """Each page by ridge regression on all the others that its editors have visited.

    B = I − P / diag(P), where P = (XᵀX + λI)⁻¹ and X is binary (Steck, 2019).
    """

    Settings = EASESettings
    settings: EASESettings
    search: ClassVar = {"regularisation": [10, 30, 100, 300, 1000, 3000]}

    def sequences(self, visits: Visits) -> Visits:
        return visits.take(~visits.is_return)

    def dense(self, sequences: Sequences) -> Array:
        return ease_weights(sequences, self.settings.regularisation)

    def sparse(self, sequences: Sequences) -> "csr_matrix":
        return sparse_ease_weights(sequences, self.settings.regularisation)

    def history(self, batch: Batch) -> Sums:
        return Sums(batch.seen.pages, np.ones(len(batch.seen.visits)))


def ease_weights(sequences: Sequences, penalty: float) -> Array:
    """B, for sequences without repeats: float32, shape (columns, columns)."""
    weights = ridge.inverse(sequences.dense(_all_pairs(sequences)), penalty)
    weights /= -weights.diagonal()
    np.fill_diagonal(weights, 0)
    return weights


def sparse_ease_weights(sequences: Sequences, penalty: float) -> "csr_matrix":
    """An approximation of `ease_weights`, for any number of pages."""
    pairs = _all_pairs(sequences)
    return ridge.solve_sparse(sequences, ridge.Regression(pairs, pairs, penalty), own=False)


def _all_pairs(sequences: Sequences) -> Weighting:
    return Weighting(np.zeros(1), None, np.ones(len(sequences.columns)))
