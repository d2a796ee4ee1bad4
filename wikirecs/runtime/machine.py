"""Thread pools, and a check of available memory."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from wikirecs.errors import InputError
from wikirecs.runtime import containers

S = TypeVar("S")
T = TypeVar("T")


def threads() -> int:
    """The number of threads: `WIKIRECS_THREADS`, or else every core that this process may use."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return int(os.environ.get("WIKIRECS_THREADS") or min(cores or 1, containers.cpu_limit()))


def in_chunks(work: Callable[[int, int], T], total: int, size: int) -> list[T]:
    """Call `work(start, stop)` on threads, for consecutive chunks of `range(total)`.

    The chunks are the same for any number of threads, so the results are too.
    """
    starts = range(0, total, size)
    if len(starts) < 2:
        return [work(0, total)]
    with ThreadPoolExecutor(threads()) as pool:
        return list(pool.map(lambda start: work(start, min(start + size, total)), starts))


def threaded_map(work: Callable[[S], T], items: Iterable[S]) -> Iterator[T]:
    """As `map`, on threads, working only a little ahead so that memory stays bounded."""
    with ThreadPoolExecutor(threads()) as pool:
        pending: deque[Future[T]] = deque()
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > threads():
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def require_memory(size: float, what: str, remedy: str) -> None:
    """Raise `InputError` if fewer than `size` bytes of memory are free. Call before allocating."""
    import psutil

    free = min(psutil.virtual_memory().available, containers.free_memory())
    if size > free:
        raise InputError(
            f"{what} needs {size / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB is free. "
            f"{remedy}"
        )
