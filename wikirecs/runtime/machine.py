"""Thread pools, and a check of available memory."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from typing import TypeVar

from wikirecs.errors import InputError
from wikirecs.runtime import containers

S = TypeVar("S")
T = TypeVar("T")

# Its threads outlive a call, since many calls take only a millisecond. The caller works too, and
# never waits for a helper that has not started, so nested calls can't deadlock.
_POOL = ThreadPoolExecutor(os.cpu_count(), "wikirecs")


def threads() -> int:
    """The number of threads: `WIKIRECS_THREADS`, or else every core that this process may use."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return int(os.environ.get("WIKIRECS_THREADS") or min(cores or 1, containers.cpu_limit()))


def in_chunks(work: Callable[[int, int], T], total: int, size: int) -> list[T]:
    """Call `work(start, stop)` on threads, for consecutive chunks of `range(total)`.

    The chunks are the same for any number of threads, so the results are too.
    """
    if total <= size:
        return [work(0, total)]
    waiting, results = deque(range(0, total, size)), dict[int, T]()

    def drain() -> None:
        try:
            while (start := next_start()) is not None:
                results[start] = work(start, min(start + size, total))
        finally:
            waiting.clear()  # After an error or Ctrl-C, the other threads stop too.

    def next_start() -> int | None:
        with suppress(IndexError):
            return waiting.popleft()
        return None

    helpers = [_POOL.submit(drain) for _ in range(min(threads(), len(waiting)) - 1)]
    try:
        drain()
    finally:
        started = [helper for helper in helpers if not helper.cancel()]
        wait(started)
    for helper in started:
        helper.result()
    return [results[start] for start in sorted(results)]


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
