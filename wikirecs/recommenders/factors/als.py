"""Implicit-feedback alternating least squares."""

from typing import TYPE_CHECKING, ClassVar

import numpy as np
from pydantic import Field

from wikirecs import settings
from wikirecs.data.visits import Visits
from wikirecs.recommenders.factors import solver
from wikirecs.recommenders.factors.base import FactorRecommender
from wikirecs.recommenders.factors.solver import Factors
from wikirecs.runtime.blas import one_blas_thread
from wikirecs.runtime.machine import require_memory, threads
from wikirecs.runtime.ragged import Array, Ragged

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix


class ALSSettings(settings.Settings):
    """Alternating least squares on BM25 weights, with pages as the documents."""

    factors: int = Field(200, ge=1, description="Number of latent factors.")
    regularisation: float = Field(0.01, ge=1e-6, description="L2 regularisation of the factors.")
    iterations: int = Field(15, ge=1, description="Rounds of fitting editors and then pages.")
    k1: float = Field(100, ge=0, description="BM25's K1: higher lets repeated visits count more.")
    b: float = Field(0.25, ge=0, le=1, description="BM25's B: higher discounts busy pages more.")
    seed: int = Field(0, ge=0, description="Seeds the starting factors.")


class ALS(FactorRecommender):
    """Implicit-feedback ALS on BM25-weighted visit counts.

    Minimises Σ c (p − x·y)² + λ (‖X‖² + ‖Y‖²), where p is 1 for a visited page and c is its
    confidence (Hu, Koren and Volinsky, 2008).
    """

    Settings = ALSSettings
    settings: ALSSettings
    search: ClassVar = {
        "factors": [32, 64, 128, 200],
        "regularisation": [0.01, 1, 100],
        "k1": [1.2, 100],
        "b": [0.25, 0.75],
    }
    name = "als"

    # Fitted state.
    page_visits: Array  # float32, shape (n_pages,)
    sizes: Array  # the numbers of visited pages and of visits

    def fit(self, visits: Visits) -> None:
        counts, n_pages = visits.counts(), visits.catalogue.n_pages
        self.page_visits = np.bincount(visits.page, minlength=n_pages).astype(np.float32)
        self.sizes = np.array([len(counts.pages), len(visits)])
        matrix = counts.matrix
        pages = Ragged(matrix.indptr, counts.pages[matrix.indices])
        matrix.data = self.confidences(pages, matrix.data).astype(np.float32)
        with one_blas_thread():
            self.keep(self.train(matrix), self.settings.regularisation, counts.pages, n_pages)

    def confidences(self, history: Ragged, visits: Array) -> Array:
        """implicit's `bm25_weight`, for any history against the fit's pages."""
        (n_pages, n_visits), k1, b = self.sizes, self.settings.k1, self.settings.b
        # An editor of nearly every page would get an IDF of 0 or less, making visits dislikes.
        idf = np.maximum(np.log(n_pages) - np.log1p(history.lengths), 1 / n_pages)
        length = 1 - b + b * self.page_visits[history.values] * float(n_pages / n_visits)
        weights: Array = visits * (k1 + 1) / (k1 * length + visits) * idf[history.owners]
        return weights

    def train(self, confidence: "csr_matrix") -> Factors:
        """Fit the factors. The solver blends the columns, so the longer side goes there."""
        if np.count_nonzero(confidence.getnnz(axis=1)) <= confidence.shape[1]:
            return self._solve(confidence)
        pages = self._solve(confidence[confidence.getnnz(axis=1) > 0].T.tocsr()).editors
        return Factors.of(pages[:0], pages)

    def _solve(self, confidence: "csr_matrix") -> Factors:
        chosen, rows = self.settings, confidence.shape[0]
        crowded = int(np.count_nonzero(confidence.getnnz(axis=0) > solver.MOST_BLENDED))
        longest = int(np.diff(confidence.indptr).max())
        self._require(4 * rows + 2 * crowded + threads() * longest, confidence.nnz)
        return solver.train(
            confidence, chosen.factors, chosen.regularisation, chosen.iterations, chosen.seed
        )

    def train_with_implicit(self, confidence: "csr_matrix") -> Factors:
        """Fit the factors with implicit's solver."""
        from implicit.cpu.als import AlternatingLeastSquares

        self._require(2 * sum(confidence.shape), confidence.nnz)
        model = AlternatingLeastSquares(
            factors=self.settings.factors,
            regularization=self.settings.regularisation,
            iterations=self.settings.iterations,
            num_threads=threads(),
            random_state=self.settings.seed,
        )
        model.fit(confidence, show_progress=False)
        return Factors.of(model.user_factors, model.item_factors)

    def _require(self, vectors: int, pairs: int) -> None:
        factors = self.settings.factors
        require_memory(
            4 * factors * vectors + 320 * factors**2 + 80 * pairs,
            f"ALS with {factors:,} factors",
            f"Lower model.{self.name}.factors.",
        )
