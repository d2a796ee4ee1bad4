"""The numba kernels of `similarity.py`.

A positive float32 score and a page are packed in one integer **key**. Keys sort as lists do: the
higher score wins, and then the lower page.
"""

import numpy as np

from wikirecs.runtime.kernel import kernel
from wikirecs.runtime.ragged import Array

# The offsets, indices and values of a sparse matrix; the offsets and values of a `Ragged`.
Sparse = tuple[Array, Array, Array]
Rows = tuple[Array, Array]

_LOW = (1 << 31) - 1


def pack(scores: Array, pages: Array) -> Array:
    """Pack float32 scores and int32 pages into int64 keys, all of one shape."""
    keys: Array = scores.view(np.int32).astype(np.int64) << 32 | _LOW - pages
    return keys


def unpack(keys: Array) -> tuple[Array, Array]:
    """The float32 scores and int32 pages of keys.

    >>> unpack(np.sort(pack(np.float32([2, 3, 2]), np.int32([5, 9, 4])))[::-1])
    (array([3., 2., 2.], dtype=float32), array([9, 4, 5], dtype=int32))
    """
    return (keys >> 32).astype(np.int32).view(np.float32), _LOW - keys.astype(np.int32)


@kernel
def _key(score: float, page: int) -> int:
    return int(np.int64(np.float32(score).view(np.int32)) << 32) | (_LOW - page)


@kernel
def _insert(best: Array, filled: int, key: int) -> int:
    """Put `key` among the `filled` descending keys of `best`, and return how many there are."""
    at = min(filled, len(best) - 1)
    while at and best[at - 1] < key:
        best[at] = best[at - 1]
        at -= 1
    best[at] = key
    return min(filled + 1, len(best))


@kernel
def search(
    first: int,
    by_page: Sparse,
    by_editor: Sparse,
    heaviest: tuple[Array, Array, Array, Array],
    pages: Array,
    column_of: Array,
    taken: Array,
    extras: Array,
    rests: Array,
) -> None:
    """Find the neighbours of the shared pages from column `first` on, one per row of `extras`.

    A neighbour that shares one editor with the page is in that editor's `heaviest` list. So only
    those that share several need sums. `taken` gets the length of each editor's run, `extras` the
    keys of the neighbours that share several, and `rests` what the runs leave of their scores.
    """
    page_starts, editors, sources = by_page
    editor_starts, columns, targets = by_editor
    list_starts, listed, listed_columns, weights = heaviest
    count, size = extras.shape[1], len(pages)
    # A sparse set, which needs no clearing: `held[slot_of[column]] == column` below `used`.
    slot_of, held = np.zeros(size, np.uint32), np.zeros(size + 1, np.int32)
    sums, repeats = np.empty(size, np.float32), np.empty(size, np.int32)
    repeated_for, place = np.zeros(size, np.int32), np.empty(size, np.int32)
    heads = np.empty(len(editor_starts), np.int64)
    resident, resident_start, residents = -1, 0, 0

    for row in range(len(extras)):
        start, stop = page_starts[first + row], page_starts[first + row + 1]
        # Pages come grouped by their busiest editor, whose pages stay in the set for the group.
        if editors[start] != resident:
            resident = editors[start]
            resident_start = editor_starts[resident]
            residents = editor_starts[resident + 1] - resident_start
            for slot in range(residents):
                held[slot] = columns[resident_start + slot]
                slot_of[held[slot]] = slot
        used, n_repeats = residents, 0
        for cell in range(start + 1, stop):
            source = sources[cell]
            span = editor_starts[editors[cell]], editor_starts[editors[cell] + 1]
            for other in range(np.uint64(span[0]), np.uint64(span[1])):
                column, term = np.uint32(columns[other]), source * targets[other]
                slot = slot_of[column]
                if (held[slot] != column) | (slot >= used):
                    slot_of[column], held[np.uint32(used)] = used, column
                    sums[np.uint32(used)] = term
                    used += 1
                    continue
                if repeated_for[slot] != row + 1:
                    repeated_for[slot], repeats[n_repeats] = row + 1, slot
                    n_repeats += 1
                    if slot < residents:
                        sums[slot] = sources[start] * targets[resident_start + slot]
                sums[slot] += term

        # One editor's full list already gives `count` neighbours that score this much.
        floor = 0
        for cell in range(start, stop):
            top, end = list_starts[editors[cell]], list_starts[editors[cell] + 1]
            heads[cell - start] = _key(sources[cell] * weights[top], listed[top])
            if end - top == count:
                floor = max(floor, _key(sources[cell] * weights[end - 1], _LOW))
        best, filled = extras[row], 0
        for slot in repeats[:n_repeats]:
            if _key(sums[slot], 0) >= floor:
                key = _key(sums[slot], pages[held[slot]])
                if key > best[-1]:
                    filled = _insert(best, filled, key)

        # Merge those with the editors' lists, best first, until there are enough.
        found, picked = 0, 0
        while found < count:
            leader, rival = 0, 0
            for other in range(1, stop - start):
                rival = max(rival, min(heads[other], heads[leader]))
                if heads[other] > heads[leader]:
                    leader = other
            head, cell = heads[leader], start + leader
            while found < count and picked < filled and best[picked] >= head:
                slot = slot_of[column_of[_LOW - (best[picked] & _LOW)]]
                rests[row, picked], place[slot] = sums[slot], picked
                found, picked = found + 1, picked + 1
            if not head:
                break
            rival = max(rival, 1, best[picked] + 1 if picked < filled else 0)
            top, end = list_starts[editors[cell]], list_starts[editors[cell] + 1]
            at, source = top + taken[cell], sources[cell]
            while found < count and head >= rival:
                slot = slot_of[max(listed_columns[at], 0)]
                if (held[slot] == listed_columns[at]) & (repeated_for[slot] == row + 1):
                    rests[row, place[slot]] -= source * weights[at]
                else:
                    found += 1
                at += 1
                head = _key(source * weights[at], listed[at]) if at < end else 0
            heads[leader], taken[cell] = head, at - top


