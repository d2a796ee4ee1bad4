"""The engine that runs tasks as Prefect tasks, on a Dask cluster if there is one."""

import errno
import logging
import os
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import wraps
from typing import Any, ParamSpec

from prefect import Flow, State, Task
from prefect.cache_policies import NO_CACHE
from prefect.futures import PrefectFuture
from prefect.runtime import flow_run
from prefect.states import Cancelled, Completed, Failed
from prefect.task_runners import ThreadPoolTaskRunner

from data_lake.errors import LakeError
from data_lake.lake import Lake
from flows.runtime import artifacts
from flows.runtime.flow import RunFailed, StillRunning
from flows.runtime.plan import Plan
from flows.runtime.result import RunResult
from flows.runtime.run import Graph, call_and_log, execute, steps_of
from tasks.support.task import Call
from wikirecs.errors import InputError
from wikirecs.runtime import progress

_RETRY_SECONDS = 10
_PASSING_ERRORS = (errno.EIO, errno.ESTALE, errno.ETIMEDOUT, errno.EAGAIN, errno.ENOMEM)

P = ParamSpec("P")


def as_prefect_flow(fn: Callable[P, RunResult], name: str) -> Flow[P, RunResult]:
    """A failure that we can explain ends the flow run with its message, and no traceback."""

    @wraps(fn)
    def body(*args: P.args, **kwargs: P.kwargs) -> Any:
        logging.getLogger("wikirecs").setLevel(logging.INFO)
        try:
            return fn(*args, **kwargs)
        except StillRunning as overlap:
            return Cancelled(message=str(overlap), data=overlap)
        except (RunFailed, InputError, LakeError) as failure:
            return Failed(message=str(failure), data=failure)

    # Each task already uses every core, and two large ones would not fit in memory.
    runner: Any = ThreadPoolTaskRunner(max_workers=1)
    return Flow(body, name, task_runner=runner, persist_result=False)


def execute_with_prefect(plan: Plan, graph: Graph) -> RunResult:
    """Run a graph within the current flow run, and publish its artifacts."""
    with ExitStack() as stack:
        # While this is held, `serve` knows that the flow run's process is alive.
        stack.enter_context(Lake.open(plan.lake).lock(f"flow.{flow_run.get_id()}"))
        address = plan.settings.cluster.address
        result = execute(plan, graph, _PrefectEngine(_cluster(address, stack) if address else None))
    artifacts.publish(result)
    return result


def _cluster(address: str, stack: ExitStack) -> Any:
    from prefect_dask.task_runners import DaskTaskRunner

    runner = stack.enter_context(DaskTaskRunner(address=address, client_kwargs={"timeout": 10}))
    try:
        runner.client.wait_for_workers(1, timeout=120)
    except (OSError, ValueError) as error:
        raise InputError(
            f"The Dask cluster at {address} can't be used ({error}). Start its scheduler and a "
            "worker, or leave cluster.address empty."
        ) from None
    return runner


@dataclass(frozen=True)
class _PrefectEngine:
    cluster: Any

    def submit(self, call: Call) -> Any:
        task = call.task
        wrapped = Task(
            _run_task,
            name=task.name,
            task_run_name=f"{task.name} {call.label}".strip().replace("{", "{{").replace("}", "}}"),
            description=task.fn.__doc__,
            retries=task.retries,
            retry_delay_seconds=_RETRY_SECONDS,
            retry_condition_fn=_may_pass,
            # The lake is the only cache: Prefect's misses changed code, files and lost outputs.
            cache_policy=NO_CACHE,
            persist_result=False,
        )
        parameters = dict(vars(call))
        if task.distributed and self.cluster:
            return self.cluster.submit(wrapped, parameters)
        return wrapped.submit(**parameters)

    def result(self, pending: Any) -> Any:
        return pending.result() if isinstance(pending, PrefectFuture) else pending


def _may_pass(_task: Any, _run: Any, state: State[Any]) -> bool:
    error = state.data
    is_io = isinstance(error, OSError) and error.errno in _PASSING_ERRORS
    return (
        is_io
        or isinstance(error, MemoryError)
        or isinstance(getattr(error, "__cause__", None), MemoryError)
    )


def _run_task(task: Any, args: tuple[Any, ...], kwargs: dict[str, Any], label: str) -> Any:
    if not args[0].root.is_dir():
        raise InputError(
            f"Worker {os.uname().nodename} can't see the lake. Mount it at {args[0].root}."
        )
    logging.getLogger("wikirecs").setLevel(logging.INFO)
    terminal = progress.display.get()
    token = progress.display.set(lambda *work: artifacts.progress_bar(terminal, *work))
    try:
        result = call_and_log(Call(task, args, kwargs, label))
    finally:
        progress.display.reset(token)
    cached = all(step.cached for step in steps_of(result))
    return Completed(name="Cached", data=result) if cached else result
