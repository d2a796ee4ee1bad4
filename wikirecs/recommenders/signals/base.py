"""Sparse scores per query, and the base class of the models that rank by one signal."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from wikirecs.data.batch import Batch
from wikirecs.data.catalogue_view import CatalogueView
from wikirecs.data.visits import Visits
from wikirecs.errors import NO_CATALOGUE, InputError
from wikirecs.recommenders.base import ArrayRecommender
from wikirecs.recommenders.filling import join
from wikirecs.recommenders.neighbours.kernels import pack, unpack
from wikirecs.runtime.kernel import kernel
from wikirecs.runtime.machine import in_chunks, threads
from wikirecs.runtime.ragged import Array, Ragged

T = TypeVar("T")

# Queries at a time: few enough for their working arrays to stay near the processor.
PART = 256


@dataclass(frozen=True, eq=False)
class Sums:
    """A sparse vector per query: distinct keys (pages, words or editors) with values from 0 up.

    >>> sums = Sums.of(Ragged.of([[7, 3, 7, 5], [3]]), np.array([1.0, 2, 3, 2, 9]))
    >>> sums.top(2).keys.tolist(), sums.at(Ragged.of([[7], [7, 3]])).tolist()
    ([[7, 3], [3]], [4.0, 0.0, 9.0])
    """

    keys: Ragged
    values: Array

    @staticmethod
    def of(keys: Ragged, weights: Array) -> "Sums":
        """Sum `weights`, in the shape of `keys.values`, over each row's equal keys."""
        offsets, kept, sums = _sum_copies(keys.offsets, keys.find(keys), np.asarray(weights, float))
        return Sums(Ragged(offsets, keys.values[kept]), sums)

    def keep(self, mask: Array) -> "Sums":
        """Filter by a boolean mask in the shape of `values`."""
        cells = self.keys.where(mask)
        return Sums(self.keys.select(cells), self.values[cells.values])

    def plus(self, other: "Sums", weight: float = 1) -> "Sums":
        """Add `weight` times another vector to each query's."""
        size = len(self.values)
        places = np.arange(size + len(other.values))
        order = join(self.keys.like(places[:size]), other.keys.like(places[size:]))
        keys = order.like(np.append(self.keys.values, other.keys.values)[order.values])
        return Sums.of(keys, np.append(self.values, weight * other.values)[order.values])

    def without(self, keys: Ragged) -> "Sums":
        """Drop the keys that are in the same row of `keys`."""
        return self.keep(~keys.holds(self.keys))

    def at(self, keys: Ragged) -> Array:
        """The value of each of `keys`, or 0: float64, in the shape of `keys.values`."""
        return np.append(self.values, 0.0)[self.keys.find(keys)]

    def top(self, count: int) -> "Sums":
        """Each query's `count` highest, best first. Ties go to the lower key."""
        packed = self.keys.like(-pack(self.values.astype(np.float32), self.keys.values))
        for row in packed:
            row.sort()
        best = packed.head(count)
        values, keys = unpack(-best.values)
        return Sums(best.like(keys), values)

    def ranked(self, count: int) -> Ragged:
        """The keys of `top`, with their values as scores."""
        best = self.top(count)
        return best.keys.scored(best.values)


@kernel
def _sum_copies(offsets: Array, first: Array, weights: Array) -> tuple[Array, Array, Array]:
    """From each cell's `first` copy: the offsets, cells and summed weights of those firsts."""
    ends, kept, sums = np.zeros_like(offsets), np.empty_like(first), np.zeros_like(weights)
    used = np.uint64(0)
    for row in range(len(offsets) - 1):
        cells = range(np.uint64(offsets[row]), np.uint64(offsets[row + 1]))
        for cell in cells:
            sums[np.uint64(first[cell])] += weights[cell]
        for cell in cells:
            kept[used], sums[used] = cell, sums[cell]
            used += np.uint64(np.uint64(first[cell]) == cell)
        ends[row + 1] = used
    return ends, kept[:used], sums[:used]


def totals(rows: Ragged, values: Array) -> Array:
    """Sum `values`, in the shape of `rows.values`, within each row: float64, shape (rows,)."""
    sums, filled = np.zeros(len(rows)), rows.lengths > 0
    sums[filled] = np.add.reduceat(values, rows.offsets[:-1][filled], dtype=np.float64)
    return sums


def latest_pages(batch: Batch, count: int, fading: float) -> Sums:
    """The history's last `count` distinct pages. The n-th latest weighs n to the −`fading`."""
    pages = batch.seen.pages.head(count)
    return Sums(pages, (1.0 + pages.positions) ** -fading)


def spread(weights: Array, sources: Array) -> Array:
    """Give each element its source's weight, over the root of that source's number of elements."""
    return np.take(weights / np.sqrt(np.bincount(sources, minlength=len(weights)).clip(1)), sources)


def catalogue_of(batch: Batch) -> CatalogueView:
    """The batch's view of the catalogue, for a model that can't do without one."""
    if not batch.view.catalogue:
        raise InputError(f"{NO_CATALOGUE} The models links, categories and text need one.")
    return batch.view.catalogue


def in_parts(work: Callable[[Batch], T], batch: Batch) -> list[T]:
    """Call `work` on threads, for consecutive parts of a batch. It must treat queries apart."""

    def part(start: int, stop: int) -> T:
        return work(batch.take(np.arange(start, stop)))

    size = min(max(-(-len(batch) // threads()), PART // 8), PART)
    if len(batch) <= size:
        return [work(batch)]
    part(0, 0)  # Builds any missing index once, rather than on every thread.
    return in_chunks(part, len(batch), size)


class SignalRecommender(ArrayRecommender):
    """Lists pages by one signal, which it reads from the history and the as-of view."""

    def fit(self, visits: Visits) -> None:
        """There is nothing to learn."""

    @abstractmethod
    def signal(self, batch: Batch) -> Sums:
        """Each query's candidate pages, with their scores."""

    def recommend(self, batch: Batch) -> Ragged:
        return self.recommend_both(batch)[0]

    def recommend_both(self, batch: Batch) -> tuple[Ragged, Ragged]:
        def lists(part: Batch) -> list[Ragged]:
            sums = self.signal(part)
            return [sums.without(ban).ranked(part.k) for ban in (part.excluded, part.history)]

        plain, filtered = zip(*in_parts(lists, batch), strict=True)
        return Ragged.stack(plain), Ragged.stack(filtered)
