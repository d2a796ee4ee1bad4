"""Filling short lists up with popular or fresh pages."""

import numpy as np

from wikirecs.data.batch import Batch
from wikirecs.data.visits import Visits
from wikirecs.runtime.ragged import Array, Ragged


def most_popular(visits: Visits) -> Array:
    """The visited pages, by their number of distinct editors."""
    editors = visits.editors_per_page
    pages = np.flatnonzero(editors).astype(np.int32)
    return pages[np.argsort(-editors[pages], kind="stable")]


def fill(batch: Batch, lists: Ragged, order: Array) -> Ragged:
    """`lists`, each followed by the first pages of `order` that it may still take."""
    needed = _needed(batch, lists)
    fillers = Ragged.spans(np.zeros_like(needed), np.minimum(needed, len(order)))
    return batch.first(join(lists, fillers.like(order[fillers.values])))


def fill_with_latest(batch: Batch, lists: Ragged) -> Ragged:
    """`lists`, each followed by the pages that anyone visited last."""
    return batch.first(join(lists, batch.view.latest_pages(_needed(batch, lists))))


def _needed(batch: Batch, lists: Ragged) -> Array:
    """How many fillers each list may have to be offered."""
    return np.where(lists.lengths < batch.k, batch.k + batch.excluded.lengths, 0)


def join(first: Ragged, second: Ragged) -> Ragged:
    """Each row of `first`, followed by the same row of `second`."""
    both = Ragged.stack([first, second]).take(np.arange(2 * len(first)).reshape(2, -1).T.ravel())
    return Ragged(both.offsets[::2].copy(), both.values)
