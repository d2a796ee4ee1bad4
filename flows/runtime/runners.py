"""Running the served deployments, and tidying the server's record of runs."""

import asyncio
import logging
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from prefect import get_client
from prefect.client.schemas.actions import DeploymentScheduleCreate
from prefect.client.schemas.filters import FlowFilter, FlowRunFilter, TaskRunFilter
from prefect.deployments.runner import RunnerDeployment
from prefect.exceptions import ObjectNotFound, TerminationSignal
from prefect.runner import Runner
from prefect.states import Crashed

from data_lake.lake import Lake


def keep_schedule(nightly: RunnerDeployment) -> bool:
    """Keep the schedule that the server has, unless the served one changed. Returns whether it did.

    Nights that were missed are dropped, since the next one catches up.
    """
    with get_client(sync_client=True) as client:
        try:
            old = client.read_deployment_by_name(f"{nightly.flow_name}/{nightly.name}")
        except ObjectNotFound:
            return False
        missed = FlowRunFilter.model_validate({
            "deployment_id": {"any_": [old.id]},
            **_states("SCHEDULED"),
            "expected_start_time": {"before_": datetime.now(UTC)},
        })  # fmt: skip
        for run in client.read_flow_runs(flow_run_filter=missed):
            if run.auto_scheduled:
                client.delete_flow_run(run.id)
    if old.version != nightly.version:
        return False
    nightly.paused = old.paused
    nightly.schedules = [
        DeploymentScheduleCreate(schedule=s.schedule, active=s.active, parameters=s.parameters)
        for s in old.schedules
    ]
    return True


def close_dead_runs(lake: Lake) -> None:
    """A run that was killed, and its tasks, would otherwise show as running for good."""
    with get_client(sync_client=True) as client:
        for run in lake.abandoned_locks("flow."):
            with suppress(ObjectNotFound):
                client.set_flow_run_state(
                    run, Crashed(message="Its process was killed."), force=True
                )
        for task in client.read_task_runs(
            flow_filter=FlowFilter.model_validate({"name": {"like_": "wikirecs-"}}),
            flow_run_filter=FlowRunFilter.model_validate(_states("CRASHED", "CANCELLED", "FAILED")),
            task_run_filter=TaskRunFilter.model_validate(_states("PENDING", "RUNNING")),
        ):
            client.set_task_run_state(task.id, Crashed(message="Its run has ended."), force=True)


def _states(*types: str) -> dict[str, Any]:
    return {"state": {"type": {"any_": types}}}


def run_deployments(nightly: RunnerDeployment, others: list[RunnerDeployment]) -> None:
    """Start their runs until stopped. Nights have their own runner, so they pass the queue."""
    # A second night starts, to be cancelled. Pausing on shutdown would hide the operator's pause.
    runners = [Runner(limit=limit, pause_on_shutdown=False) for limit in (2, 1)]
    for runner, deployments in zip(runners, ([nightly], others), strict=True):
        for deployment in deployments:
            runner.add_deployment(deployment)
    # It would say so at every poll.
    logging.getLogger("prefect.runner").addFilter(lambda line: "at capacity" not in str(line.msg))

    async def run() -> None:
        started = [asyncio.create_task(runner.start()) for runner in runners]
        try:
            await asyncio.wait(started, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for runner in runners:  # Only one of them hears a signal.
                if runner.started and not runner.stopping:
                    await runner.astop()
            await asyncio.gather(*started)

    with suppress(KeyboardInterrupt, TerminationSignal):
        asyncio.run(run())
