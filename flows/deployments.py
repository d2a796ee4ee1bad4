"""The deployments that `wikirecs serve` registers: three whole runs, and one flow per stage."""

from collections.abc import Callable
from contextlib import suppress
from typing import Annotated, Any
from uuid import UUID

from prefect import Flow, get_client
from prefect.client.schemas.filters import FlowRunFilter, FlowRunFilterName
from prefect.context import FlowRunContext
from prefect.deployments.runner import RunnerDeployment
from prefect.exceptions import ObjectNotFound
from prefect.schedules import Cron
from prefect.types.entrypoint import EntrypointType
from pydantic import Field

from flows import nightly as nightly_module
from flows import pipeline as pipeline_module
from flows import tuning
from flows.runtime.commands import STAGE_SUMMARIES, STAGES
from flows.runtime.flow import Refresh, run_flow
from flows.runtime.forms import Form, NightlyForm, PipelineForm, TuneForm, lines
from flows.runtime.inheritance import NoSource, resolve_settings
from flows.runtime.location import lake_path
from flows.runtime.plan import make_plan
from flows.runtime.prefect_engine import RUN_TAG, as_prefect_flow
from flows.runtime.result import RunResult
from pipeline_config.experiment import Experiment
from pipeline_config.loading import experiment_of, read_config, typed_settings
from pipeline_config.reference import settings_tables
from wikirecs.errors import InputError

Run = Annotated[str, Field(description="The run to carry on from: its name, its id, or latest.")]
Models = Annotated[str, Field(description="With commas between. Empty means those of that run.")]
Snapshot = Annotated[str, Field(description="Start from this snapshot's name or version instead.")]
Inputs = Annotated[list[str], Field(description="Or from these versions of edits or of visits.")]
Changes = Annotated[list[str], Field(description="Settings to change, each like score.k=10.")]
Force = Annotated[bool, Field(description="Recompute, and say whether the result matched.")]

_PIPELINE, _NIGHTLY, _TUNE = PipelineForm(), NightlyForm(), TuneForm()


def _pipeline(settings: PipelineForm = _PIPELINE, refresh: Refresh = False) -> RunResult:
    return pipeline_module.pipeline.fn(_settings(settings, "wikirecs-run/pipeline"), refresh)


def _nightly(settings: NightlyForm = _NIGHTLY) -> RunResult:
    return nightly_module.nightly.fn(_settings(settings, "wikirecs-nightly/nightly"))


def _tune(settings: TuneForm = _TUNE) -> RunResult:
    return tuning.tune.fn(_settings(settings, "wikirecs-tune/tune"))


def _stage_flow(name: str) -> Callable[..., RunResult]:
    def stage(
        run: Run = "latest",
        models: Models = "",
        snapshot: Snapshot = "",
        inputs: Inputs = [],  # noqa: B006  (the form shows it, and it is never changed)
        changes: Changes = [],  # noqa: B006
        force: Force = False,
    ) -> RunResult:
        typed = typed_settings(
            lines(changes), models=models, snapshot=snapshot.strip(), inputs=lines(inputs)
        )
        try:
            resolved = resolve_settings(name, lake_path(), typed, run=_run_id(run.strip()))
        except NoSource:  # The lake is new.
            served = _served(PipelineForm, "wikirecs-run/pipeline").values()
            resolved = resolve_settings(name, lake_path(), typed, served)
        return run_flow(make_plan(name, resolved, force=force), pipeline_module.run_stages)

    return stage


# Prefect's runner finds each deployed flow again by these names.
pipeline = as_prefect_flow(_pipeline, pipeline_module.pipeline.name)
nightly = as_prefect_flow(_nightly, nightly_module.nightly.name)
tune = as_prefect_flow(_tune, tuning.tune.name)
globals().update({name: as_prefect_flow(_stage_flow(name), f"wikirecs-{name}") for name in STAGES})


def nightly_deployment(settings: Experiment) -> RunnerDeployment:
    """The nightly deployment. Its version names the served schedule, so that a change is seen."""
    night = settings.nightly
    return _deployment(
        "nightly",
        nightly_module.nightly.__doc__,
        NightlyForm.of(settings),
        schedule=Cron(night.cron, timezone=night.timezone, active=settings.is_live),
        version=f"{night.cron} {night.timezone}" if settings.is_live else "off",
    )


def other_deployments(settings: Experiment) -> list[RunnerDeployment]:
    """The deployments that people start, with `settings` in their forms."""
    sampled, summary = _quick(settings), pipeline_module.pipeline.__doc__
    return [
        _deployment("pipeline", f"{summary}\n\n{settings_tables()}", PipelineForm.of(sampled)),
        _deployment("tune", tuning.tune.__doc__, TuneForm.of(sampled)),
        *(_deployment(name, summary) for name, summary in STAGE_SUMMARIES.items()),
    ]


def _deployment(
    name: str, description: str | None, form: Form | None = None, **options: Any
) -> RunnerDeployment:
    flow: Flow[..., RunResult] = globals()[name]
    deployment = RunnerDeployment.from_flow(
        flow,
        name,
        description=description,
        parameters={"settings": form.model_dump(exclude_defaults=True)} if form else {},
        entrypoint_type=EntrypointType.MODULE_PATH,
        **options,
    )
    deployment.entrypoint = f"{__name__}.{name}"
    return deployment


def _quick(settings: Experiment) -> Experiment:
    """What an untouched form runs: as served, but crawling no more than the `quick` preset does."""
    quick, wiki = read_config("quick"), settings.crawl.wiki
    if not wiki or settings.crawl.sample_edits <= quick["crawl"]["sample_edits"]:
        return settings
    return experiment_of(settings.changes(), quick, {"crawl": {"wiki": wiki}})


def _settings(form: Form, deployment: str) -> Experiment:
    context = FlowRunContext.get()
    scheduled = bool(context and context.flow_run and context.flow_run.auto_scheduled)
    return experiment_of(*form.layers(_served(type(form), deployment), scheduled))


def _served(kind: type[Form], deployment: str) -> Form:
    with get_client(sync_client=True) as client:
        return kind(**client.read_deployment_by_name(deployment).parameters.get("settings", {}))


def _run_id(given: str) -> str:
    """The lake's id of the run that has this name or id in the UI, or else what was given."""
    if given in ("", "latest"):
        return ""
    with get_client(sync_client=True) as client:
        named = FlowRunFilter(name=FlowRunFilterName(any_=[given]))
        found = client.read_flow_runs(flow_run_filter=named)
        with suppress(ValueError, ObjectNotFound):
            found = [client.read_flow_run(UUID(given))]
    ids = [tag for run in found for tag in run.tags if RUN_TAG.fullmatch(tag)]
    ids = [run for run in ids if (lake_path() / "runs" / f"{run}.json").exists()]
    if found and len(ids) != 1:
        raise InputError(f"{len(ids) or 'No'} runs named {given!r} left results. Choose another.")
    return ids[0] if ids else given
