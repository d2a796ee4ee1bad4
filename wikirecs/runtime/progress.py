"""How long work reports its progress, without knowing who shows it."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from contextvars import ContextVar

Advance = Callable[[float], None]
Display = Callable[[str, float], AbstractContextManager[Advance]]

display: ContextVar[Display | None] = ContextVar("display", default=None)


def track(description: str, total: float) -> AbstractContextManager[Advance]:
    """Yield a function to call with each further amount of `total` that is done."""
    show = display.get()
    return show(description, total) if show else nullcontext(lambda _amount: None)
