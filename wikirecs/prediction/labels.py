"""Finding editors and pages by name or id, without reading all of their names."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from wikirecs.io.strings import hashes_of
from wikirecs.runtime.ragged import Array


class LabelIndex(NamedTuple):
    """The ascending hashes of some labels, and each one's row: int64 and int32, shape (labels,)."""

    hashes: Array
    rows: Array

    @staticmethod
    def of(labels: pa.Array | pa.ChunkedArray) -> "LabelIndex":
        """Index a column, in which a null or an empty label matches nothing."""
        hashes = hashes_of(labels)
        rows = np.argsort(hashes).astype(np.int32)
        rows = rows[(hashes[rows] != 0) & (hashes[rows] != hashes_of(pa.array([""]))[0])]
        return LabelIndex(hashes[rows], rows)

    def find(self, labels: Sequence[str]) -> Array:
        """Each label's row, or -1: int32, shape (labels,)."""
        wanted = hashes_of(pa.array(labels, pa.large_string()))
        if not len(self.hashes):
            return np.full(len(wanted), -1, np.int32)
        at = np.searchsorted(self.hashes, wanted).clip(max=len(self.hashes) - 1)
        return np.where(self.hashes[at] == wanted, self.rows[at], np.int32(-1))


def find(labels: Sequence[Any], by_key: LabelIndex, by_id: LabelIndex, wiki: bool) -> Array:
    """Each label's row, or -1: by its name as exports give it, or else by its id.

    A title such as 1984 can look like an id. So numbers are ids first, and so is text if more of it
    matches ids than names. On a wiki, a name may also be spelt as in a link.
    """
    texts = [str(int(x)) if isinstance(x, float) and x.is_integer() else str(x) for x in labels]
    keys, ids = by_key.find(texts), by_id.find(texts)
    is_number = np.array([not isinstance(label, str) for label in labels], bool)
    prefers_id = is_number | (keys < 0) | ((ids >= 0).sum() > (keys >= 0).sum())
    rows = np.where(prefers_id & (ids >= 0), ids, keys)
    if wiki and (rows < 0).any():
        spelt = (text.removeprefix("User:").replace("_", " ").strip() for text in texts)
        rows = np.where(rows < 0, by_key.find([s[:1].upper() + s[1:] for s in spelt]), rows)
    return rows
