"""Weighted counts of the pairs of pages in editors' sequences."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from wikirecs.data.visits import Visits
from wikirecs.runtime.inverted import grouped
from wikirecs.runtime.kernel import kernel
from wikirecs.runtime.machine import threaded_map
from wikirecs.runtime.ragged import Array, Ragged

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

# In a matrix that keeps only the strongest pairs, lags count only between visits that are at most
# this far apart, however large the baskets are.
MAX_DISTANCE = 200
# Weights below this are left out.
_NEGLIGIBLE = 0.005


class Weighting(NamedTuple):
    """The weight of a pair of one editor's visits, of which the second is `lag` baskets later."""

    # float32, for the lags from −n to n.
    by_lag: Array
    # float32, shape (visits,): a factor on that, by the pair's later visit.
    by_later: Array | None = None
    # float32, shape (editors,): added for every pair of that editor's visits.
    by_editor: Array | None = None


def decays(rate: float) -> Array:
    """The powers of `rate` from 0, for as long as they matter: float32."""
    count = int(np.log(_NEGLIGIBLE) / np.log(rate)) + 1 if rate > 0 else 1
    powers: Array = rate ** np.arange(min(count, MAX_DISTANCE), dtype=np.float32)
    return powers


def lags(backward: Array, same: float, forward: Array) -> Array:
    """`Weighting.by_lag`, from the weights of lags 1, 2, ... in each direction."""
    size = max(len(backward), len(forward))
    before, after = (np.pad(side, (0, size - len(side))) for side in (backward, forward))
    return np.concatenate([before[::-1], [same], after]).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Sequences:
    """Editors' visits to some of the pages, which are numbered from 0 as **columns**."""

    pages: Array  # int32, ascending: each column's page
    columns: Ragged  # int32, a row per editor
    steps: Array  # int32 basket numbers, in the shape of `columns.values`

    @staticmethod
    def of(visits: Visits, max_pages: int, max_pairs: float = np.inf) -> "Sequences":
        """Keep the pages with most editors: at most `max_pages`, and fewer to bound the work.

        `max_pairs` limits the sum of the squares of the sequences' lengths.
        """
        editors = visits.editors_per_page
        order = np.argsort(-editors, kind="stable")[: min(np.count_nonzero(editors), max_pages)]
        while True:
            pages, column_of = np.sort(order), np.full(len(editors), -1, np.int32)
            column_of[pages] = np.arange(len(pages))
            columns = visits.by_editor.like(column_of[visits.page])
            kept = columns.keep(columns.values >= 0)
            if len(order) < 2 or np.square(kept.lengths, dtype=float).sum() <= max_pairs:
                return Sequences(pages.astype(np.int32), kept, visits.steps[columns.values >= 0])
            order = order[: len(order) * 2 // 3]

    @cached_property
    def by_column(self) -> Ragged:
        """The positions of each column's visits in `columns.values`: int32."""
        cells = np.arange(len(self.steps), dtype=np.int32)
        return grouped(cells, self.columns.values, cells, cells + 1)

    @cached_property
    def steps_left(self) -> Array:
        """How many baskets follow each visit: int32, in the shape of `steps`."""
        return self.columns.like(self.steps).below_last()

    def sparse(self, weighting: Weighting, keep: int, scale: Array | None = None) -> "csr_matrix":
        """The summed weights of each column's `keep` strongest pairs: float32, (columns, columns).

        A pair's strength is its weight times its second column's `scale`. Pairs that tie at the
        limit are all left out.
        """
        from scipy.sparse import vstack

        return vstack([rows for _, rows in self._rows(weighting, keep, scale)], "csr")

    def dense(self, weighting: Weighting) -> Array:
        """The summed weights of all pairs: float32, shape (columns, columns)."""
        matrix = np.zeros((len(self.pages),) * 2, np.float32)
        for start, rows in self._rows(weighting, len(self.pages), None):
            rows.toarray(out=matrix[start : start + rows.shape[0]])
        return matrix

    def _rows(
        self, weighting: Weighting, keep: int, scale: Array | None
    ) -> Iterator[tuple[int, "csr_matrix"]]:
        from scipy.sparse import csr_matrix

        size, none = len(self.pages), np.empty(0, np.float32)
        weights = tuple(none if w is None else w.astype(np.float32) for w in (*weighting, scale))
        rows, index = self.columns, self.by_column
        arrays = rows.offsets, rows.owners, rows.values, self.steps, index.offsets, index.values
        chunk = max(min(size // 16, 2_000_000 // min(keep, size)), 64)

        def count(start: int) -> tuple[int, "csr_matrix"]:
            offsets = np.zeros(min(chunk, size - start) + 1, np.int32)
            room = (len(offsets) - 1) * min(keep, size)
            found, sums = np.empty(room, np.int32), np.empty(room, np.float32)
            _count(start, arrays, weights, size, keep, offsets, found, sums)
            cells = sums[: offsets[-1]].copy(), found[: offsets[-1]].copy(), offsets
            return start, csr_matrix(cells, (len(offsets) - 1, size))

        return threaded_map(count, range(0, size, chunk))


@kernel
def _count(
    first: int,
    arrays: tuple[Array, ...],
    weights: tuple[Array, ...],
    size: int,
    keep: int,
    offsets: Array,
    found: Array,
    values: Array,
) -> None:
    starts, editors, columns, steps, index_starts, index = arrays
    by_lag, by_later, by_editor, scale = weights
    sums, touched, reach = (
        np.zeros(size, np.float32),
        np.empty(size + 1, np.int32),
        len(by_lag) // 2,
    )
    distance = MAX_DISTANCE if keep < size else len(columns)
    for row in range(len(offsets) - 1):
        used = 0
        for at in index[index_starts[first + row] : index_starts[first + row + 1]]:
            low, high = starts[editors[at]], starts[editors[at] + 1]
            if len(by_editor):
                weight = by_editor[editors[at]]
                for column in columns[low:high]:
                    touched[np.uint32(used)] = column
                    used += sums[np.uint32(column)] == 0
                    sums[np.uint32(column)] += weight
            begin = at
            while begin > max(low, at - distance) and steps[begin - 1] >= steps[at] - reach:
                begin -= 1
            for other in range(begin, min(high, at + distance + 1)):
                lag = steps[other] - steps[at]
                if lag > reach:
                    break
                weight = by_lag[reach + lag]
                if len(by_later):
                    weight *= by_later[max(at, other)]
                touched[used] = columns[other]
                used += (sums[columns[other]] == 0) & (weight > 0)
                sums[columns[other]] += weight
        strengths, least = sums[touched[:used]], np.float32(0)
        if used > keep:
            if len(scale):
                strengths *= scale[touched[:used]]
            least = np.partition(strengths, used - keep - 1)[used - keep - 1]
        cell = offsets[row]
        for place in range(used):
            if strengths[place] > least:
                found[cell], values[cell] = touched[place], sums[touched[place]]
                cell += 1
            sums[touched[place]] = 0
        offsets[row + 1] = cell
