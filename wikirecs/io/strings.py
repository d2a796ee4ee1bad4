"""Arrow strings as arrays of bytes for kernels, and stable hashes of them."""

import numpy as np
import pyarrow as pa

from wikirecs.runtime.kernel import kernel
from wikirecs.runtime.ragged import Array, Ragged


def utf8_of(texts: pa.Array | pa.ChunkedArray) -> Ragged:
    """Each text's bytes: read-only uint8, a row per text. A null's row means nothing."""
    texts = texts.cast(pa.large_string())
    texts = texts.combine_chunks() if isinstance(texts, pa.ChunkedArray) else texts
    _, offsets, data = texts.buffers()
    starts = np.frombuffer(offsets or bytes(8), np.int64)[texts.offset :][: len(texts) + 1]
    values = np.frombuffer(data or b"", np.uint8)[starts[0] : starts[-1]]
    values.flags.writeable = False  # Always, so that kernels compile once.
    return Ragged(starts - starts[0], values)


def strings_of(utf8: Ragged) -> pa.Array:
    """The inverse of `utf8_of`."""
    buffers = pa.py_buffer(utf8.offsets), pa.py_buffer(utf8.values)
    return pa.LargeStringArray.from_buffers(len(utf8), *buffers)


def fingerprints(texts: pa.Array | pa.ChunkedArray, salt: int = 0) -> Array:
    """A 128-bit hash of each text: int64, shape (texts, 2). The first half is odd, or 0 if null."""
    if pa.types.is_dictionary(texts.type):
        distinct = np.vstack([fingerprints(texts.dictionary, salt), np.zeros((1, 2), np.int64)])
        return distinct.take(np.asarray(texts.indices.fill_null(-1)), axis=0)
    utf8 = utf8_of(texts)
    hashes = _hash(utf8.offsets, utf8.values, salt).view(np.int64)
    if texts.null_count:
        hashes[np.asarray(texts.is_null())] = 0
    return hashes


def hashes_of(texts: pa.Array | pa.ChunkedArray) -> Array:
    """A 64-bit hash of each text, or 0 for a null: int64, shape (texts,)."""
    return fingerprints(texts)[:, 0].copy()


@kernel
def _hash(starts: Array, text: Array, salt: int) -> Array:
    """A 128-bit hash of each string: uint64, shape (strings, 2).

    Two 64-bit lanes each mix in eight bytes at a time. The first lane is what breaks ties.
    """
    hashes = np.empty((len(starts) - 1, 2), np.uint64)
    for row in range(len(hashes)):
        start, stop = starts[row], starts[row + 1]
        left = _splitmix64(np.uint64(4 * (stop - start) + salt))
        right = ~left
        for first in range(start, stop, 8):
            word, size = np.uint64(0), min(stop - first, 8)
            if first + 8 <= len(text):  # A fixed length compiles to one load.
                for step in range(8):
                    word = word << np.uint64(8) | np.uint64(
                        text[np.uint64(first) + np.uint64(step)]
                    )
                word >>= np.uint64(64 - 8 * size)
            else:
                for cell in range(first, first + size):
                    word = word << np.uint64(8) | np.uint64(text[cell])
            left, right = _splitmix64(left ^ word) + right, _splitmix64(right + word) ^ left
        hashes[row, 0], hashes[row, 1] = _splitmix64(left) | np.uint64(1), right
    return hashes


@kernel
def mix(first: Array, second: Array) -> Array:
    """A combined hash of each pair of hashes: uint64, shape (pairs,)."""
    mixed = np.empty(len(first), np.uint64)
    for row in range(len(mixed)):
        mixed[row] = _splitmix64(_splitmix64(np.uint64(first[row])) ^ np.uint64(second[row]))
    return mixed


@kernel
def _splitmix64(value: np.uint64) -> np.uint64:
    """SplitMix64's finaliser (Steele, Lea and Flood, 2014)."""
    value = (value ^ value >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ value >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return value ^ value >> np.uint64(31)
