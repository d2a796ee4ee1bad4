"""Progress reporting for long work, independent of how it is displayed."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from contextvars import ContextVar

Advance = Callable[[float], None]
Display = Callable[[str, float], AbstractContextManager[Advance]]

display: ContextVar[Display | None] = ContextVar("display", default=None)


def track(description: str, total: float) -> AbstractContextManager[Advance]:
    """Report a task's progress. Yields a function to call with each increment towards `total`."""
    show = display.get()
    return show(description, total) if show else nullcontext(lambda _amount: None)
