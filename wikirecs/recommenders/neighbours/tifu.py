"""TIFU-KNN: next-basket recommendation from an editor's own frequencies and their neighbours'."""

from typing import TYPE_CHECKING, ClassVar

import numpy as np
from pydantic import Field

from wikirecs import settings
from wikirecs.data.batch import Batch
from wikirecs.data.visits import Visits
from wikirecs.recommenders.base import ArrayRecommender
from wikirecs.recommenders.filling import join
from wikirecs.recommenders.neighbours.similarity import Neighbours
from wikirecs.recommenders.signals.base import Sums
from wikirecs.recommenders.top_k import best_columns, columns_of
from wikirecs.runtime.machine import in_chunks
from wikirecs.runtime.ragged import Array, Ragged, scores_of

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix


class TIFUSettings(settings.Settings):
    """The `[model.tifu]` settings. The defaults are the paper's for the TaFeng shop."""

    neighbours: int = Field(300, ge=1, description="Number of nearest editors.")
    groups: int = Field(7, ge=1, description="Number of groups that a history's baskets fall into.")
    within_decay: float = Field(0.9, gt=0, le=1, description="Decay per basket within a group.")
    group_decay: float = Field(0.7, gt=0, le=1, description="Decay per group.")
    alpha: float = Field(0.7, ge=0, le=1, description="Weight of the editor's own frequencies.")


class TIFU(ArrayRecommender):
    """Pages by the editor's time-decayed frequencies, mixed with those of the nearest editors.

    score = α · own vector + (1 − α) · the mean vector of the other editors who are nearest by
    Euclidean distance (Hu, He, Gao and Zhang, 2020). A page that scores 0 is not listed.
    """

    Settings = TIFUSettings
    settings: TIFUSettings
    search: ClassVar = {
        "neighbours": [100, 300, 900],
        "groups": [3, 7],
        "group_decay": [0.4, 0.7, 0.9],
        "alpha": [0.2, 0.7, 0.9],
    }

    # Fitted state: the editors with visits, ascending, and their vectors as a sparse matrix.
    editors: Array
    offsets: Array
    pages: Array
    values: Array

    _matrices: tuple["csr_matrix", Array] | None = None

    def fit(self, visits: Visits) -> None:
        rows = visits.by_editor
        vectors = self.vectors(rows, rows.like(visits.steps).below_last())
        self.editors, self._matrices = np.flatnonzero(rows.lengths), None
        self.offsets, self.pages = np.unique(vectors.keys.offsets), vectors.keys.values
        self.values = vectors.values.astype(np.float32)

    def vectors(self, history: Ragged, steps_back: Array) -> Sums:
        """Each row's mean over groups of the mean over a group's baskets, both with decay.

        The groups are equal, but the oldest also takes the baskets that are left over.
        """
        chosen = self.settings
        baskets = steps_back[history.offsets[:-1][history.owners]] + 1
        groups = np.minimum(baskets, chosen.groups)
        size = baskets // groups
        group = np.minimum(steps_back // size, groups - 1)
        own_size = np.where(group == groups - 1, baskets - size * (groups - 1), size)
        weights = chosen.within_decay ** (steps_back - group * size) * chosen.group_decay**group
        return Sums.of(history, weights / own_size / groups)

    def recommend(self, batch: Batch) -> Ragged:
        return self.recommend_both(batch)[0]

    def recommend_both(self, batch: Batch) -> tuple[Ragged, Ragged]:
        from scipy.sparse import csr_matrix

        by_page, squares = self._fitted()
        own, alpha = self.vectors(batch.history, batch.steps_back), self.settings.alpha
        known = own.keep(own.keys.values < by_page.shape[0])
        cells = known.values.astype(np.float32), known.keys.values, known.keys.offsets
        queries = csr_matrix(cells, (len(batch), by_page.shape[0]))
        themselves = columns_of(self.editors, Ragged.of(batch.editors[:, None]))

        def nearest(start: int, stop: int) -> Ragged:
            # The squared distance, less the query's own square, negated.
            nearness = 2 * (queries[start:stop] @ by_page).toarray() - squares
            asking = themselves.take(np.arange(start, stop))
            return best_columns(nearness, asking, self.settings.neighbours)

        chunk = min(max(4_000_000 // len(self.editors), 1), 64)
        near = Ragged.stack(in_chunks(nearest, len(batch), chunk))
        used = np.flatnonzero(np.bincount(near.values))
        near = columns_of(used, near).scored((1 - alpha) / near.lengths[near.owners])
        # The vectors to be summed are those of these editors, and then the queries' own.
        theirs = Ragged(self.offsets, self.pages).scored(self.values).take(used)
        vectors = Ragged.stack([theirs, own.keys.scored(own.values)])
        own_rows = len(used) + np.arange(len(batch), dtype=np.int32)
        rows = join(near, Ragged.of(own_rows[:, None]).scored(np.full(len(batch), alpha)))
        side = max(len(vectors), vectors.values.max(initial=0) + 1)
        ends = np.pad(vectors.offsets, (0, side - len(vectors)), "edge")
        square = Neighbours.of(csr_matrix((scores_of(vectors), vectors.values, ends), (side, side)))
        plain, filtered = square.rank(rows, scores_of(rows), batch.k, batch.excluded, own.keys)
        return plain, filtered

    def _fitted(self) -> tuple["csr_matrix", Array]:
        """The editors' vectors as pages × editors, and their squared lengths."""
        from scipy.sparse import csr_matrix

        if not self._matrices:
            matrix = csr_matrix((self.values, self.pages, self.offsets))
            squares = np.add.reduceat(np.square(self.values), self.offsets[:-1])
            self._matrices = matrix.T.tocsr(), squares
        return self._matrices
