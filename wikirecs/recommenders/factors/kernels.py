"""The numba kernels of `base.py` and `solver.py`.

A page's vector is a weighted sum of rows of a `table`: its **terms**. None of these kernels calls
BLAS, so a result never depends on what else is computed with it.
"""

from typing import Any

import numpy as np

from wikirecs.runtime.kernel import inner_vector_kernel, vector_kernel
from wikirecs.runtime.prefetch import prefetch
from wikirecs.runtime.ragged import Array

# The offsets, indices and values of a sparse matrix.
Sparse = tuple[Array, Array, Array]
# Such a matrix of each table row's pages and their reaches, and each row's greatest reach.
Index = tuple[Array, Array, Array, Array]

# `top` reads pages in bands of their bounds, down to these shares of the highest bound.
_BANDS = (0.6, 0.45, 0.35, 0.27, 0.21, 0.16, 0.12, 0.08, 0.04, 0.0)
_BLOCK = 64


@inner_vector_kernel
def _prefetch_ahead(columns: Array, cell: int, terms: Sparse, table: Array) -> None:
    """Fetch each link from page to terms to table rows early: memory is slower than the sums."""
    term_starts, term_rows, weights = terms
    if cell + 16 < len(columns):
        prefetch(term_starts, columns[cell + 16])
        prefetch(term_rows, term_starts[columns[cell + 8]])
        prefetch(weights, term_starts[columns[cell + 8]])
        page = columns[cell + 2]
        for term in range(term_starts[page], term_starts[page + 1]):
            for f in range(0, table.shape[1], 16):
                prefetch(table, term_rows[term] * table.shape[1] + f)


@inner_vector_kernel
def _dot(left: Array, i: int, right: Array, j: int) -> Any:
    total = np.float32(0)
    for f in range(left.shape[1]):
        total += left[i, f] * right[j, f]
    return total


@inner_vector_kernel
def _set(out: Array, i: int, scale: Any, rows: Array, j: int) -> None:
    for f in range(out.shape[1]):
        out[i, f] = scale * rows[j, f]


@inner_vector_kernel
def _add(out: Array, i: int, scale: Any, rows: Array, j: int) -> None:
    for f in range(out.shape[1]):
        out[i, f] += scale * rows[j, f]


@inner_vector_kernel
def _matvec(vectors: Array, used: int, excess: Array, shifts: Array, x: Array, out: Array) -> None:
    """out = x + Σ (slope × v·x − shift) v. Four vectors at a time share the loads of x and out."""
    for f in range(len(x)):
        out[f] = x[f]
    for i in range(0, used, 4):
        a = b = c = d = np.float32(0)
        for f in range(len(x)):
            a += vectors[i, f] * x[f]
            b += vectors[i + 1, f] * x[f]
            c += vectors[i + 2, f] * x[f]
            d += vectors[i + 3, f] * x[f]
        a, b = excess[i] * a - shifts[i], excess[i + 1] * b - shifts[i + 1]
        c, d = excess[i + 2] * c - shifts[i + 2], excess[i + 3] * d - shifts[i + 3]
        for f in range(len(x)):
            out[f] += (
                a * vectors[i, f] + b * vectors[i + 1, f]
                + c * vectors[i + 2, f] + d * vectors[i + 3, f]
            )  # fmt: skip


