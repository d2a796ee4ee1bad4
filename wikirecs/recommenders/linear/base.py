"""The base class of the linear models, and ranking by a dense matrix of scores."""

from abc import abstractmethod
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field

from wikirecs import settings
from wikirecs.data.batch import Batch
from wikirecs.data.visits import Visits
from wikirecs.recommenders.base import ArrayRecommender
from wikirecs.recommenders.linear.cooccurrence import Sequences
from wikirecs.recommenders.linear.ridge import NEIGHBOURS
from wikirecs.recommenders.neighbours.similarity import Neighbours
from wikirecs.recommenders.signals.base import Sums
from wikirecs.recommenders.top_k import best_columns, columns_of
from wikirecs.runtime.machine import in_chunks, require_memory
from wikirecs.runtime.ragged import Array, Ragged

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

# The sparse route's limits: the pages with most editors, and the pairs of visits to count.
MAX_PAGES, _MAX_PAIRS = 250_000, 4e9


class LinearSettings(settings.Settings):
    """What the linear models share."""

    dense_pages: int = Field(
        15_000, ge=0,
        description="Solve exactly for up to this many pages, which takes 4 bytes per pair of "
        "them. With more, regress each page on its nearest neighbours alone.",
    )  # fmt: skip


class LinearRecommender(ArrayRecommender):
    """Scores pages by the history's vector times a page-by-page matrix of weights."""

    settings: LinearSettings

    # Fitted state. Either `weights` or the three arrays of a sparse matrix are empty.
    pages: Array  # int32, ascending: each column's page
    weights: Array  # float32, shape (columns, columns)
    offsets: Array
    neighbours: Array
    values: Array
    visited: Array  # the number of pages in the fit data

    @abstractmethod
    def sequences(self, visits: Visits) -> Visits:
        """The visits that the model counts."""

    @abstractmethod
    def dense(self, sequences: Sequences) -> Array:
        """The exact weights: float32, shape (columns, columns)."""

    @abstractmethod
    def sparse(self, sequences: Sequences) -> "csr_matrix":
        """An approximation of those, with none below 0."""

    @abstractmethod
    def history(self, batch: Batch) -> Sums:
        """Each query's vector."""

    def fit(self, visits: Visits) -> None:
        sequences = Sequences.of(self.sequences(visits), MAX_PAGES, _MAX_PAIRS)
        self.pages, size = sequences.pages, len(sequences.pages)
        self.visited = np.array([np.count_nonzero(visits.editors_per_page)])
        self.weights = self.offsets = self.neighbours = self.values = np.empty(0, np.float32)
        if size <= self.settings.dense_pages:
            require_memory(12 * size**2, f"Solving for {size:,} pages", "Lower its dense_pages.")
            self.weights = self.dense(sequences)
        else:
            matrix = self.sparse(sequences)
            self.offsets, self.neighbours, self.values = matrix.indptr, matrix.indices, matrix.data

    def fit_note(self) -> str:
        size, visited = len(self.pages), int(self.visited[0])
        parts = [f"regresses each on its {NEIGHBOURS} nearest alone"] * (not len(self.weights))
        parts = [f"keeps to the {size:,} with most editors"] * (size < visited) + parts
        return f"can't be solved exactly for {visited:,} pages, so it {' and '.join(parts)}" * any(
            parts
        )

    def recommend(self, batch: Batch) -> Ragged:
        return self._rank(batch, batch.excluded)[0]

    def recommend_both(self, batch: Batch) -> tuple[Ragged, Ragged]:
        plain, filtered = self._rank(batch, batch.excluded, batch.seen.pages)
        return plain, filtered

    def _rank(self, batch: Batch, *excluded: Ragged) -> list[Ragged]:
        from scipy.sparse import csr_matrix

        history, size = self.history(batch), len(self.pages)
        history = Sums(columns_of(self.pages, history.keys), history.values)
        history = history.keep(history.keys.values < size)
        bans = [columns_of(self.pages, pages) for pages in excluded]
        if len(self.weights):
            cells = history.values.astype(np.float32), history.keys.values, history.keys.offsets
            vectors = csr_matrix(cells, (len(batch), size))

            def part(start: int, stop: int) -> list[Ragged]:
                scores, rows = vectors[start:stop] @ self.weights, np.arange(start, stop)
                scores[history.keys.lengths[rows] == 0] = -np.inf
                return [best_columns(scores, ban.take(rows), batch.k) for ban in bans]

            lists = [Ragged.stack(p) for p in zip(*in_chunks(part, len(batch), 128), strict=True)]
        else:
            matrix = csr_matrix((self.values, self.neighbours, self.offsets), (size, size))
            lists = Neighbours.of(matrix).rank(history.keys, history.values, batch.k, *bans)
        return [replace(columns, values=self.pages[columns.values]) for columns in lists]
