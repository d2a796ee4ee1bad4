"""A run in progress. `Engine` is the one seam between Prefect and running in this process."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

from data_lake import runs
from data_lake.lake import Built, Lake
from flows.runtime.plan import Plan
from flows.runtime.result import RunResult
from tasks.split import open_split
from tasks.support.task import Call, Future, current_run
from wikirecs.runtime.memory import release_memory

log = logging.getLogger("wikirecs.run")


class Engine(Protocol):
    """What executes tasks."""

    def submit(self, call: Call) -> Any:
        """Start a task. Returns a handle, which can be an argument of a later task."""

    def result(self, pending: Any) -> Any:
        """Wait for a handle's task, and return its result."""


class InProcess:
    """The engine that calls each task at once, which saves starting a Prefect server."""

    def submit(self, call: Call) -> Any:
        """Call the task now."""
        return call_and_log(call)

    def result(self, pending: Any) -> Any:
        """The handle is the result itself."""
        return pending


@dataclass
class Run:
    """What a graph works with: the plan, the lake, and the record that is being written."""

    plan: Plan
    lake: Lake
    record: runs.Record
    _engine: Engine
    _submitted: list[tuple[str, Any]] = field(default_factory=list)

    def submit(self, call: Call) -> Future[Any]:
        """Hand a task to the engine. Tasks call this themselves."""
        pending = self._engine.submit(call)
        self._submitted.append((call.label, pending))
        return Future(pending, self._result)

    def finish(self) -> None:
        """Wait for every task and record it. Prefect alone would let a failed one go unnoticed."""
        while self._submitted:
            label, pending = self._submitted.pop(0)
            steps = steps_of(self._engine.result(pending))
            self.record.stages += [_entry(step, label) for step in steps]

    def _result(self, pending: Any) -> Any:
        try:
            return self._engine.result(pending)
        except Exception:
            self.finish()  # If an earlier task failed, that is the cause.
            raise


# A function that calls tasks.
Graph = Callable[[Run], None]


def execute(plan: Plan, graph: Graph, engine: Engine) -> RunResult:
    """Run a graph, and store the run's record whether or not it succeeds."""
    record = runs.Record(runs.new_id(), plan.command, plan.settings.changes())
    plan.log_inherited()
    with Lake.open(plan.lake).live(record.id) as lake:
        run = Run(plan, replace(lake, forced=plan.forced), record, engine)
        token = current_run.set(run)
        try:
            graph(run)
            run.finish()
        except BaseException as error:
            record.error = str(error) or type(error).__name__
            if record.stages or plan.command == "nightly":  # Nobody is there to see a night fail.
                runs.append(lake, record)
            raise
        finally:
            current_run.reset(token)
            open_split.cache_clear()
        runs.append(lake, record)
        if plan.becomes_latest(record, runs.latest(lake)):
            runs.set_latest(lake, record)
    return RunResult(Lake.open(plan.lake), record)


def call_and_log(call: Call) -> Any:
    """Call a task's function, and say what it computed and why."""
    result = call.task.fn(*call.args, **call.kwargs)
    if any(step.seconds > 0.5 for step in steps_of(result)):  # A short step can't have taken much.
        release_memory()
    for step in steps_of(result):
        manifest = step.output.manifest
        name = f"{manifest.stage} {call.label or manifest.label}".strip()
        if step.matched is not None:
            outcome = (
                "matches the stored one"
                if step.matched
                else "DIFFERS from the stored one, which stays"
            )
            log.info("%s: recomputed in %.1f s; the result %s", name, step.seconds, outcome)
        elif not step.cached:
            log.info("%s: %.1f s (%s)", name, step.seconds, step.reason or "new edits were needed")
    return result


def steps_of(result: Any) -> list[Built]:
    """The outputs in a task's result, which is one stage's output, a list of them, or None."""
    results = result if isinstance(result, list) else [result]
    return [step for one in results if one for step in one.steps]


def _entry(step: Built, label: str) -> dict[str, Any]:
    return {
        "stage": step.output.manifest.stage,
        "model": label or None,
        "version": step.output.version,
        "cached": step.cached,
        "seconds": round(step.seconds, 3),
        "reason": step.reason,
    } | ({} if step.matched is None else {"matched": step.matched})
