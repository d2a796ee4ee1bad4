"""RP3beta: a three-step random walk from the history's pages, through their editors."""

from typing import ClassVar

import numpy as np
from pydantic import Field

from wikirecs import settings
from wikirecs.data.batch import Batch
from wikirecs.data.visits import Visits
from wikirecs.recommenders.neighbours.similarity import NeighbourRecommender, search
from wikirecs.runtime.ragged import Array


class WalkSettings(settings.Settings):
    """The `[model.walk]` settings."""

    neighbours: int = Field(100, ge=1, description="Similar pages kept for each page.")
    alpha: float = Field(1, ge=0, le=2, description="The power of each step's probability.")
    beta: float = Field(0.3, ge=0, le=2, description="How much busy pages are discounted.")
    fading: float = Field(1, ge=0, le=4, description="Recency decay exponent of history pages.")


class Walk(NeighbourRecommender):
    """RP3beta (Paudel and others, 2016), where the n-th latest history page weighs n^−fading.

    similarity(p, q) = Σ (editors(p) × pages(e))^−alpha × editors(q)^−beta, over editors e of both.
    """

    Settings = WalkSettings
    settings: WalkSettings
    search: ClassVar = {"alpha": [0.5, 1], "beta": [0, 0.3, 0.6], "fading": [0.5, 1, 2]}

    def fit(self, visits: Visits) -> None:
        counts, chosen = visits.counts(), self.settings
        source, target = counts.matrix, counts.matrix.copy()
        pages = np.diff(source.indptr).astype(np.float64)
        editors = np.bincount(source.indices).astype(np.float64)[source.indices]
        source.data = (editors * np.repeat(pages, np.diff(source.indptr))) ** -chosen.alpha
        target.data = editors**-chosen.beta
        found = search(source, target, chosen.neighbours, "model.walk.neighbours")
        self.keep(found.renumbered(counts.pages, visits.catalogue.n_pages))

    def weigh_history(self, batch: Batch) -> Array:
        return (1.0 + batch.seen.pages.positions) ** -self.settings.fading
