"""Beyond-accuracy metrics: coverage, novelty, Gini, diversity and overlap."""

from collections.abc import Iterator
from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np

from wikirecs.data.visits import Visits
from wikirecs.runtime.kernel import kernel
from wikirecs.runtime.ragged import Array, Ragged
from wikirecs.scoring.outcomes import Fold
from wikirecs.scoring.results import Row

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

# Diversity and overlap are measured on this many lists, evenly spread over the queries.
SAMPLED_LISTS = 2000
_MOST_CELLS, _FEWEST_LISTS = 20_000_000, 100


def list_stats_and_overlaps(fold: Fold) -> tuple[list[Row], list[Row]]:
    """Rows of statistics per model and of overlap per pair, for new and for seen pages."""
    fit, scored = fold.split.fit, np.flatnonzero(fold.weights)
    sampled = np.arange(0, len(scored), -(-len(scored) // SAMPLED_LISTS))
    views: list[Row] = []
    overlaps: list[Row] = []
    for kind in ("new", "seen") if fold.lists else ():
        lists = {
            name: pages.keep(fold.listed_is_seen[name] == (kind == "seen")).take(scored)
            for name, pages in fold.lists.items()
        }
        lists = {name: pages for name, pages in lists.items() if len(pages.values)}
        some = {name: pages.take(sampled) for name, pages in lists.items()}
        vectors = co_editor_vectors(fit, np.concatenate([[0], *(p.values for p in some.values())]))
        for name, pages in lists.items():
            diversity = {"diversity": _diversity(some[name], vectors)}
            views.append({"model": name, "pages": kind} | _exposure(pages, fit) | diversity)
        overlaps += _overlaps(some, kind)
    return views, overlaps


def co_editor_vectors(fit: Visits, pages: Array) -> "csr_matrix":
    """Pages × editors, where the row of each of `pages` is a unit vector over its editors."""
    from scipy.sparse import csr_matrix

    wanted = np.zeros(fit.catalogue.n_pages, bool)
    wanted[pages] = True
    rows = np.flatnonzero(wanted[fit.page] & ~fit.is_return)
    page, editor = fit.page[rows], fit.editor[rows]
    shape = fit.catalogue.n_pages, fit.catalogue.n_editors
    return csr_matrix((fit.editors_per_page[page] ** -0.5, (page, editor)), shape)


def _exposure(lists: Ragged, fit: Visits) -> Row:
    """Coverage, novelty and Gini of some lists.

    coverage = pages ever listed / pages in the catalogue
    novelty = mean of −log2((a listed page's editors + 1) / (all editors + 1)), in bits
    gini = inequality of how often each page of the catalogue is listed, from 0 to 1
    """
    size, times = fit.catalogue.n_pages, np.bincount(lists.values)
    pages = np.flatnonzero(times)
    editors, shares = fit.editors_per_page[pages], times[pages] / len(lists.values)
    times = np.sort(times[pages])
    places = np.arange(size - len(times), size) + 1
    everyone = np.count_nonzero(fit.by_editor.lengths)
    return {
        "listed": len(lists.values) / len(lists),
        "coverage": len(times) / size,
        "novelty": float((shares * np.log2((everyone + 1) / (editors + 1))).sum()),
        "gini": float(((2.0 * places - size - 1) * times).sum() / (size * times.sum())),
        "popularity": float((shares * editors).sum()),
    }


def _diversity(lists: Ragged, vectors: "csr_matrix") -> float | None:
    """1 − the mean cosine between the editors of two pages in one list."""
    several = np.flatnonzero(lists.lengths > 1)
    if not len(several):
        return None
    # Pages with very many editors are slow to compare, so fewer of their lists are.
    cells = int(np.diff(vectors.indptr)[lists.values].sum())
    lists = lists.take(several[:: max(min(cells // _MOST_CELLS, len(several) // _FEWEST_LISTS), 1)])
    sums, cosines = np.zeros(vectors.shape[1]), np.zeros(len(lists))
    matrix = vectors.indptr, vectors.indices, vectors.data
    _sum_cosines(lists.offsets, lists.values, *matrix, sums, cosines)
    return float(1 - (2 * cosines / (lists.lengths * (lists.lengths - 1))).mean())


@kernel
def _sum_cosines(
    offsets: Array,
    pages: Array,
    starts: Array,
    editors: Array,
    weights: Array,
    sums: Array,
    out: Array,
) -> None:
    """For each list, the sum of each page's dot product with those before it."""
    for row in range(len(out)):
        total = 0.0
        for page in pages[offsets[row] : offsets[row + 1]]:
            for cell in range(np.uint64(starts[page]), np.uint64(starts[page + 1])):
                total += weights[cell] * sums[np.uint32(editors[cell])]
                sums[np.uint32(editors[cell])] += weights[cell]
        out[row] = total
        for page in pages[offsets[row] : offsets[row + 1]]:
            for cell in range(np.uint64(starts[page]), np.uint64(starts[page + 1])):
                sums[np.uint32(editors[cell])] = 0


def _overlaps(lists: dict[str, Ragged], kind: str) -> Iterator[Row]:
    """The pages that two models both list for a query, over those that either lists."""
    for (name, first), (other, second) in combinations(lists.items(), 2):
        both = int(first.holds(second).sum())
        either = max(len(first.values) + len(second.values) - both, 1)
        yield {"model": name, "other": other, "pages": kind, "overlap": both / either}
