"""Item-item BM25."""

from typing import TYPE_CHECKING, Any, ClassVar

from pydantic import Field

from wikirecs.recommenders.neighbours.item_item import ItemItem, ItemItemSettings

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix


class BM25Settings(ItemItemSettings):
    """Similar pages by BM25, with pages as the documents and editors as the terms."""

    k1: float = Field(0.25, ge=0, description="BM25's K1: higher lets repeated visits count more.")
    b: float = Field(0.75, ge=0, le=1, description="BM25's B: higher discounts busy pages more.")


class BM25(ItemItem):
    """Item-item BM25 on visit counts, as implicit defines it.

    weight(e, p) = idf(e) · n (k1 + 1) / (n + k1 (1 − b + b · visits(p) / mean visits)), where n is
    editor e's visits to page p (Robertson and Zaragoza, 2009).
    """

    Settings = BM25Settings
    settings: BM25Settings
    search: ClassVar = {**ItemItem.search, "k1": [0.25, 1.2, 10, 100], "b": [0.25, 0.5, 0.75, 1]}
    name = "bm25"

    def weigh(self, counts: "csr_matrix") -> Any:
        from implicit.nearest_neighbours import bm25_weight

        return bm25_weight(counts.T, K1=self.settings.k1, B=self.settings.b).T
