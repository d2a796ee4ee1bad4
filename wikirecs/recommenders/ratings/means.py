"""The mean-rating baselines."""

import numpy as np

from wikirecs.recommenders.ratings.base import RatingRecommender
from wikirecs.runtime.ragged import Array, Ragged


class GlobalMean(RatingRecommender):
    """The mean of all ratings."""

    def learn(self, rows: Ragged, ratings: Array) -> None:
        pass

    def estimate(self, rated: Array, ratings: Array) -> Array:
        return np.full(len(self.pages) + 1, self.mean)


class UserMean(GlobalMean):
    """The mean of the editor's ratings, or of all if they have none."""

    def estimate(self, rated: Array, ratings: Array) -> Array:
        return np.full(len(self.pages) + 1, ratings.mean() if len(ratings) else self.mean)


class ItemMean(RatingRecommender):
    """The mean of the page's ratings, or of all if it has none."""

    # Fitted state.
    means: Array  # float64, shape (pages + 1,)

    def learn(self, rows: Ragged, ratings: Array) -> None:
        self.means = np.append(
            np.bincount(rows.values, ratings) / np.bincount(rows.values), self.mean
        )

    def estimate(self, rated: Array, ratings: Array) -> Array:
        return self.means