@kernel
def renumber(pages: Array, size: int) -> tuple[Array, Array]:
    """`pages` renumbered in order of first appearance, and the page of each number."""
    slot_of, distinct, used = np.zeros(size, np.int32), np.empty(size + 1, np.int32), 0
    slots = np.empty_like(pages)
    for at, page in enumerate(pages):
        is_new = slot_of[page] == 0
        distinct[used], used = page, used + is_new
        slot_of[page] += used * is_new
        slots[at] = slot_of[page] - 1
    return slots, distinct[:used]


@kernel
def rank(
    first: int,
    histories: Sparse,
    neighbours: tuple[Array, ...],
    exclusions: tuple[Rows, ...],
    lists: Array,
) -> None:
    """Put in `lists[row, variant]` the best keys of query `first + row`, under each exclusion."""
    offsets, starts, lengths, scales, slots, values, pages = neighbours
    history_starts, history, weights = histories
    sums, touched = np.zeros(len(pages), np.float32), np.empty(len(pages) + 1, np.uint32)
    bans = np.zeros(len(offsets), np.uint8)
    for row in range(len(lists)):
        query, used = first + row, 0
        for cell in range(history_starts[query], history_starts[query + 1]):
            for run in range(offsets[history[cell]], offsets[history[cell] + 1]):
                scale = weights[cell] * scales[run]
                for at in range(np.uint64(starts[run]), np.uint64(starts[run] + lengths[run])):
                    slot, term = np.uint32(slots[at]), scale * values[at]
                    touched[np.uint32(used)] = slot
                    used += (sums[slot] == 0) & (term > 0)
                    sums[slot] += term
        for variant in range(lists.shape[1]):
            ends, excluded = exclusions[variant]
            for cell in range(ends[query], ends[query + 1]):
                bans[excluded[cell]] = 1
            best, filled = lists[row, variant], 0
            for slot in touched[:used]:
                if _key(sums[slot], 0) > best[-1]:
                    key = _key(sums[slot], pages[slot])
                    if key > best[-1] and not bans[pages[slot]]:
                        filled = _insert(best, filled, key)
            for cell in range(ends[query], ends[query + 1]):
                bans[excluded[cell]] = 0
        for slot in touched[:used]:
            sums[slot] = 0
