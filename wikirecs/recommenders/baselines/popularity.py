"""The most-popular baseline."""

import numpy as np

from wikirecs.data.batch import Batch
from wikirecs.data.visits import Visits
from wikirecs.recommenders.base import ArrayRecommender
from wikirecs.recommenders.filling import fill, most_popular
from wikirecs.runtime.ragged import Array, Ragged


class Popularity(ArrayRecommender):
    """Pages by number of distinct editors in the fit data.

    Known as TopPop (Cremonesi, Koren and Turrin, 2010).
    """

    # Fitted state.
    popular: Array  # int32 pages, most editors first
    editors: Array  # float32: each one's number of editors

    def fit(self, visits: Visits) -> None:
        self.popular = most_popular(visits)
        self.editors = visits.editors_per_page[self.popular].astype(np.float32)

    def recommend(self, batch: Batch) -> Ragged:
        return fill(batch, batch.history.head(0), self.popular, self.editors)
