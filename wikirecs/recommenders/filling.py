"""Padding short lists with popular or recently visited pages."""

from dataclasses import replace

import numpy as np

from wikirecs.data.batch import Batch
from wikirecs.data.visits import Visits
from wikirecs.runtime.ragged import Array, Ragged


def most_popular(visits: Visits) -> Array:
    """The visited pages, by descending number of distinct editors: int32, (visited pages,)."""
    editors = visits.editors_per_page
    pages = np.flatnonzero(editors).astype(np.int32)
    return pages[np.argsort(-editors[pages], kind="stable")]


def fill(batch: Batch, lists: Ragged, order: Array, scores: Array | None = None) -> Ragged:
    """Pad each list up to k with the first allowed pages of `order`, an int32 array of pages.

    They have no scores, unless `scores` gives one for each of `order`.
    """
    needed = _needed(batch, lists)
    fillers = Ragged.spans(np.zeros_like(needed), np.minimum(needed, len(order)))
    pages = fillers.like(order[fillers.values])
    return batch.first(
        join(lists, pages if scores is None else pages.scored(scores[fillers.values]))
    )


def fill_with_latest(batch: Batch, lists: Ragged) -> Ragged:
    """Pad each list up to k with the pages that anyone visited most recently."""
    return batch.first(join(lists, batch.view.latest_pages(_needed(batch, lists))))


def _needed(batch: Batch, lists: Ragged) -> Array:
    """How many padding pages each list needs at worst: int64, shape (queries,)."""
    return np.where(lists.lengths < batch.k, batch.k + batch.excluded.lengths, 0)


def join(first: Ragged, second: Ragged) -> Ragged:
    """Concatenate two ragged arrays row by row.

    >>> join(Ragged.of([[1], []]), Ragged.of([[2], [3]])).tolist()
    [[1, 2], [3]]
    """
    both = Ragged.stack([first, second]).take(np.arange(2 * len(first)).reshape(2, -1).T.ravel())
    return replace(both, offsets=both.offsets[::2].copy())
