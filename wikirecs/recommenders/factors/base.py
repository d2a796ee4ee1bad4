"""Ranking by page factors: fold in each history, and find the exact top k by inner product."""

from abc import abstractmethod
from typing import TYPE_CHECKING

import numpy as np

from wikirecs.data.batch import Batch
from wikirecs.recommenders.base import ArrayRecommender
from wikirecs.recommenders.factors import kernels
from wikirecs.recommenders.factors.solver import ALL_STEPS, Factors, transform, whitener
from wikirecs.runtime.blas import one_blas_thread
from wikirecs.runtime.machine import in_chunks
from wikirecs.runtime.ragged import Array, Ragged

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

# About the most cosines of queries with table rows that a thread holds.
_COSINES = 20_000_000


class FactorRecommender(ArrayRecommender):
    """Scores a page by its vector times the query's. A subclass's `fit` calls `keep`.

    The query's vector is always the weighted least-squares fit to its history, as in ALS. So a
    history that is newer than the fit counts, and so does an editor whom the fit never saw.
    """

    # Fitted state.
    table: Array  # float32 unit vectors, shape (rows, factors), which page vectors are sums of
    pages: Array  # int32: the page of each column
    column_of: Array  # int32, shape (n_pages + 1,)

    @abstractmethod
    def confidences(self, history: Ragged, visits: Array) -> Array:
        """Each history page's confidence, against 1 for an unvisited page.

        `visits` holds the visit counts. It and the result have the shape of `history.values`.
        """

    def keep(self, factors: Factors, penalty: float, pages: Array, n_pages: int) -> None:
        """Store the factors of `pages`, whitened, and indexed as `kernels.top` needs."""
        table = transform(factors.table, whitener(factors.gram, penalty))
        lengths = np.sqrt(np.einsum("rf,rf->r", table, table))
        self.table = np.divide(table, lengths[:, None], out=table, where=lengths[:, None] > 0)
        terms = factors.terms
        self.term_starts, self.term_rows = terms.indptr, terms.indices
        self.weights = terms.data * lengths[terms.indices]
        self.index_starts, self.columns, self.reaches = _index(terms, self.weights)
        self.farthest = self.reaches[self.index_starts[:-1].clip(max=terms.nnz - 1)]
        self.pages = pages[factors.columns]
        # One column past the end stands for every page that the fit never saw.
        self.column_of = np.full(n_pages + 1, len(pages), np.int32)
        self.column_of[self.pages] = np.arange(len(pages))

    def recommend(self, batch: Batch) -> Ragged:
        return self._rank(batch, batch.excluded, batch.excluded)[0]

    def recommend_both(self, batch: Batch) -> tuple[Ragged, Ragged]:
        plain, filtered = self._rank(batch, batch.excluded, batch.seen.pages)
        return plain, filtered

    def _rank(self, batch: Batch, *excluded: Ragged) -> list[Ragged]:
        history, terms = self._history(batch), (self.term_starts, self.term_rows, self.weights)
        index = self.index_starts, self.columns, self.reaches, self.farthest
        bans = [(rows.offsets, self.column_of.take(rows.values, mode="clip")) for rows in excluded]
        queries = np.zeros((len(batch), self.table.shape[1]), np.float32)
        lists = np.full((len(batch), 2, max(1, min(batch.k, len(self.pages)))), -1, np.int32)
        scores = np.full(lists.shape, -np.inf)

        def work(start: int, stop: int) -> None:
            kernels.solve(history, terms, self.table, ALL_STEPS, 1.0, queries, start, stop)
            unit, found = queries[start:stop], lists[start:stop]
            unit /= np.linalg.norm(unit, axis=1, keepdims=True).clip(min=1e-30)
            own_bans = tuple((ends[start:], columns) for ends, columns in bans)
            kernels.top(
                unit, unit @ self.table.T, terms, self.table, index, self.pages, own_bans,
                scores[start:stop], found,
            )  # fmt: skip

        # Larger chunks multiply faster, but a small batch should still be shared between cores.
        most = min(max(_COSINES // len(self.table), 32), 512)
        with one_blas_thread():
            in_chunks(work, len(batch), min(most, max(16, (len(batch) + 1) // 2)))
        variants = zip(
            *(part[:, :, : batch.k].swapaxes(0, 1) for part in (lists, scores)), strict=True
        )
        return [
            Ragged.from_dense(best, (best >= 0).sum(axis=1)).scored(own[best >= 0])
            for best, own in variants
        ]

    def _history(self, batch: Batch) -> kernels.Sparse:
        """Confidences, as queries × columns."""
        from scipy.sparse import csr_matrix

        seen = batch.seen
        known = self.column_of.take(seen.pages.values, mode="clip") < len(self.pages)
        pages = seen.pages.keep(known)
        values = self.confidences(pages, seen.visits[known]).astype(np.float32)
        cells = values, self.column_of[pages.values], pages.offsets.astype(np.int32)
        matrix = csr_matrix(cells, (len(batch), len(self.pages)))
        matrix.sort_indices()
        return matrix.indptr, matrix.indices, matrix.data


def _index(terms: "csr_matrix", weights: Array) -> kernels.Sparse:
    """For each table row, the pages that use it and their reach, by descending reach."""
    reach = np.add.reduceat(np.abs(weights), terms.indptr[:-1])
    order = np.argsort(-reach, kind="stable").astype(np.int32)
    by_row = terms[order].tocsc()
    columns = order[by_row.indices]
    return by_row.indptr, columns, reach[columns]
