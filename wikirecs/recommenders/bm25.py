"""Item-item BM25."""

import numpy as np
from pydantic import Field

from wikirecs import settings
from wikirecs.batch import Batch
from wikirecs.ragged import Ragged
from wikirecs.recommenders.base import ArrayRecommender
from wikirecs.visits import Visits


class BM25Settings(settings.Settings):
    neighbours: int = Field(100, ge=1, description="Similar pages kept for each page.")
    k1: float = Field(0.25, ge=0, description="How much repeated visits add.")
    b: float = Field(0.75, ge=0, le=1, description="How much busy pages are discounted.")


class BM25(ArrayRecommender):
    """Item-item BM25 on visit counts, as implicit defines it."""

    Settings = BM25Settings
    settings: BM25Settings

    def fit(self, visits: Visits) -> None:
        from implicit.nearest_neighbours import BM25Recommender

        counts, chosen = visits.counts(), self.settings
        model = BM25Recommender(K=chosen.neighbours, K1=chosen.k1, B=chosen.b)
        model.fit(counts.matrix, show_progress=False)
        similar = model.similarity
        self.offsets = np.zeros(visits.catalogue.n_pages + 1, np.int64)
        self.offsets[counts.pages + 1] = np.diff(similar.indptr)
        self.offsets = self.offsets.cumsum()
        self.columns, self.scores = counts.pages[similar.indices], similar.data

    def recommend(self, batch: Batch) -> Ragged:
        from scipy.sparse import csr_matrix

        size, seen = len(self.offsets) - 1, batch.seen
        history = csr_matrix(
            (seen.visits, seen.pages.values, seen.pages.offsets), (len(batch), size)
        )
        sums = history @ csr_matrix((self.scores, self.columns, self.offsets), (size, size))
        return batch.best(Ragged(sums.indptr.astype(np.int64), sums.indices), sums.data)
