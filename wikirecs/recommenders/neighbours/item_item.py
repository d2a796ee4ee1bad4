"""Item-item k-nearest-neighbour models, as implicit defines them."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from pydantic import Field

from wikirecs import settings
from wikirecs.data.visits import Visits
from wikirecs.recommenders.neighbours import similarity
from wikirecs.recommenders.neighbours.similarity import NeighbourRecommender, Neighbours
from wikirecs.runtime.machine import require_memory, threads

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix


class ItemItemSettings(settings.Settings):
    """Similar pages, by the editors that they share."""

    neighbours: int = Field(
        100, ge=1, description="How many similar pages are kept for each page, itself included."
    )


class ItemItem(NeighbourRecommender):
    """Item-item similarity by the products of raw visit counts.

    similarity(p, q) = Σ weight(e, p) · weight(e, q), over editors e, kept for each page's nearest
    neighbours (Deshpande and Karypis, 2004). Subclasses override `weigh`.
    """

    uses_implicit = True
    Settings = ItemItemSettings
    settings: ItemItemSettings
    search: ClassVar[Mapping[str, Sequence[Any]]] = {"neighbours": [20, 50, 100, 200]}
    name = "item_item"

    def weigh(self, counts: "csr_matrix") -> Any:
        """Turn visit counts into weights. Both are sparse, of shape (editors, pages)."""
        return counts

    def fit(self, visits: Visits) -> None:
        counts = visits.counts()
        with np.errstate(invalid="ignore"):
            weights = self.weigh(counts.matrix).tocsr().astype(np.float32)
        # On a tiny log an editor's IDF can be negative, which cancels in every product, or zero.
        weights.data = np.fmax(np.abs(weights.data), np.float32(1e-9))
        self.keep(self.nearest(weights).renumbered(counts.pages, visits.catalogue.n_pages))

    def nearest(self, weights: "csr_matrix") -> Neighbours:
        """Find the neighbours. Our search is the faster if most pages have two editors or fewer."""
        if 2 * np.count_nonzero(weights.getnnz(axis=0) <= 2) <= weights.shape[1]:
            return self.nearest_with_implicit(weights)
        count, setting = self.settings.neighbours, f"model.{self.name}.neighbours"
        return similarity.search(weights, weights, count, setting)

    def nearest_with_implicit(self, weights: "csr_matrix") -> Neighbours:
        """Find the neighbours with implicit's `all_pairs_knn`."""
        from implicit.nearest_neighbours import all_pairs_knn

        pages = weights.shape[1]
        count = min(self.settings.neighbours, pages)
        require_memory(
            44 * count * pages,
            f"Finding {count:,} neighbours for each of {pages:,} pages with implicit",
            f"Lower model.{self.name}.neighbours.",
        )
        similarity = all_pairs_knn(
            weights.astype(np.float64), K=count, num_threads=threads(), show_progress=False
        ).tocsr()
        similarity.eliminate_zeros()  # Its padding lands on page 0.
        return Neighbours.of(similarity)
