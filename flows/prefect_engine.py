"""Running a job as a Prefect flow of Prefect tasks."""

import logging
import os
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from prefect import Task, flow
from prefect.artifacts import create_progress_artifact, update_progress_artifact
from prefect.cache_policies import NO_CACHE
from prefect.client.orchestration import get_client
from prefect.futures import PrefectFuture
from prefect.runtime import flow_run
from prefect.settings import get_current_settings
from prefect.states import Completed
from prefect.task_runners import ThreadPoolTaskRunner

from data_lake.lake import Lake
from data_lake.runs import Record
from flows import artifacts
from flows.job import Job
from flows.run import Engine, Pending, announced, steps_of
from wikirecs import progress
from wikirecs.errors import InputError

Execute = Callable[[Job, Engine], Record]

# Each task already uses every core, and two large ones would not fit in memory.
FLOW_OPTIONS: dict[str, Any] = {
    "task_runner": ThreadPoolTaskRunner(max_workers=1),
    "persist_result": False,
}


class Alarm(Exception):
    """The run finished, and found something that should fail it."""


def run_as_flow(job: Job, execute: Execute) -> Record:
    """For the command line, which wants the record even when the flow fails on an alarm."""
    records: list[Record] = []

    @flow(name=f"wikirecs-{job.kind}", **FLOW_OPTIONS)
    def command(settings: dict[str, Any]) -> None:  # The parameter shows on the run's page.
        conduct(job, execute, records.append)

    require_server()
    with suppress(Alarm):
        command(job.experiment.changes())
    return records[0]


def require_server() -> None:
    if url := get_current_settings().api.url:
        try:
            with get_client(sync_client=True) as client:
                client.read_flows(limit=1)
        except Exception as error:
            raise InputError(
                f"The Prefect server at {url} can't be used ({str(error).splitlines()[0]}). Start "
                "it, check PREFECT_API_AUTH_STRING, or unset PREFECT_API_URL to run in process."
            ) from None


def conduct(job: Job, execute: Execute, done: Callable[[Record], None] = lambda _: None) -> None:
    """The body of every flow."""
    logging.getLogger("wikirecs").setLevel(logging.INFO)
    with ExitStack() as stack:
        # While this is held, `serve` knows that the flow run's process is alive.
        stack.enter_context(Lake.open(job.lake).lock(f"flow.{flow_run.get_id()}"))
        address = job.experiment.cluster.address
        record = execute(job, _Prefect(_cluster(address, stack) if address else None))
    done(record)
    artifacts.publish(Lake.open(job.lake), record)
    if record.error:
        raise Alarm(record.error)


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
class _Prefect:
    cluster: Any

    def submit(
        self, task: Callable[..., Any], args: tuple[Any, ...], label: str, spread: bool
    ) -> Pending:
        name = task.__name__
        # The lake is the only cache: Prefect's misses changed code, changed files and lost outputs.
        wrapped = Task(
            _call,
            name=name,
            task_run_name=f"{name} {label}".strip().replace("{", "{{").replace("}", "}}"),
            description=task.__globals__["__doc__"],
            cache_policy=NO_CACHE,
            persist_result=False,
        )
        parameters: dict[str, Any] = {"task": task, "args": args, "label": label}
        if spread and self.cluster:
            return self.cluster.submit(wrapped, parameters)
        return wrapped.submit(**parameters)

    def result(self, pending: Pending) -> Any:
        return pending.result() if isinstance(pending, PrefectFuture) else pending


def _call(task: Callable[..., Any], args: tuple[Any, ...], label: str) -> Any:
    if not args[0].root.is_dir():
        raise InputError(
            f"Worker {os.uname().nodename} can't see the lake. Mount it at {args[0].root}."
        )
    logging.getLogger("wikirecs").setLevel(logging.INFO)
    terminal = progress.display.get()
    token = progress.display.set(lambda *task: _progress_artifact(terminal, *task))
    try:
        result = announced(task(*args), label)
    finally:
        progress.display.reset(token)
    cached = all(step.cached for step in steps_of(result))
    return Completed(name="Cached", data=result) if cached else result


@contextmanager
def _progress_artifact(
    terminal: progress.Display | None, description: str, total: float
) -> Iterator[progress.Advance]:
    """A bar on the run's page, for work that lasts more than a few seconds."""
    done, shown = 0.0, time.monotonic()
    artifact: Any = None

    with ExitStack() as stack:
        also = stack.enter_context(terminal(description, total)) if terminal else None

        def advance(amount: float) -> None:
            nonlocal done, shown, artifact
            done += amount
            if also:
                also(amount)
            if time.monotonic() - shown > 3:
                shown, percent = time.monotonic(), min(100 * done / max(total, 1), 100)
                if artifact:
                    update_progress_artifact(artifact, percent, description)
                else:
                    artifact = create_progress_artifact(percent, description=description)

        yield advance
    if artifact:
        update_progress_artifact(artifact, 100, description)
