"""What this machine can give: cores and memory."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from wikirecs.errors import InputError

T = TypeVar("T")


def threads() -> int:
    """`WIKIRECS_THREADS`, or else every core that this process may use."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return int(os.environ.get("WIKIRECS_THREADS") or cores or 1)


def in_chunks(work: Callable[[int, int], T], total: int, size: int) -> list[T]:
    """Call `work(start, stop)` on threads, for consecutive chunks of `range(total)`.

    The chunks are the same for any number of threads, so the results are too.
    """
    starts = range(0, total, size)
    if len(starts) < 2:
        return [work(0, total)]
    with ThreadPoolExecutor(threads()) as pool:
        return list(pool.map(lambda start: work(start, min(start + size, total)), starts))


def require_memory(size: float, what: str, remedy: str) -> None:
    """Refuse before allocating `size` bytes that the machine does not have."""
    import psutil

    free = psutil.virtual_memory().available
    if size > free:
        raise InputError(
            f"{what} needs {size / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB is free. "
            f"{remedy}"
        )
