"""Thread pools, and a check of available memory."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from functools import cache, partial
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
    if total <= size:
        return [work(0, total)]
    calls = [partial(work, start, min(start + size, total)) for start in range(0, total, size)]
    results = [Future[T]() for _ in calls]
    waiting, pool = deque(zip(calls, results, strict=True)), _pool(os.getpid(), threads())
    helpers = [pool.submit(_call_all, waiting) for _ in calls[1 : threads()]]
    try:
        # The caller works too, and waits only for helpers that began, so nesting can't deadlock.
        _call_all(waiting)
    finally:
        waiting.clear()
        wait([helper for helper in helpers if not helper.cancel()])
    return [result.result() for result in results]


@cache
def _pool(_process: int, size: int) -> ThreadPoolExecutor:
    """Threads that outlive a call, which may take only a millisecond. A fork needs its own."""
    return ThreadPoolExecutor(size, "wikirecs")


def _call_all(waiting: deque[tuple[partial[T], Future[T]]]) -> None:
    """Take calls from a shared queue until it is empty. An error or Ctrl-C empties it."""
    with suppress(IndexError):
        while True:
            call, result = waiting.popleft()
            try:
                result.set_result(call())
            except BaseException as error:
                waiting.clear()
                result.set_exception(error)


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
