"""A run in progress, and the seam at which a task goes to Prefect or is a plain call."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Protocol

from data_lake import runs
from data_lake.lake import Built, Lake
from flows.job import STAGES, Job
from tasks.source import Source

log = logging.getLogger("wikirecs.run")

# A task's result, or Prefect's future of it. Either can be passed to another task.
Pending = Any


class Engine(Protocol):
    def submit(
        self, task: Callable[..., Any], args: tuple[Any, ...], label: str, spread: bool
    ) -> Pending: ...

    def result(self, pending: Pending) -> Any: ...


class InProcess:
    def submit(
        self, task: Callable[..., Any], args: tuple[Any, ...], label: str, spread: bool
    ) -> Pending:
        return announced(task(*args), label)

    def result(self, pending: Pending) -> Any:
        return pending


@dataclass
class Run:
    job: Job
    lake: Lake
    engine: Engine
    record: runs.Record
    _submitted: list[tuple[str, Pending]] = field(default_factory=list)

    def submit(
        self, task: Callable[..., Any], *args: Any, label: str = "", spread: bool = False
    ) -> Pending:
        """Call `task(lake, *args)`. With `spread`, a cluster may do it."""
        pending = self.engine.submit(task, (self.lake, *args), label, spread)
        self._submitted.append((label, pending))
        return pending

    def result(self, pending: Pending) -> Any:
        try:
            return self.engine.result(pending)
        except Exception:
            self.finish()  # If an earlier task failed, that is the cause.
            raise

    def finish(self) -> None:
        """Wait for every task and record it. Prefect alone would let a failed one go unnoticed."""
        while self._submitted:
            label, pending = self._submitted.pop(0)
            steps = steps_of(self.engine.result(pending))
            self.record.stages += [_entry(step, label) for step in steps]


@contextmanager
def running(job: Job, engine: Engine) -> Iterator[Run]:
    record = runs.Record(runs.new_id(), job.kind, job.experiment.changes())
    with Lake.open(job.lake).live(record.id) as lake:
        run = Run(job, lake, engine, record)
        try:
            yield run
            run.finish()
        except BaseException as error:
            record.error = str(error) or type(error).__name__
            if record.stages or job.kind == "nightly":  # Nobody is there to see a night fail.
                runs.append(lake, record)
            raise
        runs.append(lake, record)
        if not job.repairs and _becomes_latest(record, job.base, runs.latest(lake)):
            runs.set_latest(lake, record)


def _becomes_latest(
    record: runs.Record, base: runs.Record | None, latest: runs.Record | None
) -> bool:
    if latest is None or record.error:
        return not record.error
    if record.kind == "demo":
        return bool(latest.settings.get("simulate"))
    if record.kind == "tune" or base not in (None, latest):
        return False
    # Repeating one stage of the latest run must not hide that run's later stages.
    same = (record.settings | {"name": ""}) == (latest.settings | {"name": ""})
    return not (record.kind in STAGES[:-1] and same and {*record.outputs()} <= {*latest.outputs()})


def steps_of(result: Any) -> tuple[Built, ...]:
    if isinstance(result, Source):
        return result.steps
    return (result,) if isinstance(result, Built) else tuple(result)


def announced(result: Any, label: str) -> Any:
    """Say what a task computed, and why."""
    for step in steps_of(result):
        manifest = step.output.manifest
        name = f"{manifest.stage} {label or manifest.label}".strip()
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


def _entry(step: Built, label: str) -> dict[str, Any]:
    return {
        "stage": step.output.manifest.stage,
        "model": label or None,
        "version": step.output.version,
        "cached": step.cached,
        "seconds": round(step.seconds, 3),
        "reason": step.reason,
    } | ({} if step.matched is None else {"matched": step.matched})
