"""The best columns of a dense matrix of scores, for models that number their own pages."""

import numpy as np

from wikirecs.runtime.kernel import kernel
from wikirecs.runtime.ragged import Array, Ragged


def columns_of(known: Array, pages: Ragged) -> Ragged:
    """Each page's position among the ascending `known` ones, or else `len(known)`: int32."""
    at = np.searchsorted(known, pages.values)
    found = known.take(at, mode="clip") == pages.values
    return pages.like(np.where(found, at, len(known)).astype(np.int32))


def best_columns(scores: Array, excluded: Ragged, k: int) -> Ragged:
    """Each row's k highest columns above −∞ that are not `excluded`. Ties go to the lower.

    >>> best_columns(np.float32([[1, 5, 2, 2]]), Ragged.of([[1, 4]]), 2).tolist()
    [[2, 3]]
    """
    best = np.full((len(scores), min(k, scores.shape[1])), -1, np.int32)
    if best.size:
        _select(np.ascontiguousarray(scores, np.float32), excluded.offsets, excluded.values, best)
    columns = Ragged.from_dense(best, (best >= 0).sum(axis=1))
    return columns.scored(scores[columns.owners, columns.values])


@kernel
def _select(scores: Array, offsets: Array, excluded: Array, best: Array) -> None:
    banned_for, values = (
        np.zeros(scores.shape[1] + 1, np.int32),
        np.empty(best.shape[1], np.float32),
    )
    for row in range(len(scores)):
        banned_for[excluded[offsets[row] : offsets[row + 1]]] = row + 1
        values[:] = least = -np.inf
        for column in range(scores.shape[1]):
            score = scores[row, column]
            if score > least and banned_for[column] != row + 1:
                at = len(values) - 1
                while at and values[at - 1] < score:
                    values[at], best[row, at] = values[at - 1], best[row, at - 1]
                    at -= 1
                values[at], best[row, at] = score, column
                least = values[-1]
