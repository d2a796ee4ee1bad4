"""The base class of rating predictors."""

from abc import abstractmethod

import numpy as np

from wikirecs.data.batch import Batch
from wikirecs.data.visits import Visits
from wikirecs.errors import InputError
from wikirecs.recommenders.base import ArrayRecommender
from wikirecs.runtime.ragged import Array, Ragged


class RatingRecommender(ArrayRecommender):
    """A model that predicts ratings, and lists the pages of the fit with the highest predictions.

    Subclasses number the pages of the fit from 0, and give any other page the next number.
    """

    # Fitted state.
    pages: Array  # int32, ascending: the rated pages
    scale: Array  # float64: the lowest, the mean and the highest rating

    @abstractmethod
    def learn(self, rows: Ragged, ratings: Array) -> None:
        """Fit on each editor's distinct pages, and their latest `ratings`: float64, (pairs,)."""

    @abstractmethod
    def estimate(self, rated: Array, ratings: Array) -> Array:
        """Predict one editor's rating of every page: float64, shape (pages + 1,).

        `rated` and `ratings` are their history. The last entry is for any page that the fit lacks.
        """

    def fit(self, visits: Visits) -> None:
        if visits.rating is None:
            raise InputError(
                f"{type(self).__name__} predicts ratings, but the log has no `rating` column. "
                "Name it in source.columns, or choose other models."
            )
        rows = visits.by_editor
        latest = _latest(rows)
        self.pages, columns = np.unique(rows.values[latest], return_inverse=True)
        ratings = visits.rating[latest]
        self.scale = np.array([ratings.min(), ratings.mean(), ratings.max()])
        self.learn(rows.keep(latest).like(columns), ratings)

    @property
    def mean(self) -> float:
        """The mean rating of the fit data."""
        return float(self.scale[1])

    def predict(self, batch: Batch, pages: Ragged) -> Array:
        """Predicted ratings, clipped to the scale: float64, in the shape of `pages.values`."""
        estimates = (self._estimates(batch, i)[self._columns(row)] for i, row in enumerate(pages))
        return np.concatenate(list(estimates)).clip(self.scale[0], self.scale[2])

    def recommend(self, batch: Batch) -> Ragged:
        def best(query: int) -> Ragged:
            estimates = self._estimates(batch, query)[:-1]
            count = min(batch.k + len(batch.excluded[query]), len(estimates))
            good = np.flatnonzero(estimates >= np.partition(estimates, -count)[-count])
            return Ragged.of([self.pages[good]]).best_first(estimates[good]).head(count)

        return batch.first(Ragged.stack([Ragged.of([]), *map(best, range(len(batch)))]))

    def _estimates(self, batch: Batch, query: int) -> Array:
        history = batch.history[query][::-1]
        pages, latest = np.unique(history, return_index=True)
        # A history read from a wiki has no ratings.
        ratings = (
            batch.ratings[query][::-1][latest] if batch.ratings else np.full(len(pages), self.mean)
        )
        return self.estimate(self._columns(pages), ratings)

    def _columns(self, pages: Array) -> Array:
        at = np.searchsorted(self.pages, pages)
        return np.where(self.pages.take(at, mode="clip") == pages, at, len(self.pages))


def _latest(rows: Ragged) -> Array:
    """For each visit, whether it is its editor's last to the page."""
    first, cells = rows.find(rows), np.arange(len(rows.values))
    last = np.zeros(len(cells), np.int64)
    np.maximum.at(last, first, cells)
    return np.equal(last[first], cells)
