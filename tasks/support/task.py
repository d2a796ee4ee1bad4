"""The `@task` decorator, which is typed and does not import Prefect.

Within a run, a task goes to that run's engine: Prefect, or this process. Outside one it is a plain
function.
"""

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from functools import update_wrapper
from typing import Any, Generic, ParamSpec, Protocol, TypeVar, cast

P = ParamSpec("P")
R = TypeVar("R")
R_co = TypeVar("R_co", covariant=True)


@dataclass(frozen=True)
class Future(Generic[R_co]):
    """A task that was submitted."""

    # The engine's own handle on it.
    pending: Any
    resolve: Callable[[Any], Any]

    def result(self) -> R_co:
        """Wait for the task, and return its result."""
        return cast(R_co, self.resolve(self.pending))

    @property
    def as_input(self) -> R_co:
        """To pass to another task without waiting. The engine puts the result in its place."""
        return cast(R_co, self.pending)


@dataclass(frozen=True)
class Call:
    """A task with its arguments."""

    task: "Task[..., Any]"
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    # Tells a task's calls apart, such as by model.
    label: str


class Runner(Protocol):
    """Where submitted tasks go."""

    def submit(self, call: Call) -> Future[Any]:
        """Start a task."""


current_run: ContextVar[Runner | None] = ContextVar("current_run", default=None)


class Task(Generic[P, R]):
    """A stage's function, with the options that Prefect runs it under."""

    def __init__(self, fn: Callable[P, R], name: str, retries: int, distributed: bool) -> None:
        update_wrapper(self, fn)
        self.fn, self.name, self.retries, self.distributed = fn, name, retries, distributed
        self._original, self._label = self, ""

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        return self.submit(*args, **kwargs).result()

    def submit(self, *args: P.args, **kwargs: P.kwargs) -> Future[R]:
        """Start the task without waiting for it."""
        if run := current_run.get():
            return run.submit(Call(self._original, args, kwargs, self._label))
        return Future(self.fn(*args, **kwargs), lambda result: result)

    def labelled(self, label: str) -> "Task[P, R]":
        """The same task, shown with `label` in the UI and in the run's record."""
        labelled = Task(self.fn, self.name, self.retries, self.distributed)
        labelled._original, labelled._label = self._original, label
        return labelled

    def __reduce__(self) -> str:
        """A Dask worker imports it by name."""
        return self.fn.__name__


def task(
    *, name: str, retries: int = 0, distributed: bool = False
) -> Callable[[Callable[P, R]], Task[P, R]]:
    """Make a function into a task. Its first parameter is the lake.

    Prefect tries it `retries` more times after a failure that may pass, such as a shortage of
    memory or an I/O error. A `distributed` task runs on the Dask cluster, if there is one.
    """
    return lambda fn: Task(fn, name, retries, distributed)
