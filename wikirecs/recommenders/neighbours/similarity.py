"""Top-k neighbour search, its compact storage, and ranking from it.

The similarity of page q to page p is the sum, over editors e, of source[e, p] × target[e, q], for
any positive weights. A query's score for q sums that over the pages of its history.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from wikirecs.data.batch import Batch
from wikirecs.recommenders.base import ArrayRecommender
from wikirecs.recommenders.neighbours import kernels
from wikirecs.runtime.machine import in_chunks, require_memory, threaded_map
from wikirecs.runtime.progress import track
from wikirecs.runtime.ragged import Array, Ragged

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix


class Neighbours(NamedTuple):
    """A compressed sparse page-by-page similarity matrix.

    Page p's neighbours are the sum of the runs from `offsets[p]` to `offsets[p + 1]`.

    A run is `lengths` of the `slots` from `starts` on, with their `values` times its `scales`.
    Most runs are the top of one editor's list, which is stored once for all of their pages.
    Slots stand for `pages`, in an order that keeps a run's sums close together in memory.
    """

    offsets: Array
    starts: Array
    lengths: Array
    scales: Array
    slots: Array
    values: Array
    pages: Array

    @staticmethod
    def of(similarity: "csr_matrix") -> "Neighbours":
        """Build from a sparse similarity matrix of shape (pages, pages)."""
        size = similarity.shape[0]
        return Neighbours(
            np.arange(size + 1),
            similarity.indptr[:-1].astype(np.int64),
            np.diff(similarity.indptr).astype(np.int32),
            np.ones(size, np.float32),
            similarity.indices.astype(np.int32, copy=False),
            similarity.data.astype(np.float32, copy=False),
            np.arange(size, dtype=np.int32),
        )

    def renumbered(self, pages: Array, n_pages: int) -> "Neighbours":
        """A copy in which page `j` is `pages[j]` (ascending), of `n_pages` in all."""
        runs = np.zeros(n_pages + 1, np.int64)
        runs[pages + 1] = np.diff(self.offsets)
        return self._replace(offsets=runs.cumsum(), pages=pages[self.pages])

    def rows(self, pages: Array) -> "csr_matrix":
        """The similarity matrix's rows for `pages`: float32, shape (len(pages), all pages)."""
        from scipy.sparse import csr_matrix

        runs = Ragged.spans(self.offsets[pages], self.offsets[pages + 1])
        starts = self.starts[runs.values]
        cells = Ragged.spans(starts, starts + self.lengths[runs.values])
        values = self.values[cells.values] * self.scales[runs.values][cells.owners]
        places = runs.owners[cells.owners], self.pages[self.slots[cells.values]]
        return csr_matrix((values, places), (len(pages), len(self.offsets) - 1))

    def rank(self, history: Ragged, weights: Array, k: int, *excluded: Ragged) -> list[Ragged]:
        """The top k pages for each weighted history, once for each of one or two `excluded`.

        `weights` has the shape of `history.values`.
        """
        size = len(self.offsets) - 1
        keys = np.zeros((len(history), len(excluded), max(1, min(k, size))), np.int64)
        # Kernels check no bounds, and a later catalogue can have more pages.
        known = history.values < size
        history = history.keep(known)
        queries = history.offsets, history.values, weights[known].astype(np.float32)
        both = excluded[0], excluded[-1]
        bans = tuple((rows.offsets, np.minimum(rows.values, size)) for rows in both)
        in_chunks(
            lambda start, stop: kernels.rank(start, queries, tuple(self), bans, keys[start:stop]),
            len(history),
            256,
        )
        lists = []
        for best in keys[:, :, :k].swapaxes(0, 1):
            found = Ragged.from_dense(best, np.count_nonzero(best, axis=1))
            scores, pages = kernels.unpack(found.values)
            lists.append(found.like(pages).scored(scores))
        return lists


class NeighbourRecommender(ArrayRecommender):
    """Scores pages as neighbours of the history's pages. A subclass's `fit` calls `keep`."""

    def keep(self, neighbours: Neighbours) -> None:
        """Store the neighbours as array attributes, which `save` writes."""
        vars(self).update(neighbours._asdict())

    @property
    def neighbours(self) -> Neighbours:
        """The fitted neighbours."""
        return Neighbours(*(getattr(self, name) for name in Neighbours._fields))

    def weigh_history(self, batch: Batch) -> Array:
        """Each history page's weight, in the shape of `batch.seen.pages.values`."""
        return batch.seen.visits

    def recommend(self, batch: Batch) -> Ragged:
        return self._rank(batch, batch.excluded)[0]

    def recommend_both(self, batch: Batch) -> tuple[Ragged, Ragged]:
        plain, filtered = self._rank(batch, batch.excluded, batch.seen.pages)
        return plain, filtered

    def _rank(self, batch: Batch, *excluded: Ragged) -> list[Ragged]:
        return self.neighbours.rank(batch.seen.pages, self.weigh_history(batch), batch.k, *excluded)


