"""The rest of implicit's models, with repeatable results.

implicit weighs and fits; the lists are made here. Its own `recommend` lets seen pages back in, pads
with −1, breaks ties by position, and for BPR and LMF cannot use a history.
"""

from abc import abstractmethod
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from pydantic import Field

from wikirecs import settings
from wikirecs.data.visits import Visits
from wikirecs.errors import InputError
from wikirecs.recommenders.factors.als import ALS
from wikirecs.recommenders.factors.base import FactorRecommender
from wikirecs.recommenders.factors.solver import Factors
from wikirecs.recommenders.neighbours.bm25 import BM25
from wikirecs.recommenders.neighbours.item_item import ItemItem
from wikirecs.runtime.blas import one_blas_thread
from wikirecs.runtime.machine import require_memory
from wikirecs.runtime.ragged import Array, Ragged

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix


class Cosine(ItemItem):
    """Item-item cosine similarity of visit counts.

    As in Deshpande and Karypis (2004).
    """

    name = "cosine"

    def weigh(self, counts: "csr_matrix") -> Any:
        from implicit.nearest_neighbours import normalize

        return normalize(counts.T).T


class TFIDF(ItemItem):
    """Item-item cosine similarity of TF-IDF weights, with editors as the terms.

    As in Salton and Buckley (1988), with the square root of the count as the term frequency.
    """

    name = "tfidf"

    def weigh(self, counts: "csr_matrix") -> Any:
        from implicit.nearest_neighbours import normalize, tfidf_weight

        return normalize(tfidf_weight(counts.T)).T


class ImplicitBM25(BM25):
    """`bm25`, always with implicit's own search for neighbours."""

    name = "implicit_bm25"
    nearest = BM25.nearest_with_implicit


class ImplicitALS(ALS):
    """`als`, always fitted by implicit."""

    uses_implicit = True
    name = "implicit_als"
    train = ALS.train_with_implicit


class BPRSettings(settings.Settings):
    """Bayesian personalised ranking."""

    factors: int = Field(100, ge=1, description="Number of latent factors.")
    learning_rate: float = Field(0.01, gt=0, description="Learning rate of SGD.")
    regularisation: float = Field(0.01, ge=0, description="L2 regularisation of the factors.")
    iterations: int = Field(100, ge=1, description="Passes over the editor-page pairs.")
    seed: int = Field(0, ge=0, description="Seeds the starting factors and the sampling.")


class LMFSettings(settings.Settings):
    """Logistic matrix factorisation."""

    factors: int = Field(30, ge=1, description="Number of latent factors.")
    learning_rate: float = Field(1, gt=0, description="Initial learning rate of Adagrad.")
    regularisation: float = Field(0.6, ge=0, description="L2 regularisation of the factors.")
    iterations: int = Field(30, ge=1, description="Passes over the editors and pages.")
    seed: int = Field(0, ge=0, description="Seeds the starting factors and the sampling.")


class _Sampled(FactorRecommender):
    """Page factors from one of implicit's models that learn from sampled negatives.

    implicit can't fold a new history into these, so queries are fitted by least squares, as for
    ALS.
    """

    uses_implicit = True
    settings: BPRSettings | LMFSettings
    name: ClassVar[str]

    @abstractmethod
    def implicit_class(self) -> Any:
        """The class of implicit that does the fitting."""

    def fit(self, visits: Visits) -> None:
        from implicit.recommender_base import ModelFitError

        counts, chosen = visits.counts(), self.settings
        require_memory(
            16 * (chosen.factors + 2) * sum(counts.matrix.shape) + 320 * chosen.factors**2,
            f"{self.name} with {chosen.factors:,} factors",
            f"Lower model.{self.name}.factors.",
        )
        with one_blas_thread():
            model = self.implicit_class()(
                factors=chosen.factors,
                learning_rate=chosen.learning_rate,
                regularization=chosen.regularisation,
                iterations=chosen.iterations,
                num_threads=1,  # Threads would race, and each draws its own samples.
                random_state=chosen.seed,
            )
            try:
                model.fit(counts.matrix, show_progress=False)
            except ModelFitError:
                raise InputError(
                    f"Fitting {self.name} diverged. Lower model.{self.name}.learning_rate."
                ) from None
            factors = Factors.of(model.user_factors, model.item_factors)
            # A penalty of the size of an average direction keeps the weak ones from counting alike.
            penalty = np.trace(factors.gram) / len(factors.gram)
            self.keep(factors, penalty, counts.pages, visits.catalogue.n_pages)

    def confidences(self, history: Ragged, visits: Array) -> Array:
        return visits


class BPR(_Sampled):
    """Bayesian personalised ranking, which learns to put visited pages above the others.

    Maximises Σ log σ(x·y_visited − x·y_other) (Rendle and others, 2009).
    """

    Settings = BPRSettings
    search: ClassVar = {
        "factors": [32, 100],
        "learning_rate": [0.01, 0.05],
        "regularisation": [0.001, 0.01, 0.1],
    }
    name = "bpr"

    def implicit_class(self) -> Any:
        from implicit.cpu.bpr import BayesianPersonalizedRanking

        return BayesianPersonalizedRanking


class LMF(_Sampled):
    """Logistic matrix factorisation, which learns the probability of a visit.

    P(visit) = σ(x·y + biases) (Johnson, 2014).
    """

    Settings = LMFSettings
    search: ClassVar = {
        "factors": [16, 30, 64],
        "learning_rate": [0.3, 1],
        "regularisation": [0.1, 0.6, 5],
    }
    name = "lmf"

    def implicit_class(self) -> Any:
        from implicit.cpu.lmf import LogisticMatrixFactorization

        return LogisticMatrixFactorization