@vector_kernel
def solve(
    rows: Sparse,
    terms: Sparse,
    table: Array,
    steps: int,
    relaxation: float,
    out: Array,
    start: int,
    stop: int,
) -> None:
    """Improve `out[row]` by conjugate gradients on (I + Σ (c − 1) v vᵀ) x = Σ c v.

    The sums are over the row's cells, with confidence c and the vector v of the column's terms.
    It stops after `steps`, or once the residual has shrunk a millionfold.
    `out` moves `relaxation` times as far as the steps go.
    """
    offsets, columns, confidences = rows
    term_starts, term_rows, weights = terms
    room = 4
    for row in range(start, stop):
        room = max(room, offsets[row + 1] - offsets[row] + 4)
    vectors = np.empty((room, table.shape[1]), np.float32)
    excess, shifts = np.empty(room, np.float32), np.empty(room, np.float32)
    state = np.empty((3, table.shape[1]), np.float32)
    residual, direction, product = 0, 1, 2
    for row in range(start, stop):
        used, lone = 0, -1
        for cell in range(offsets[row], offsets[row + 1]):
            first, end = term_starts[columns[cell]], term_starts[columns[cell] + 1]
            single = end - first == 1
            # Pages that are multiples of one table row come together, and share a vector.
            if not (single and term_rows[first] == lone):
                _prefetch_ahead(columns, cell, terms, table)
                lone, scale = (term_rows[first], np.float32(1)) if single else (-1, weights[first])
                _set(vectors, used, scale, table, term_rows[first])
                for term in range(first + 1, end):
                    _add(vectors, used, weights[term], table, term_rows[term])
                excess[used] = shifts[used] = 0
                used += 1
            scale = weights[first] if single else np.float32(1)
            excess[used - 1] += (confidences[cell] - np.float32(1)) * scale * scale
            shifts[used - 1] += confidences[cell] * scale
        while used % 4:
            vectors[used] = excess[used] = shifts[used] = 0
            used += 1

        _matvec(vectors, used, excess, shifts, out[row], state[residual])
        shifts[:used] = state[direction] = 0
        size = _dot(state, residual, state, residual)
        enough, previous = max(1e-12 * size, 1e-30), size
        for _ in range(steps):
            if size <= enough:
                break
            for f in range(table.shape[1]):
                state[direction, f] = size / previous * state[direction, f] - state[residual, f]
            _matvec(vectors, used, excess, shifts, state[direction], state[product])
            length = size / _dot(state, direction, state, product)
            _add(out, row, np.float32(relaxation * length), state, direction)
            _add(state, residual, length, state, product)
            previous, size = size, _dot(state, residual, state, residual)


@vector_kernel
def blend(pages: Sparse, table: Array, squares: Array, out: Array, start: int, stop: int) -> None:
    """Solve (I + diag(c − 1) Z Zᵀ) a = c for each page, whose editors' rows of the table are Z.

    Pages ascend by their number of editors. `squares` holds each table row's squared length.
    """
    offsets, editors, confidences = pages
    most = offsets[stop] - offsets[max(stop - 1, 0)]
    system = np.empty((most, most + 1))
    for page in range(start, stop):
        first = offsets[page]
        n = offsets[page + 1] - first
        for i in range(n):
            excess = confidences[first + i] - 1.0
            system[i, i] = 1 + excess * squares[editors[first + i]]
            system[i, n] = confidences[first + i]
            for j in range(i):
                product = _dot(table, editors[first + i], table, editors[first + j])
                system[i, j] = excess * product
                system[j, i] = (confidences[first + j] - 1.0) * product
        # No pivoting: c > 0 and Z Zᵀ < I, so every leading minor is positive.
        for i in range(n):
            for j in range(n):
                if j != i:
                    ratio = system[j, i] / system[i, i]
                    for later in range(i + 1, n + 1):
                        system[j, later] -= ratio * system[i, later]
        for i in range(n):
            out[first + i] = system[i, n] / system[i, i]


@vector_kernel
def half_products(
    rows: Sparse, terms: Sparse, table: Array, out: Array, start: int, stop: int
) -> None:
    """Fill the editors' rows of S, so that Σ y yᵀ over their blended pages is ZᵀS + SᵀZ."""
    offsets, columns, _ = rows
    term_starts, term_rows, weights = terms
    for editor in range(start, stop):
        own = 0.0
        for cell in range(offsets[editor], offsets[editor + 1]):
            first = mine = term_starts[columns[cell]]
            if term_starts[columns[cell] + 1] > first + 1:
                _prefetch_ahead(columns, cell, terms, table)
            if term_rows[first] > editor:  # a crowded page, with a row of its own
                break
            while term_rows[mine] != editor:
                mine += 1
            own += weights[mine] * weights[mine]
            for term in range(first, mine):
                _add(out, editor - start, weights[mine] * weights[term], table, term_rows[term])
        _add(out, editor - start, np.float32(own / 2), table, editor)


@inner_vector_kernel
def _insert(scores: Array, listed: Array, score: float, page: int) -> None:
    """Put a page in its place in a list, unless it is there already or falls off the end."""
    at = len(listed)
    while at and (scores[at - 1] < score or (scores[at - 1] == score and listed[at - 1] > page)):
        at -= 1
    if at < len(listed) and not (at and listed[at - 1] == page):
        for later in range(len(listed) - 1, at, -1):
            scores[later], listed[later] = scores[later - 1], listed[later - 1]
        scores[at], listed[at] = score, page


