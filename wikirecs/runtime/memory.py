"""Mapping arrays from disk, and giving memory back to the system."""

import ctypes
import mmap
from pathlib import Path
from weakref import WeakSet

import numpy as np
import pyarrow as pa

from wikirecs.runtime.ragged import Array

_MAPS: WeakSet[mmap.mmap] = WeakSet()


def mapped(path: Path) -> Array:
    """A `.npy` file as a read-only array, of which only the parts that are used are read."""
    array = np.load(path, mmap_mode="r")
    _MAPS.add(array.base)
    return np.asarray(array)


def release_memory() -> None:
    """Give back what mapped files hold, and what Arrow's allocator and glibc's keep for reuse."""
    for file in list(_MAPS):
        file.madvise(mmap.MADV_DONTNEED)
    pa.default_memory_pool().release_unused()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
