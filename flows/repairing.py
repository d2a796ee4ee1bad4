"""Rebuilding one damaged output, by repeating as much as it needs of the run that made it."""

from dataclasses import dataclass

from data_lake import runs
from data_lake.errors import LakeError
from data_lake.lake import Lake
from data_lake.outputs import Output
from flows import nightly, pipeline
from flows.job import Job
from flows.run import InProcess, running
from flows.tuning import tune
from pipeline_config.loading import experiment_of
from tasks.holdings import STAGES as CRAWLED
from tasks.reuse import reuse
from wikirecs.errors import InputError

# The kind of job that builds each stage's outputs, where that is not the stage's own name.
_KINDS = dict.fromkeys(("import", "simulate", *CRAWLED), "crawl") | {
    "rank": "fit", "lists": "score", "watch": "score", "audit": "report", "trial": "tune",
}  # fmt: skip


@dataclass(frozen=True)
class Repair:
    key: str
    message: str
    # Whether the very same version is back.
    restored: bool = False
    failed: bool = False


def repair(lake: Lake, key: str) -> Repair:
    if lake.get(key):  # This moves a damaged one aside.
        return Repair(key, f"{key} is sound.", restored=True)
    record, stage = _maker(lake, key), key.partition("/")[0]
    if record:
        try:
            _repeat(lake, record, stage)
        except (InputError, LakeError) as error:
            if not lake.get(key):
                return _lost(lake, key, str(error), failed=True)
    if lake.get(key):
        return Repair(key, f"Rebuilt {key}.", restored=True)
    if not record:
        return _lost(lake, key, "No finished run made it. A command that needs it makes it anew.")
    why = "The wiki was read again." if stage in CRAWLED else "Its code or inputs have changed."
    anew = lake.command("tune" if stage == "trial" else "report", "--run", record.id)
    return _lost(lake, key, why, f"To make that run's results anew: {anew}")


def _lost(lake: Lake, key: str, why: str, next_step: str = "", failed: bool = False) -> Repair:
    lake.set_aside(key)
    if names := [name for name, keys in runs.names(lake).items() if key in keys]:
        unname = lake.command("lake", "unname", names[0])
        next_step, failed = f"Restore its folder from a backup, or free its name: {unname}", True
    message = f"{key} can't be rebuilt as it was, and is set aside. {why} {next_step}".strip()
    return Repair(key, message, failed=failed)


def _maker(lake: Lake, key: str) -> runs.Record | None:
    """The latest run that computed it or, failing that, that used it and could compute it."""
    stage, _, version = key.partition("/")
    history = runs.history(lake)
    if stage in CRAWLED[:2]:  # Records list only the crawl, which selects from these.
        return next((r for r in reversed(history) if key in _crawled(lake, r)), None)
    later = {"crawl": ("snapshot", "inputs"), "clean": ("snapshot",), "split": ("snapshot",)}
    starts = later.get(_KINDS.get(stage, stage), ())
    users = [
        (not step["cached"], number)
        for number, record in enumerate(history)
        for step in record.stages
        if step["version"] == version and not any(map(record.settings.get, starts))
    ]
    return history[max(users)[1]] if users else None


def _crawled(lake: Lake, record: runs.Record) -> list[str]:
    crawls = filter(None, (Output.read(lake.root / key) for key in record.outputs("crawl")))
    return [entry["key"] for crawl in crawls for entry in crawl.manifest.inputs.values()]


def _repeat(lake: Lake, record: runs.Record, stage: str) -> None:
    kind = _KINDS.get(stage, stage)
    experiment = experiment_of(record.settings, {"name": ""})
    job = Job(kind, lake.root, experiment, base=None if kind == "crawl" else record, repairs=True)
    with running(job, InProcess()) as run:
        (tune if kind == "tune" else pipeline.pipeline)(run)
        if stage == "watch":
            run.finish()
            (scores,) = run.submit(reuse, run.record.outputs("score"))
            nights = [n for n in pipeline.earlier_nights(run) if n.started < record.started]
            nightly.take_reading(run, scores, [night.notes["reading"] for night in nights])