@inner_vector_kernel
def _block_bounds(near: Array, farthest: Array, bits: Array) -> None:
    """The highest |cosine| × reach in each block of rows. Integers' maxima vectorise."""
    for block in range(len(bits)):
        most, start = np.int32(0), np.uint64(block * _BLOCK)
        for row in range(start, min(start + np.uint64(_BLOCK), np.uint64(len(near)))):
            most = max(most, np.float32(abs(near[row]) * farthest[row]).view(np.int32))
        bits[block] = most


@inner_vector_kernel
def _rows_from(near: Array, farthest: Array, bounds: Array, low: Any, out: Array) -> int:
    """List the rows whose |cosine| × reach is at least `low`, from the blocks that have any."""
    count = 0
    for block in range(len(bounds)):
        if bounds[block] >= low:
            start = np.uint64(block * _BLOCK)
            for row in range(start, min(start + np.uint64(_BLOCK), np.uint64(len(near)))):
                out[np.uint64(count)] = row
                count += abs(near[row]) * farthest[row] >= low
    return count


@inner_vector_kernel
def _columns_between(
    near: Array, rows: Array, index: Index, low: Any, high: Any, out: Array
) -> int:
    """List the rows' pages whose |cosine| × reach is in [low, high)."""
    starts, columns, reaches = index[0], index[1], index[2]
    count = 0
    for at in range(len(rows)):
        row, later = rows[at], starts[rows[min(at + 6, len(rows) - 1)]]
        prefetch(reaches, later)
        prefetch(columns, later)
        for cell in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            bound = abs(near[row]) * reaches[cell]
            if bound < low:
                break
            out[np.uint64(count)] = columns[cell]
            count += bound < high
    return count


@vector_kernel
def top(
    queries: Array,
    cosines: Array,
    terms: Sparse,
    table: Array,
    index: Index,
    pages: Array,
    exclusions: tuple[tuple[Array, Array], ...],
    scores: Array,
    lists: Array,
) -> None:
    """Fill `lists[query, variant]` with the best pages under each exclusion.

    Queries and table rows have length 1. A page's **reach** is the sum of its terms' absolute
    weights, so its score is at most its reach times the largest absolute cosine among its rows.
    `index` lists each row's pages by descending reach, and is read only as far as that bound can
    enter a list. `cosines`, from BLAS, only say where to look: scores are summed afresh.
    """
    term_starts, term_rows, weights = terms
    farthest = index[3]
    # More than any score can be out by, in whatever order its float32 sums are made.
    margin = np.float32(0)
    for reach in farthest:
        margin = max(margin, reach * np.float32(1.2e-7 * (table.shape[1] + 16)))
    bans = np.zeros(len(pages) + 1, np.uint8)
    rows, columns = np.empty(len(table) + 1, np.uint32), np.empty(len(index[1]) + 1, np.uint32)
    bounds = np.empty(len(table) // _BLOCK + 1, np.float32)
    for query in range(len(queries)):
        if not _dot(queries, query, queries, query):
            continue
        for variant in range(2):
            ends, excluded = exclusions[variant]
            for cell in range(ends[query], ends[query + 1]):
                bans[excluded[cell]] |= 1 << variant
        best, near, threshold = scores[query], cosines[query], -np.inf
        _block_bounds(near, farthest, bounds.view(np.int32))
        highest, high = bounds.max(), np.float32(np.inf)
        # The pages with the highest bounds go first, to raise the threshold early.
        for share in _BANDS:
            if high <= threshold - margin:
                break
            low = np.float32(max(share * highest, threshold - margin))
            count = _rows_from(near, farthest, bounds, low, rows)
            count = _columns_between(near, rows[:count], index, low, high, columns)
            high = low
            for at in range(count):
                prefetch(term_starts, columns[min(at + 16, count - 1)])
                later = term_starts[columns[min(at + 8, count - 1)]]
                prefetch(term_rows, later)
                prefetch(weights, later)
                column, ceiling, score = columns[at], margin, np.inf
                own = range(np.uint64(term_starts[column]), np.uint64(term_starts[column + 1]))
                for term in own:
                    ceiling += weights[term] * near[np.uint32(term_rows[term])]
                for variant in range(2 * (ceiling >= threshold)):
                    if ceiling < best[variant, -1] or bans[column] >> variant & 1:
                        continue
                    if score == np.inf:  # not yet summed for the other variant
                        score = 0.0
                        for term in own:
                            score += weights[term] * _dot(queries, query, table, term_rows[term])
                    _insert(best[variant], lists[query, variant], score, pages[column])
                    threshold = min(best[0, -1], best[1, -1])
        for ends, excluded in exclusions:
            for cell in range(ends[query], ends[query + 1]):
                bans[excluded[cell]] = 0
