"""Round-robin interleaving of several models' lists."""

from collections.abc import Sequence

import numpy as np
from pydantic import Field

from wikirecs.runtime.ragged import Ragged
from wikirecs.settings import Settings


class InterleavedSettings(Settings):
    """Several models' lists in turn, without duplicates."""

    of: list[str] = Field(
        ["recent", "bm25_filtered"], min_length=2, description="The models, in the order of turns."
    )


def interleave(members: Sequence[Ragged], k: int) -> Ragged:
    """Each member in turn adds its best page that is not yet listed, until there are k.

    >>> interleave([Ragged.of([[1, 2, 3]]), Ragged.of([[1, 9]])], k=4).tolist()
    [[1, 9, 2, 3]]
    """
    size = len(members[0])
    pages, lengths = np.full((size, k), -1, np.int32), np.zeros(size, np.int64)
    cursors = [member.offsets[:-1].copy() for member in members]
    for _ in range(k):
        for member, cursor in zip(members, cursors, strict=True):
            rows = np.flatnonzero(lengths < k)
            while len(rows := rows[cursor[rows] < member.offsets[rows + 1]]):
                offered = member.values[cursor[rows]]
                cursor[rows] += 1
                listed = (pages[rows] == offered[:, None]).any(axis=1)
                takers = rows[~listed]
                pages[takers, lengths[takers]] = offered[~listed]
                lengths[takers] += 1
                rows = rows[listed]
    return Ragged.from_dense(pages, lengths)