def search(source: "csr_matrix", target: "csr_matrix", count: int, setting: str) -> Neighbours:
    """Exactly the `count` most similar pages to each, itself included; ties go to the lower page.

    Both matrices are editors × pages, with the same cells filled. `setting` names `count`.
    """
    size = target.shape[1]
    count = min(count, size)
    is_shared = np.bincount(target.indices, minlength=size) > 1
    require_memory(
        100 * target.nnz + 12 * count * int(is_shared.sum()),
        f"Finding {count:,} neighbours for each of {size:,} pages",
        f"Lower {setting}.",
    )
    shared_pages = np.diff(
        np.searchsorted(np.flatnonzero(is_shared[target.indices]), target.indptr)
    )
    busiest_first = np.argsort(-shared_pages, kind="stable")
    source, target = threaded_map(lambda matrix: matrix[busiest_first], (source, target))
    source, target = (matrix.astype(np.float32, copy=False) for matrix in (source, target))
    by_page, target_by_page = threaded_map(lambda matrix: matrix.T.tocsr(), (source, target))
    heaviest = _heaviest(target, count)
    weights, listed = kernels.unpack(heaviest.values)

    shared = np.flatnonzero(is_shared).astype(np.int32)
    shared = shared[np.argsort(by_page.indices[by_page.indptr[shared]], kind="stable")]
    taken, extras, rests = _search_shared(
        by_page[shared], target_by_page[shared].T.tocsr(), (heaviest.offsets, listed, weights),
        shared, size, count,
    )  # fmt: skip
    del source, target, target_by_page

    # A page with one editor needs no search: its neighbours are that editor's whole list.
    lengths = heaviest.lengths.astype(np.int32)[by_page.indices]
    lengths[Ragged.spans(by_page.indptr[shared], by_page.indptr[shared + 1]).values] = taken
    # Each shared page gets one more run, after its editors'.
    order = np.argsort(shared)
    ends = by_page.indptr[shared[order] + 1]
    lengths = np.insert(lengths, ends, extras.lengths[order])
    starts = np.insert(heaviest.offsets[by_page.indices], ends, len(listed) + extras.offsets[order])
    runs = Ragged.from_lengths(np.diff(by_page.indptr) + is_shared, starts).keep(lengths > 0)
    scales = np.insert(by_page.data, ends, 1)[lengths > 0]
    slots, pages = kernels.renumber(np.concatenate([listed, extras.values]), size)
    values = np.concatenate([weights, rests])
    return Neighbours(runs.offsets, runs.values, lengths[lengths > 0], scales, slots, values, pages)


def _heaviest(target: "csr_matrix", count: int) -> Ragged:
    """The keys of each editor's `count` heaviest pages, best first."""
    keys = Ragged(target.indptr, -kernels.pack(target.data, target.indices))
    for row in keys:
        row.sort()
    top = keys.head(count)
    return top.like(-top.values)


def _search_shared(
    by_page: "csr_matrix",
    by_editor: "csr_matrix",
    heaviest: kernels.Sparse,
    shared: Array,
    size: int,
    count: int,
) -> tuple[Array, Ragged, Array]:
    """The lengths of the editors' runs, each page's further neighbours, and their values."""
    column_of = np.full(size, -1, np.int32)
    column_of[shared] = np.arange(len(shared))
    taken = np.zeros(by_page.nnz, np.int32)
    pages, editors = ((m.indptr, m.indices, m.data) for m in (by_page, by_editor))
    lists = heaviest[0], heaviest[1], column_of[heaviest[1]], heaviest[2]

    def work(start: int, stop: int) -> tuple[Ragged, Array]:
        keys = np.zeros((stop - start, count), np.int64)
        rests = np.zeros(keys.shape, np.float32)
        kernels.search(start, pages, editors, lists, shared, column_of, taken, keys, rests)
        advance(stop - start)
        left = rests > 0
        return Ragged.from_lengths(left.sum(axis=1), kernels.unpack(keys[left])[1]), rests[left]

    with track("Finding neighbours", len(shared)) as advance:
        extras, rests = zip(*in_chunks(work, len(shared), 1 + 800_000 // count), strict=True)
    return taken, Ragged.stack(extras), np.concatenate(rests)
