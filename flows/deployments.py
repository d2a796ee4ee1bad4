"""The deployments that `wikirecs serve` registers: three whole runs, and one flow per stage."""

from collections.abc import Callable
from typing import Annotated, Any

from prefect import Flow
from prefect.deployments.runner import RunnerDeployment
from prefect.schedules import Cron
from prefect.types.entrypoint import EntrypointType
from pydantic import Field

from flows import nightly as nightly_module
from flows import pipeline as pipeline_module
from flows import tuning
from flows.runtime.commands import STAGE_SUMMARIES, STAGES
from flows.runtime.flow import run_flow
from flows.runtime.inheritance import resolve_settings
from flows.runtime.location import lake_path
from flows.runtime.plan import make_plan
from flows.runtime.prefect_engine import as_prefect_flow
from flows.runtime.result import RunResult
from pipeline_config.experiment import Experiment
from pipeline_config.loading import experiment_of, read_config, typed_settings

Run = Annotated[str, Field(description="The run to carry on from.")]
Models = Annotated[str, Field(description="With commas between. Empty means those of that run.")]
Snapshot = Annotated[str, Field(description="Start from this snapshot's name or version instead.")]
Inputs = Annotated[list[str], Field(description="Or from these versions of edits or of visits.")]
Changes = Annotated[list[str], Field(description="Settings to change, each like score.k=10.")]
Force = Annotated[bool, Field(description="Recompute, and say whether the result matched.")]


def _stage_flow(name: str) -> Callable[..., RunResult]:
    def stage(
        run: Run = "latest",
        models: Models = "",
        snapshot: Snapshot = "",
        inputs: Inputs = [],  # noqa: B006  (the form shows it, and it is never changed)
        changes: Changes = [],  # noqa: B006
        force: Force = False,
    ) -> RunResult:
        typed = typed_settings(changes, models=models, snapshot=snapshot, inputs=inputs)
        resolved = resolve_settings(name, lake_path(), typed, run=run)
        return run_flow(make_plan(name, resolved, force=force), pipeline_module.run_stages)

    stage.__doc__ = STAGE_SUMMARIES[name]
    return stage


# Prefect's runner finds each deployed flow again by these names.
pipeline = pipeline_module.pipeline.prefect_flow
nightly = nightly_module.nightly.prefect_flow
tune = tuning.tune.prefect_flow
globals().update({name: as_prefect_flow(_stage_flow(name), f"wikirecs-{name}") for name in STAGES})


def deployments(settings: Experiment) -> list[RunnerDeployment]:
    """Every deployment, with `settings` in the forms and the nightly schedule."""
    night, sampled = settings.nightly, _quick(settings)
    schedule = Cron(night.cron, timezone=night.timezone, active=settings.is_live)
    return [
        _deployment("pipeline", parameters=_form(sampled)),
        _deployment("nightly", parameters=_form(settings), schedule=schedule),
        _deployment("tune", parameters=_form(sampled)),
        *map(_deployment, STAGES),
    ]


def _deployment(name: str, **options: Any) -> RunnerDeployment:
    flow: Flow[..., RunResult] = globals()[name]
    deployment = RunnerDeployment.from_flow(
        flow, name, entrypoint_type=EntrypointType.MODULE_PATH, **options
    )
    deployment.entrypoint = f"{__name__}.{name}"
    return deployment


def _form(settings: Experiment) -> dict[str, Any]:
    return {"settings": settings.model_dump(mode="json")}


def _quick(settings: Experiment) -> Experiment:
    """What an untouched form runs: as served, but crawling no more than the `quick` preset does."""
    quick, wiki = read_config("quick"), settings.crawl.wiki
    if not wiki or settings.crawl.sample_edits <= quick["crawl"]["sample_edits"]:
        return settings
    return experiment_of(settings.changes(), quick, {"crawl": {"wiki": wiki}})
