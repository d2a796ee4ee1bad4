"""The flows that `serve` deploys. Their parameters are the UI's run forms."""

from collections.abc import Callable
from dataclasses import replace
from typing import Annotated

from prefect import Flow, State, flow
from prefect.states import Cancelled, Failed
from pydantic import Field

from data_lake.errors import LakeError
from flows.job import Job, job_of
from flows.launch import execute
from flows.nightly import StillRunning, as_nightly
from flows.options import STAGE_SUMMARIES, Options
from flows.prefect_engine import FLOW_OPTIONS, Alarm, conduct
from pipeline_config.experiment import Experiment
from wikirecs.errors import InputError

Run = Annotated[str, Field(description="The run to carry on from.")]
Models = Annotated[str, Field(description="With commas between. Empty means those of that run.")]
Snapshot = Annotated[str, Field(description="Start from this snapshot's name or version instead.")]
Inputs = Annotated[list[str], Field(description="Or from these versions of edits or of visits.")]
Changes = Annotated[list[str], Field(description="Settings to change, each like score.k=10.")]
Force = Annotated[bool, Field(description="Recompute, and say whether the result matched.")]
Refresh = Annotated[bool, Field(description="Move a crawl's end to the last midnight.")]

_DEFAULTS = Experiment()


@flow(name="wikirecs-run", **FLOW_OPTIONS)
def pipeline(settings: Experiment = _DEFAULTS, refresh: Refresh = False) -> State | None:
    """From edits to a scored table and a report."""
    return _conduct(lambda: _job("run", settings, refresh))


@flow(name="wikirecs-nightly", **FLOW_OPTIONS)
def nightly(settings: Experiment = _DEFAULTS) -> State | None:
    """Fetch what is new, score test, and fail if the data or a model looks broken."""
    return _conduct(lambda: as_nightly(_job("nightly", settings)))


@flow(name="wikirecs-tune", **FLOW_OPTIONS)
def tune(settings: Experiment = _DEFAULTS) -> State | None:
    """Search for the models' best settings, on dev."""
    return _conduct(lambda: _job("tune", settings))


def _conduct(job: Callable[[], Job]) -> State | None:
    """A failure that we can explain ends the run with that message, which notifications carry."""
    try:
        conduct(job(), execute)
    except StillRunning as overlap:
        return Cancelled(message=str(overlap))
    except (Alarm, InputError, LakeError) as failure:
        return Failed(message=str(failure))
    return None


def _job(kind: str, settings: Experiment, refresh: bool = False) -> Job:
    simulated = settings.is_simulated
    job = job_of(kind, Options(refresh=refresh), **settings.changes() | {"simulate": simulated})
    # Like the demo, a simulated run must not displace a real latest run.
    return replace(job, kind="demo") if simulated and kind == "run" else job


def _stage(kind: str) -> Flow[..., State | None]:
    def stage(
        run: Run = "latest",
        models: Models = "",
        snapshot: Snapshot = "",
        inputs: Inputs = [],  # noqa: B006  (the form shows it, and it is never changed)
        changes: Changes = [],  # noqa: B006
        force: Force = False,
    ) -> State | None:
        options = Options(run=run, models=models, snapshot=snapshot, input=inputs, set=changes)
        return _conduct(lambda: job_of(kind, options, force))

    stage.__name__ = kind  # Prefect finds a deployed flow again by its module and this name.
    return Flow(stage, f"wikirecs-{kind}", description=STAGE_SUMMARIES[kind], **FLOW_OPTIONS)


crawl, clean, split, fit, score, report = STAGES = tuple(map(_stage, STAGE_SUMMARIES))
