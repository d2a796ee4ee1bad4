"""Putting each editor's edits in order, with baskets for ties, and collapsing bursts."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wikirecs.io.strings import mix
from wikirecs.runtime.clock import SECOND
from wikirecs.runtime.kernel import kernel
from wikirecs.runtime.ragged import Array

# The columns that give a true order to edits with equal times, best first.
ORDER_COLUMNS = ("sequence", "revision")
_UNKNOWN = np.iinfo(np.int64).max


def sort_edits(edits: pa.Table, editor: Array) -> Array:
    """Row numbers sorted by `editor`, time, `order` and position: int64, shape (edits,).

    Most editors' edits are in order already.
    """
    rows = np.argsort(editor, kind="stable")
    editor, time, order = editor[rows], edits["time"].to_numpy()[rows], _order(edits)[rows]
    earlier = (time[1:] < time[:-1]) | (time[1:] == time[:-1]) & (order[1:] < order[:-1])
    at = np.flatnonzero(np.isin(editor, editor[1:][earlier & (editor[1:] == editor[:-1])]))
    rows[at] = rows[at[np.lexsort((order[at], time[at], editor[at]))]]
    return rows


def basket_start_mask(edits: pa.Table, rows: Array) -> Array:
    """Whether each of the sorted `rows` is the first of its basket: bool, shape (rows,).

    Edits with equal times are one basket, unless every one of them has an `order`.
    """
    editor, time = (edits[name].to_numpy()[rows] for name in ("editor", "time"))
    is_basket_start: Array = np.diff(editor, prepend=-1) != 0
    is_basket_start[1:] |= time[1:] != time[:-1]
    if "order" in edits.column_names and not is_basket_start.all():
        order, moment = _order(edits)[rows], np.cumsum(is_basket_start)
        is_known = np.bincount(moment, order == _UNKNOWN)[moment] == 0
        is_basket_start[1:] |= is_known[1:] & (order[1:] != order[:-1])
    return is_basket_start


def shuffle_baskets(
    edits: pa.Table,
    rows: Array,
    is_basket_start: Array,
    fingerprints: tuple[Array, Array],
    details: Sequence[str],
) -> Array:
    """`rows`, with each basket sorted by a hash of editor and page instead of file order.

    Rows for one page in one basket are sorted by their `details`.
    """
    at = np.flatnonzero(~is_basket_start | ~np.append(is_basket_start[1:], True))
    if not len(at):
        return rows
    tied, (editors, pages) = edits.take(rows[at]), fingerprints
    keys = {
        "basket": np.cumsum(is_basket_start[at]),
        "hash": mix(editors[tied["editor"].to_numpy()], pages[tied["page"].to_numpy()]),
    } | {name: tied[name] for name in details}
    order = pc.sort_indices(pa.table(keys), [(name, "ascending") for name in keys])
    rows = rows.copy()
    rows[at] = rows[at[order.to_numpy()]]
    return rows


@kernel
def visit_starts(
    editor: Array, page: Array, time: Array, is_basket_start: Array, gap: int
) -> Array:
    """Whether each sorted edit starts a visit rather than continuing a burst: bool, (edits,).

    An edit continues one if its page is already in its basket, or is the current page and the
    editor paused for less than `gap`. A basket of several visits leaves no current page.
    """
    starts = np.zeros(len(page), np.bool_)
    current, ongoing, visits = -1, -1, 0
    for row in range(len(page)):
        if is_basket_start[row]:
            if row == 0 or editor[row] != editor[row - 1]:
                current = -1
            ongoing, visits = current if time[row] - time[row - 1] < gap else -1, 0
        if page[row] != ongoing and (is_basket_start[row] or page[row] != page[row - 1]):
            starts[row], visits = True, visits + 1
            current = page[row] if visits == 1 else -1
    return starts


@kernel
def burst_sizes(page: Array, time: Array, basket: Array, starts: Array) -> tuple[Array, Array]:
    """Each visit's number of edits, and the seconds from its first to its last: int32, (visits,).

    The arguments are for sorted edits. Those that are tied with a later visit don't count.
    """
    firsts = np.flatnonzero(starts)
    edits, seconds = np.zeros(len(firsts), np.int32), np.zeros(len(firsts), np.int32)
    for visit, first in enumerate(firsts):
        stop = firsts[visit + 1] if visit + 1 < len(firsts) else len(page)
        for row in range(first, stop):
            is_tied = stop < len(page) and basket[first] != basket[row] == basket[stop]
            if page[row] == page[first] and not is_tied:
                edits[visit] += 1
                seconds[visit] = min((time[row] - time[first]) // SECOND, 2**31 - 1)
    return edits, seconds


def number_baskets(editor: Array, basket: Array) -> Array:
    """Renumber ascending basket numbers from 0 for each editor: int32, shape (visits,)."""
    numbers = np.cumsum(np.diff(basket, prepend=-1) != 0, dtype=np.int32)
    numbers -= np.maximum.accumulate(np.where(np.diff(editor, prepend=-1) != 0, numbers, 0))
    return numbers


def _order(edits: pa.Table) -> Array:
    if "order" not in edits.column_names:
        return np.zeros(len(edits), np.int64)
    return np.asarray(edits["order"].fill_null(_UNKNOWN).to_numpy())
