"""Ridge regression from pages to pages: exactly for few, and on each one's neighbours for many."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from wikirecs.errors import InputError
from wikirecs.recommenders.linear.cooccurrence import Sequences, Weighting, decays, lags
from wikirecs.runtime.blas import one_blas_thread
from wikirecs.runtime.kernel import vector_kernel
from wikirecs.runtime.machine import in_chunks
from wikirecs.runtime.ragged import Array

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

# The sparse route predicts a page from this many others, in this many rounds of coordinate descent.
NEIGHBOURS, _ROUNDS = 100, 8
# It knows this many of each page's entries in the Gram matrix.
_GRAM_ENTRIES = 300


class Regression(NamedTuple):
    """B = (XᵀX + penalty × I)⁻¹ XᵀY, with both products given as weights of pairs of visits."""

    gram: Weighting
    # YᵀX, so its first visit is the one to predict.
    cross: Weighting
    penalty: float


def next_item(
    sequences: Sequences, past: float, future: float, penalty: float, similarity: float = 0
) -> Regression:
    """A row for each cut between two baskets. X holds those before it, and Y those after.

    A basket's weight is `past` or `future` to the power of the baskets between it and the cut. With
    `similarity`, each editor adds a row that is their whole sequence in both, with that as its
    squared length.
    """
    before = decays(past)
    # A pair is in X at every cut after its later visit.
    cuts = (1 - past ** (2.0 * sequences.steps_left)) / (1 - past**2)
    whole = similarity / sequences.columns.lengths.clip(1) if similarity else None
    gram = Weighting(lags(before[1:], 1, before[1:]), cuts, whole)
    cross = lags(
        np.convolve(before, decays(future))[: len(decays(max(past, future)))], 0, before[:0]
    )
    return Regression(gram, Weighting(cross, None, whole), penalty)


def inverse(gram: Array, penalty: float) -> Array:
    """(gram + penalty × I)⁻¹, in the memory of `gram`: float32, symmetric and contiguous."""
    from scipy.linalg import lapack

    gram.flat[:: len(gram) + 1] += penalty
    with one_blas_thread():
        factor, failed = lapack.spotrf(gram.T, overwrite_a=True, clean=False)
        if failed:
            raise InputError("The linear model's regularisation is too low for this log. Raise it.")
        lapack.spotri(factor, overwrite_c=True)
    for start in range(0, len(gram), 256):  # LAPACK fills one triangle.
        stop = start + 256
        block = gram[start:stop, start:stop]
        block[:] = np.tril(block) + np.tril(block, -1).T
        gram[start:stop, stop:] = gram[stop:, start:stop].T
    return gram


def solve_dense(sequences: Sequences, problem: Regression) -> Array:
    """The exact B: float32, shape (columns, columns)."""
    weights, size = inverse(sequences.dense(problem.gram), problem.penalty), len(sequences.pages)
    cross = sequences.sparse(problem.cross, size)
    cross = cross.toarray() if cross.nnz > size * size // 20 else cross

    def multiply(start: int, stop: int) -> None:
        weights[start:stop] = (cross @ weights[start:stop].T).T

    with one_blas_thread():
        in_chunks(multiply, size, 128)
    return weights


def solve_sparse(sequences: Sequences, problem: Regression, own: bool = True) -> "csr_matrix":
    """B with each page regressed on its strongest neighbours alone, and no weight below 0.

    This is SLIM with feature selection (Ning and Karypis, 2011). Without `own`, a page is not among
    its own inputs.
    """
    scale = (sequences.by_column.lengths[: len(sequences.pages)] + problem.penalty) ** -0.5
    inputs = sequences.sparse(problem.cross, NEIGHBOURS, scale)
    gram = sequences.sparse(problem.gram, _GRAM_ENTRIES, scale)
    later, whole = problem.gram.by_later, problem.gram.by_editor
    squares = np.ones(len(sequences.steps)) if later is None else later
    squares = squares * problem.gram.by_lag[len(problem.gram.by_lag) // 2]
    squares = squares + (0 if whole is None else whole[sequences.columns.owners])
    # Ties at the limit may have left a page's own entry out.
    diagonal = np.maximum(
        gram.diagonal(), np.bincount(sequences.columns.values, squares, len(scale))
    )
    diagonal = (diagonal + problem.penalty).astype(np.float32)
    matrices = (inputs.indptr, inputs.indices, inputs.data), (gram.indptr, gram.indices, gram.data)
    in_chunks(lambda start, stop: _descend(*matrices, diagonal, own, start, stop), len(scale), 1024)
    inputs.eliminate_zeros()
    return inputs.T.tocsr()


@vector_kernel
def _descend(
    inputs: tuple[Array, Array, Array],
    gram: tuple[Array, Array, Array],
    diagonal: Array,
    own: bool,
    start: int,
    stop: int,
) -> None:
    """Replace each row of YᵀX with its weights."""
    offsets, columns, values = inputs
    gram_offsets, gram_columns, gram_values = gram
    # Entries for pages that are not inputs land in a last column, which is never read.
    slot_of = np.full(len(diagonal), NEIGHBOURS, np.uint32)
    local = np.empty((NEIGHBOURS, NEIGHBOURS + 1), np.float32)
    for target in range(start, stop):
        chosen = columns[offsets[target] : offsets[target + 1]]
        weights = values[offsets[target] : offsets[target + 1]]
        residual, size = weights.copy(), len(chosen)
        weights[:] = 0
        local[:size] = 0
        for slot in range(size):
            slot_of[chosen[slot]] = slot
        for slot in range(size):
            for cell in range(gram_offsets[chosen[slot]], gram_offsets[chosen[slot] + 1]):
                local[slot, slot_of[np.uint32(gram_columns[cell])]] = gram_values[cell]
            local[slot, slot] = diagonal[chosen[slot]]
        for slot in range(size):
            slot_of[chosen[slot]] = NEIGHBOURS
            for other in range(slot):  # A pair may be among the strongest of only one of its pages.
                local[slot, other] = local[other, slot] = max(
                    local[slot, other], local[other, slot]
                )
        for _ in range(_ROUNDS):
            for slot in range(size):
                change = max(residual[slot] / local[slot, slot], -weights[slot])
                if change != 0 and (own or chosen[slot] != target):
                    weights[slot] += change
                    for other in range(size):
                        residual[other] -= change * local[slot, other]
