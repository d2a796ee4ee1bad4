"""Alternating least squares that never writes out the factors of most pages.

The loss is Σ c (p − x·y)² + λ (‖X‖² + ‖Y‖²) over every editor and page, where p = 1 and c is the
confidence for a visited page, and otherwise p = 0 and c = 1 (Hu, Koren and Volinsky, 2008).

Each half step works in coordinates where the fixed side's XᵀX + λI is the identity. There, a page's
best vector is exactly a blend of its own editors' vectors, found from a system with one equation
per editor. Only crowded pages get a vector of their own.
"""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from wikirecs.recommenders.factors import kernels
from wikirecs.runtime.machine import in_chunks
from wikirecs.runtime.progress import track
from wikirecs.runtime.ragged import Array

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

# A page with more editors than this is crowded.
MOST_BLENDED = 8
# Conjugate-gradient steps per editor or crowded page in a round, and in a full solve.
_STEPS, ALL_STEPS = 2, 200
# Editors move this many times as far as the step found. Below 2 the loss still falls, and sooner.
_OVER_RELAXATION = 1.7
_BLOCK = 1024


class Factors(NamedTuple):
    """Fitted factors. Column `columns[i]` of the confidences has the vector `terms[i] @ table`."""

    editors: Array
    columns: Array
    terms: "csr_matrix"
    table: Array
    # YᵀY
    gram: Array

    @staticmethod
    def of(editors: Array, pages: Array) -> "Factors":
        """Build from dense factors: float32, shapes (editors, factors) and (pages, factors)."""
        from scipy.sparse import identity

        terms = identity(len(pages), np.float32, "csr")
        return Factors(editors, np.arange(len(pages)), terms, pages, gram_of(pages))


def train(
    confidence: "csr_matrix", factors: int, penalty: float, iterations: int, seed: int
) -> Factors:
    """Fit editors × pages confidences. BLAS must be held to one thread."""
    problem = _Problem(confidence, factors, penalty)
    random = np.random.default_rng(seed)
    editors = random.standard_normal((len(problem.counts), factors), np.float32)
    editors *= 0.01 * np.sqrt(problem.counts, dtype=np.float32)[:, None]
    with track("Fitting factors", iterations) as advance:
        to_plain, gram = problem.page_step(editors, np.zeros((factors, factors)))
        for _ in range(iterations):
            trade = problem.editor_step(editors, to_plain, gram)
            to_plain, gram = problem.page_step(editors, to_plain / trade)
            advance(1)
    return Factors(
        editors, problem.columns, problem.terms, transform(problem.table, to_plain), gram
    )


class _Problem:
    def __init__(self, confidence: "csr_matrix", factors: int, penalty: float) -> None:
        from scipy.sparse import csr_matrix, identity

        by_page = confidence.T.tocsr()
        sizes = np.minimum(np.diff(by_page.indptr), MOST_BLENDED + 1)
        # This order keeps each editor's own pages together, and puts the crowded ones last.
        self.columns = np.lexsort((by_page.indices[by_page.indptr[:-1]], sizes.astype(np.uint8)))
        by_page = by_page[self.columns]
        self.by_editor = parts(by_page.T.tocsr())
        self.counts = np.diff(self.by_editor[0])
        n_editors, n_blended = len(self.counts), np.count_nonzero(sizes <= MOST_BLENDED)
        self.blended, self.crowded = by_page[:n_blended], by_page[n_blended:]
        own = np.arange(1, self.crowded.shape[0] + 1, dtype=np.int32)
        self.terms = csr_matrix(
            (
                np.ones(self.blended.nnz + len(own), np.float32),
                np.append(self.blended.indices, n_editors - 1 + own),
                np.append(self.blended.indptr, self.blended.nnz + own),
            ),
            shape=(len(sizes), n_editors + len(own)),
        )
        self.themselves = parts(identity(n_editors, np.float32, "csr"))
        self.table = np.zeros((n_editors + len(own), factors), np.float32)
        self.penalty = penalty

    def page_step(self, editors: Array, to_plain: Array) -> tuple[Array, Array]:
        """Solve for blended pages, and improve the crowded ones.

        Takes and returns the transform from the table to plain factors. Also returns YᵀY.
        """
        whiten = whitener(gram_of(editors), self.penalty)
        table, terms = self.table, parts(self.terms)
        white, own = transform(editors, whiten, table[: len(editors)]), table[len(editors) :]
        squares = np.einsum("ef,ef->e", white, white)
        blend = partial(kernels.blend, parts(self.blended), table, squares, terms[2])
        in_chunks(blend, self.blended.shape[0], 1 << 15)
        transform(own, to_plain @ np.linalg.inv(whiten).T)
        solve = partial(
            kernels.solve, parts(self.crowded), self.themselves, table, _STEPS, 1.0, own
        )
        in_chunks(solve, len(own), 256)

        def half_gram(start: int, stop: int) -> Array:
            halves = np.zeros((stop - start, table.shape[1]), np.float32)
            kernels.half_products(self.by_editor, terms, table, halves, start, stop)
            return (white[start:stop].T @ halves).astype(np.float64)

        half = _summed(half_gram, len(editors) * bool(self.blended.nnz))
        return whiten.T, whiten @ (half + half.T + gram_of(own)) @ whiten.T

    def editor_step(self, editors: Array, to_plain: Array, gram: Array) -> float:
        """Improve `editors` in place. Whitening also preconditions the conjugate gradients.

        Returns the number that the pages' factors are now to be divided by.
        """
        # Trading scale between the sides changes no score. This trade makes the penalty least.
        trade = ((np.trace(gram) + 1e-20) / (float(np.vdot(editors, editors)) + 1e-20)) ** 0.25
        whiten, terms = whitener(gram / trade**2, self.penalty), parts(self.terms)
        table = transform(self.table, to_plain @ whiten / trade)
        transform(editors, np.linalg.inv(whiten).T * trade)
        solve = partial(
            kernels.solve, self.by_editor, terms, table, _STEPS, _OVER_RELAXATION, editors
        )
        in_chunks(solve, len(editors), 256)
        transform(editors, whiten.T)
        return float(trade)


def parts(matrix: "csr_matrix") -> kernels.Sparse:
    """The three arrays of a CSR matrix, as kernels take them."""
    return matrix.indptr, matrix.indices, matrix.data


def gram_of(vectors: Array) -> Array:
    """VᵀV, in double precision: its weakest directions can be as small as the penalty."""

    def block(start: int, stop: int) -> Array:
        rows = vectors[start:stop].astype(np.float64)
        return rows.T @ rows

    return _summed(block, len(vectors))


def _summed(work: Callable[[int, int], Array], rows: int) -> Array:
    total: Array = np.sum(in_chunks(work, rows, max(_BLOCK, rows // 16 + 1)), axis=0)
    return total


def whitener(gram: Array, penalty: float) -> Array:
    """W such that Wᵀ (gram + penalty × I) W = I."""
    values, axes = np.linalg.eigh(gram)
    whiten: Array = axes / np.sqrt(np.abs(values) + penalty)  # Rounding can take a 0 below 0.
    return whiten


def transform(vectors: Array, matrix: Array, out: Array | None = None) -> Array:
    """`vectors @ matrix`, by default in place."""
    matrix, result = matrix.astype(np.float32), vectors if out is None else out
    in_chunks(
        lambda start, stop: np.matmul(vectors[start:stop], matrix, out=result[start:stop]),
        len(vectors),
        _BLOCK,
    )
    return result
