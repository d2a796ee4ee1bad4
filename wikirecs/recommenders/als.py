"""Implicit-feedback alternating least squares."""

import numpy as np
from pydantic import Field

from wikirecs import settings
from wikirecs.batch import Batch
from wikirecs.ragged import Ragged
from wikirecs.recommenders.base import ArrayRecommender
from wikirecs.visits import Visits


class ALSSettings(settings.Settings):
    factors: int = Field(200, ge=1, description="Numbers that describe each editor and page.")
    regularisation: float = Field(0.01, gt=0, description="Penalty on large factors.")
    iterations: int = Field(15, ge=1, description="Rounds of fitting.")
    k1: float = Field(100, ge=0, description="How much repeated visits add.")
    b: float = Field(0.25, ge=0, le=1, description="How much busy pages are discounted.")
    seed: int = Field(0, ge=0, description="Seed of the starting factors.")


class ALS(ArrayRecommender):
    """Implicit-feedback ALS on BM25-weighted visit counts."""

    Settings = ALSSettings
    settings: ALSSettings

    def fit(self, visits: Visits) -> None:
        from implicit.cpu.als import AlternatingLeastSquares
        from implicit.nearest_neighbours import bm25_weight
        from threadpoolctl import threadpool_limits

        counts, chosen = visits.counts(), self.settings
        with threadpool_limits(1, "blas"):
            model = AlternatingLeastSquares(
                factors=chosen.factors,
                regularization=chosen.regularisation,
                iterations=chosen.iterations,
                random_state=chosen.seed,
            )
            model.fit(bm25_weight(counts.matrix.T, chosen.k1, chosen.b).T.tocsr(), False)
        self.pages, self.factors = counts.pages, model.item_factors

    def recommend(self, batch: Batch) -> Ragged:
        lists = []
        for history, excluded in zip(batch.seen.pages, batch.excluded, strict=True):
            columns = np.searchsorted(self.pages, history).clip(max=len(self.pages) - 1)
            query = self.factors[columns[self.pages[columns] == history]].sum(axis=0)
            scores, count = -(self.factors @ query), min(batch.k + len(excluded), len(self.pages))
            best = np.sort(np.argpartition(scores, count - 1)[:count])
            lists.append(self.pages[best[np.argsort(scores[best], kind="stable")]])
        return batch.first(lists)
