"""The personal-frequency baseline."""

import numpy as np

from wikirecs.data.batch import Batch
from wikirecs.data.visits import Visits
from wikirecs.recommenders.base import ArrayRecommender
from wikirecs.recommenders.filling import fill, most_popular
from wikirecs.runtime.ragged import Array, Ragged


class Frequent(ArrayRecommender):
    """History pages by number of visits, ties latest first; filled up from `popularity`.

    Known as P-TopFreq, or GP-TopFreq with the filling (Li and others, 2023).
    """

    # Fitted state.
    popular: Array  # int32 pages, most editors first

    def fit(self, visits: Visits) -> None:
        self.popular = most_popular(visits)

    def recommend(self, batch: Batch) -> Ragged:
        pages, visits, _ = batch.seen
        order = np.argsort((pages.owners << 32) - visits, kind="stable")
        most = pages.scored(visits).select(pages.like(order)).head(batch.k + batch.excluded.lengths)
        return fill(batch, batch.first(most), self.popular)
