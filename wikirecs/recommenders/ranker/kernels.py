"""The numba kernels of `collaborative.py`. Pages are columns, and the last stands for any other."""

import numpy as np

from wikirecs.runtime.kernel import kernel
from wikirecs.runtime.ragged import Array

Arrays = tuple[Array, ...]

# Neighbours are found from this many of the history's latest visits, and this many visits to each.
_ANCHORS, _VISITS = 4, 250
# Stretches of this many visits are compared, and this many of the most alike vote.
_CONTEXT, _VOTERS = 16, 80
_AHEAD, _BEHIND = 10, 6


@kernel
def _best(sums: Array, touched: Array, best: Array) -> None:
    """Put the `touched` columns with the highest positive sums in `best`, in no order of merit."""
    least = np.float32(0)
    if len(touched) > len(best):
        place = len(touched) - len(best) - 1
        least = max(np.partition(sums[touched], place)[place], least)
    used = 0
    for column in touched:
        if sums[column] > least:
            best[used] = column
            used += 1


@kernel
def propose(matrix: Arrays, history: Arrays, latest: int, bans: Arrays, best: Array) -> None:
    """Fill each row of `best` with the top columns of its weighted history times the matrix."""
    offsets, indices, values = matrix
    sums, touched = np.zeros(len(offsets), np.float32), np.empty(len(offsets), np.int32)
    for query in range(len(best)):
        used, stop = 0, history[0][query + 1]
        for cell in range(max(history[0][query], stop - latest), stop):
            weight, row = history[2][cell], history[1][cell]
            for entry in range(offsets[row], offsets[row + 1]):
                column, term = np.uint32(indices[entry]), weight * values[entry]
                touched[np.uint32(used)] = column
                used += (sums[column] == 0) & (term > 0)
                sums[column] += term
        for column in bans[1][bans[0][query] : bans[0][query + 1]]:
            sums[column] = 0
        _best(sums, touched[:used], best[query])
        for column in touched[:used]:
            sums[column] = 0


@kernel
def gather(matrix: Arrays, history: Arrays, latest: int, candidates: Arrays, sums: Array) -> None:
    """Add to `sums[w]` the candidates' entries of (history under weights `w`) × matrix."""
    offsets, indices, values = matrix
    place_of = np.zeros(len(offsets), np.uint16)
    places, found = np.empty(len(offsets), np.uint16), np.empty(len(offsets), np.float32)
    for query in range(len(history[0]) - 1):
        first, stop = candidates[0][query], history[0][query + 1]
        own = candidates[1][first : candidates[0][query + 1]]
        for place in range(len(own)):
            place_of[own[place]] = place + 1
        for cell in range(max(history[0][query], stop - latest), stop):
            row, used = history[1][cell], np.uint32(0)
            for entry in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
                places[used], found[used] = place_of[np.uint32(indices[entry])], values[entry]
                used += np.uint32(places[used] != 0)
            for way in range(len(sums)):
                weight = history[2][cell, way]
                for hit in range(used if weight > 1e-4 else 0):
                    sums[way, first - 1 + places[hit]] += weight * found[hit]
        for column in own:
            place_of[column] = 0


@kernel
def vote(
    sequences: Arrays, asking: Array, history: Arrays, bans: Arrays, best: Array, votes: Array
) -> None:
    """Session neighbours (Ludewig and Jannach, 2018), over stretches of other editors' sequences.

    The three kinds of vote are for what followed, for what came next, and for what went before.
    """
    starts, editors, columns, visit_starts, visits, counts = sequences
    weights, sums = (
        np.zeros(len(counts) + 1, np.float32),
        np.zeros((3, len(counts) + 1), np.float32),
    )
    touched = np.empty(_VOTERS * (_AHEAD + _BEHIND) + 1, np.int32)
    places, alike = np.empty(_ANCHORS * _VISITS, np.int32), np.empty(_ANCHORS * _VISITS, np.float32)
    fading = (0.85 ** np.arange(2 * _CONTEXT)).astype(np.float32)
    voters = np.empty(_VOTERS, np.int32)
    for query in range(len(best)):
        own = history[1][
            max(history[0][query], history[0][query + 1] - _CONTEXT) : history[0][query + 1]
        ]
        for at in range(len(own)):
            weights[own[at]] = fading[len(own) - 1 - at] / np.log(2 + counts[own[at]])
        found = 0
        for anchor in own[::-1][:_ANCHORS]:
            for at in visits[visit_starts[anchor] : visit_starts[anchor + 1]][:_VISITS]:
                if editors[at] != asking[query]:
                    total = np.float32(0)
                    for back in range(min(_CONTEXT, at + 1 - starts[editors[at]])):
                        total += weights[np.uint32(columns[np.uint32(at - back)])] * fading[back]
                    # The place breaks ties, which would otherwise leave too few voters.
                    places[found], alike[found] = at, total * np.float32(1 - 1e-6 * found)
                    found += 1
        voters[:] = -1
        _best(alike, np.arange(found).astype(np.int32), voters)
        used = 0
        for voter in voters[voters >= 0]:
            at, weight = places[voter], alike[voter] ** 3
            low, high = starts[editors[at]], starts[editors[at] + 1]
            for other in range(max(low, at - _BEHIND), min(high, at + _AHEAD + 1)):
                column, lag = columns[other], other - at
                if lag:
                    touched[used] = column
                    used += sums[0, column] == 0
                    sums[0, column] += weight * fading[abs(lag)] * (1 if lag > 0 else 0.3)
                    sums[1 if lag > 0 else 2, column] += weight * fading[abs(lag)] ** (
                        5 if lag > 0 else 1
                    )
        for column in bans[1][bans[0][query] : bans[0][query + 1]]:
            sums[0, column] = 0
        _best(sums[0], touched[:used], best[query])
        for place in range(best.shape[1]):
            for kind in range(3):
                votes[kind, query, place] = sums[kind, best[query, place]]
        for column in touched[:used]:
            sums[:, column] = 0
        for column in own:
            weights[column] = 0
