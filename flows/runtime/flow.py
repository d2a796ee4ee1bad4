"""The `@flow` decorator, which imports Prefect only when a flow is used.

Importing Prefect takes two seconds, and the command line needs it only when there is a server.
"""

from collections.abc import Callable
from functools import cached_property, update_wrapper
from typing import TYPE_CHECKING, Annotated, Any, Generic, ParamSpec

from pydantic import Field

from flows.runtime.plan import Plan
from flows.runtime.result import RunResult
from flows.runtime.run import Graph
from pipeline_config.experiment import Experiment
from wikirecs.errors import InputError

if TYPE_CHECKING:
    from prefect import Flow

P = ParamSpec("P")

# The parameters that flows share. Their descriptions show in the UI's run form.
DEFAULTS = Experiment()
Refresh = Annotated[bool, Field(description="Move a crawl's end to the last midnight.")]
LakeFolder = Annotated[str, Field(description="Empty means WIKIRECS_LAKE, or else ./lake.")]


class StillRunning(InputError):
    """Another nightly run is using the lake. The flow run is cancelled."""


class RunFailed(Exception):
    """The run finished, and its audit or its alarms failed it. `result` has what it found."""

    def __init__(self, result: RunResult) -> None:
        super().__init__(result.record.error)
        self.result = result


class LazyFlow(Generic[P]):
    """Behaves as the Prefect flow in `prefect_flow`: call it, `serve` it, or use `with_options`."""

    def __init__(self, fn: Callable[P, RunResult], name: str) -> None:
        update_wrapper(self, fn)
        self.fn, self.name = fn, name

    @cached_property
    def prefect_flow(self) -> "Flow[P, RunResult]":
        """The Prefect flow, made on first use."""
        from flows.runtime.prefect_engine import as_prefect_flow

        return as_prefect_flow(self.fn, self.name)

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> RunResult:
        return self.prefect_flow(*args, **kwargs)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self.prefect_flow, name)


def flow(*, name: str) -> Callable[[Callable[P, RunResult]], LazyFlow[P]]:
    """Make a function into a Prefect flow."""
    return lambda fn: LazyFlow(fn, name)


def run_flow(plan: Plan, graph: Graph) -> RunResult:
    """Within a flow, run a graph's tasks as Prefect tasks, and publish the artifacts."""
    from flows.runtime.prefect_engine import execute_with_prefect

    result = execute_with_prefect(plan, graph)
    if result.record.error:
        raise RunFailed(result)
    return result
