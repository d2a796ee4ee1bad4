"""The engine that runs tasks as Prefect tasks, on a Dask cluster if there is one."""

import errno
import logging
import os
import re
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import wraps
from itertools import count
from typing import Any, ParamSpec
from uuid import UUID

from prefect import Flow, State, Task, get_client, get_run_logger
from prefect.cache_policies import NO_CACHE
from prefect.futures import PrefectFuture
from prefect.logging import get_logger
from prefect.runtime import deployment, flow_run
from prefect.states import Cancelled, Completed, Failed

from data_lake.errors import LakeError
from data_lake.lake import Lake
from flows.runtime import artifacts
from flows.runtime.flow import RunFailed, StillRunning
from flows.runtime.plan import Plan
from flows.runtime.result import RunResult
from flows.runtime.run import Graph, Run, call_and_log, execute, steps_of
from tasks.support.task import Call
from wikirecs.errors import InputError
from wikirecs.runtime import progress

_RETRY_SECONDS = 10
_PASSING_ERRORS = (errno.EIO, errno.ESTALE, errno.ETIMEDOUT, errno.EAGAIN, errno.ENOMEM)

_EXPECTED = (RunFailed, InputError, LakeError)
# A flow run is tagged with its id in the lake.
RUN_TAG = re.compile(r"\d{8}-\d{6}-\w{4}")

log = logging.getLogger("wikirecs.run")

P = ParamSpec("P")


def _is_unexpected(line: logging.LogRecord) -> bool:
    return not (line.exc_info and isinstance(line.exc_info[1], _EXPECTED))


# Prefect would add a traceback to each message of ours.
for _name in ("flow_runs", "task_runs", "engine"):
    get_logger(f"prefect.{_name}").addFilter(_is_unexpected)


def as_prefect_flow(fn: Callable[P, RunResult], name: str) -> Flow[P, RunResult]:
    """A failure that we can explain ends the flow run with its message, and no traceback."""

    @wraps(fn)
    def body(*args: P.args, **kwargs: P.kwargs) -> Any:
        logging.getLogger("wikirecs").setLevel(logging.INFO)
        try:
            return fn(*args, **kwargs)
        except StillRunning as overlap:
            return Cancelled(message=str(overlap), data=overlap)
        except _EXPECTED as failure:
            get_run_logger().error("%s", failure)
            return Failed(message=str(failure), data=failure)

    return Flow(body, name, persist_result=False)


def execute_with_prefect(plan: Plan, graph: Graph) -> RunResult:
    """Run a graph within the current flow run, and publish its artifacts."""
    lake, identity = Lake.open(plan.lake), flow_run.get_id()
    with ExitStack() as stack:
        # While this is held, `serve` knows that the flow run's process is alive.
        stack.enter_context(lake.lock(f"flow.{identity}"))
        if deployment.get_id():
            _wait_for_turn(lake, plan, stack)
        address = plan.settings.cluster.address
        engine = _PrefectEngine(_cluster(address, stack) if address else None)

        def tagged(run: Run) -> None:
            with get_client(sync_client=True) as client:
                tags = [t for t in flow_run.get_tags() if not RUN_TAG.fullmatch(t)]
                client.update_flow_run(UUID(identity), tags=[*tags, run.record.id])
            if plan.last_stage == "report" and plan.command != "tune":
                artifacts.announce_report(run.record.id)
            graph(run)

        result = execute(plan, tagged, engine)
    artifacts.publish(result)
    return result


def _wait_for_turn(lake: Lake, plan: Plan, stack: ExitStack) -> None:
    """Let one deployed run work at a time, since two large ones may not fit in memory."""
    is_night, started = plan.command == "nightly", time.monotonic()
    if is_night and not stack.enter_context(lake.lock("served-night", wait=False)):
        raise StillRunning("Another nightly run is still using this lake. Let it finish.")
    for attempt in count():
        with ExitStack() as turn:
            if turn.enter_context(lake.lock("turn", wait=False)):
                stack.enter_context(turn.pop_all())
                return
        if is_night and time.monotonic() - started >= 60 * plan.settings.nightly.wait_minutes:
            log.warning("Another run is still working. The night starts beside it.")
            return
        if not attempt:
            log.info("Waiting for another run to finish.")
        time.sleep(0.5)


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
        # On this thread, so that Ctrl-C reaches it. Each task already uses every core.
        state = wrapped(**parameters, return_state=True)
        state.result()
        return state

    def result(self, pending: Any) -> Any:
        return pending.result() if isinstance(pending, PrefectFuture | State) else pending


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
