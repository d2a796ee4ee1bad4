"""Neighbourhood rating predictors, on the residuals after editor and page biases (Koren, 2010).

prediction = mean + editor's bias + page's bias + Σ cosine · residual / (Σ cosine + damping)
"""

from abc import abstractmethod
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field

from wikirecs import settings
from wikirecs.recommenders.ratings.base import RatingRecommender
from wikirecs.runtime.kernel import kernel
from wikirecs.runtime.machine import require_memory
from wikirecs.runtime.ragged import Array, Ragged

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

_BIAS_ROUNDS = 10


class NeighbourSettings(settings.Settings):
    """The settings of `user_neighbours` and `item_neighbours`."""

    neighbours: int = Field(40, ge=1, description="Number of neighbours in a prediction.")
    bias_shrinkage: float = Field(
        5, gt=0, description="A bias is estimated as if it had this many more ratings of no bias."
    )
    damping: float = Field(
        0.1,
        gt=0,
        description="Added to the neighbours' total cosine, so that weak ones count less.",
    )


class _Neighbours(RatingRecommender):
    Settings = NeighbourSettings
    settings: NeighbourSettings
    search = {"neighbours": (20, 40, 80), "damping": (0.03, 0.1, 0.3, 1.0)}  # noqa: RUF012

    @abstractmethod
    def _votes(self, rated: Array, residuals: Array) -> tuple["csr_matrix", Array]:
        """For each page (a row), the cosine of each voter; and the voters' residuals."""

    def learn(self, rows: Ragged, ratings: Array) -> None:
        shrinkage, size = self.settings.bias_shrinkage, len(self.pages) + 1
        left, self.bias = ratings - self.mean, np.zeros(size)
        raters = np.bincount(rows.values, minlength=size)
        for _ in range(_BIAS_ROUNDS):
            sums = np.bincount(rows.owners, left - self.bias[rows.values], len(rows))
            own = (sums / (rows.lengths + shrinkage))[rows.owners]
            self.bias = np.bincount(rows.values, left - own, size) / (raters + shrinkage)
        # Only editors with ratings get a row, so that those who come later change nothing.
        self.offsets, self.columns = np.unique(rows.offsets), rows.values
        self.residuals = left - own - self.bias[rows.values]

    def estimate(self, rated: Array, ratings: Array) -> Array:
        left = ratings - self.mean - self.bias[rated]
        own = left.sum() / (len(left) + self.settings.bias_shrinkage)
        votes, residuals = self._votes(rated, left - own)
        pull = _weighted_means(
            votes.indptr,
            votes.indices,
            votes.data,
            residuals,
            self.settings.neighbours,
            self.settings.damping,
        )
        return self.bias + pull + float(self.mean + own)

    @cached_property
    def _by_editor(self) -> "csr_matrix":
        from scipy.sparse import csr_matrix

        shape = len(self.offsets) - 1, len(self.bias)
        return csr_matrix((self.residuals, self.columns, self.offsets), shape)

    @cached_property
    def _by_page(self) -> "csr_matrix":
        return self._by_editor.T.tocsr()


class UserNeighbours(_Neighbours):
    """Ratings, from the most similar editors who rated the page.

    User-based collaborative filtering (Resnick and others, 1994).
    """

    def _votes(self, rated: Array, residuals: Array) -> tuple["csr_matrix", Array]:
        cosines = (
            (residuals @ self._by_page[rated]) / self._norms / (np.linalg.norm(residuals) or 1)
        )
        votes = self._by_page.copy()
        votes.data, votes.indices = cosines[votes.indices], np.arange(votes.nnz, dtype=np.int32)
        return votes, self._by_page.data

    @cached_property
    def _norms(self) -> Array:
        return _row_norms(self._by_editor)


class ItemNeighbours(_Neighbours):
    """Ratings, from the most similar pages that the editor rated.

    Item-based collaborative filtering (Sarwar and others, 2001).
    """

    def _votes(self, rated: Array, residuals: Array) -> tuple["csr_matrix", Array]:
        return self._cosines[rated].T.tocsr(), residuals

    @cached_property
    def _cosines(self) -> "csr_matrix":
        pairs = min(np.square(np.diff(self.offsets), dtype=float).sum(), float(len(self.bias)) ** 2)
        remedy = "Lower clean.max_visits, or use user_neighbours."
        require_memory(24 * pairs, "item_neighbours", remedy)
        units = self._by_page.multiply(1 / _row_norms(self._by_page)[:, None]).tocsr()
        cosines = units @ units.T
        cosines.data[cosines.data < 0] = 0
        cosines.eliminate_zeros()
        return cosines


def _row_norms(matrix: "csr_matrix") -> Array:
    squares: Array = np.asarray(matrix.power(2).sum(axis=1)).ravel()
    return np.sqrt(squares).clip(min=1e-12)


@kernel
def _weighted_means(
    offsets: Array, voters: Array, cosines: Array, residuals: Array, most: int, damping: float
) -> Array:
    """For each page, over its `most` voters with the highest positive cosines."""
    means, best = np.zeros(len(offsets) - 1), np.empty(most, np.int64)
    for page in range(len(means)):
        kept = 0
        for cell in range(offsets[page], offsets[page + 1]):
            if cosines[cell] > (cosines[best[-1]] if kept == most else 0):
                kept = min(kept + 1, most)
                place = kept - 1
                while place and cosines[best[place - 1]] < cosines[cell]:
                    best[place] = best[place - 1]
                    place -= 1
                best[place] = cell
        total = damping
        for cell in best[:kept]:
            means[page] += cosines[cell] * residuals[voters[cell]]
            total += cosines[cell]
        means[page] /= total
    return means
