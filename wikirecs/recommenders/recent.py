"""Where the editor has just been."""

from wikirecs.batch import Batch
from wikirecs.ragged import Ragged
from wikirecs.recommenders.base import ArrayRecommender
from wikirecs.recommenders.filling import fill, most_popular
from wikirecs.visits import Visits


class Recent(ArrayRecommender):
    """History pages, latest first; filled up from `popularity`."""

    def fit(self, visits: Visits) -> None:
        self.popular = most_popular(visits)

    def recommend(self, batch: Batch) -> Ragged:
        latest = batch.seen.pages.head(batch.k + batch.excluded.lengths)
        return fill(batch, batch.first(latest), self.popular)
