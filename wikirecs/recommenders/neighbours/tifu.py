"""TIFU-KNN: next-basket recommendation from an editor's own frequencies and their neighbours'."""

from typing import TYPE_CHECKING, ClassVar

import numpy as np
from pydantic import Field

from wikirecs import settings
from wikirecs.data.batch import Batch
from wikirecs.data.visits import Visits
from wikirecs.recommenders.base import ArrayRecommender
from wikirecs.recommenders.signals.base import Sums
from wikirecs.recommenders.top_k import best_columns, columns_of
from wikirecs.runtime.machine import in_chunks
from wikirecs.runtime.ragged import Array, Ragged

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
    Euclidean distance (Hu, He, Gao and Zhang, 2020).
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

    _matrices: tuple["csr_matrix", "csr_matrix", Array] | None = None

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

        by_editor, by_page, squares = self._fitted()
        own, alpha = self.vectors(batch.history, batch.steps_back), self.settings.alpha
        known = own.keep(own.keys.values < by_page.shape[0])
        cells = known.values.astype(np.float32), known.keys.values, known.keys.offsets
        queries = csr_matrix(cells, (len(batch), by_page.shape[0]))
        themselves = columns_of(self.editors, Ragged.of(batch.editors[:, None]))

        def part(start: int, stop: int) -> list[Ragged]:
            rows = np.arange(start, stop)
            # The squared distance, less the query's own square, negated.
            nearness = 2 * (queries[start:stop] @ by_page).toarray() - squares
            near = best_columns(nearness, themselves.take(rows), self.settings.neighbours)
            shares = ((1 - alpha) / near.lengths.clip(1))[near.owners].astype(np.float32)
            mean = csr_matrix((shares, near.values, near.offsets), nearness.shape) @ by_editor
            mine = Sums(own.keys.take(rows), own.keys.like(own.values).take(rows).values)
            bans = batch.excluded.take(rows), mine.keys
            others = Sums(Ragged(mean.indptr.astype(np.int64), mean.indices), mean.data)
            # Of the very many pages that only others have, few can be listed.
            new = _highest(others, batch.k + bans[0].lengths + bans[1].lengths).without(mine.keys)
            shared = others.keep(mine.keys.holds(others.keys))
            scores = new.plus(Sums(mine.keys, shared.at(mine.keys) + alpha * mine.values))
            return [scores.without(ban).ranked(batch.k) for ban in bans]

        size = min(max(4_000_000 // len(self.editors), 1), 64)
        plain, filtered = zip(*in_chunks(part, len(batch), size), strict=True)
        return Ragged.stack(plain), Ragged.stack(filtered)

    def _fitted(self) -> tuple["csr_matrix", "csr_matrix", Array]:
        """The editors' vectors, their transpose, and their squared lengths."""
        from scipy.sparse import csr_matrix

        if not self._matrices:
            matrix = csr_matrix((self.values, self.pages, self.offsets))
            squares = np.add.reduceat(np.square(self.values), self.offsets[:-1])
            self._matrices = matrix, matrix.T.tocsr(), squares
        return self._matrices


def _highest(sums: Sums, counts: Array) -> Sums:
    """Each row's `counts` highest values and any that tie with them, in no order."""
    rows = sums.keys.like(sums.values)
    least = [
        np.partition(row, -count)[-count] if len(row) > count else -np.inf
        for row, count in zip(rows, counts, strict=True)
    ]
    return sums.keep(sums.values >= np.repeat(np.array(least, np.float32), rows.lengths))
