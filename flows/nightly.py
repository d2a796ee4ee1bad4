"""The nightly flow: fetch what is new, score test, raise alarms, publish, and remove old outputs.

The checks themselves are `alarms`, in `wikirecs/evaluation/monitoring.py`.
"""

from collections.abc import Sequence
from dataclasses import replace

from flows.pipeline import (
    audit_all,
    choose_models,
    get_snapshots,
    make_lists,
    score_lists,
    write_report,
)
from flows.publishing import check_folder, run_publish
from flows.runtime.flow import DEFAULTS, LakeFolder, StillRunning, flow, run_flow
from flows.runtime.nights import Night, earlier_nights, remove_old_nights
from flows.runtime.plan import Plan, plan_for
from flows.runtime.result import RunResult
from flows.runtime.run import Run
from pipeline_config.experiment import Experiment
from pipeline_config.loading import experiment_of
from tasks.score import Scores
from tasks.watch import watch
from wikirecs.errors import InputError
from wikirecs.evaluation.monitoring import REFERENCE, USUAL_SPAN, NightStats, alarms


@flow(name="wikirecs-nightly")
def nightly(settings: Experiment = DEFAULTS, lake: LakeFolder = "") -> RunResult:
    """Fetch what is new, score test, and fail if the data or a model looks broken."""
    return run_flow(as_nightly(plan_for("nightly", settings, lake)), run_night)


def run_night(run: Run) -> None:
    """The pipeline's stages, with the alarms between scoring and the report."""
    settings = run.plan.settings
    with run.lake.lock("nightly", wait=False) as alone:
        if not alone:
            raise StillRunning("Another nightly run is still using this lake. Let it finish.")
        check_folder(run.plan.lake, settings)
        snapshots = get_snapshots(run)
        models = choose_models(run, snapshots)
        scores = score_lists(run, snapshots, models, make_lists(run, snapshots, models))
        earlier = [Night.of(record).reading for record in earlier_nights(run)]
        tonight = measure(run, scores, earlier)
        raised = alarms(tonight, earlier, settings.nightly, crawled=bool(settings.crawl.wiki))
        # The record keeps the night's scores even so, and the run fails once it is written.
        run.record.error = scores.results.say(" ".join(raised))
        run.record.notes = Night.scored(settings, tonight, scores.results).as_json()
        write_report(run, scores, audit_all(run, snapshots, models))
        if settings.publish.to and not run.record.error:
            run_publish(run, snapshots[-1], [], run.record)
        run.finish()
        remove_old_nights(run)


def measure(run: Run, scores: Scores, earlier: Sequence[NightStats]) -> NightStats:
    """The statistics of the newest day, given those of the nights before."""
    marks = [] if run.plan.settings.crawl.wiki else [n.newest for n in earlier[-USUAL_SPAN:]]
    return watch(run.lake, scores, marks).facts


def as_nightly(plan: Plan) -> Plan:
    """The plan on test, with periods that slide, and with the model that others are compared to."""
    settings = plan.settings
    if not settings.is_live or settings.snapshot or settings.inputs:
        raise InputError(
            "The nightly run needs a source that grows. Give `serve` or `nightly` --edits FOLDER, "
            "or --wiki HOST with --contact EMAIL."
        )
    fixed = {"test": True, "name": "", "lists": [], "split": {"dev_start": "", "test_start": ""}}
    if settings.models:
        fixed["models"] = list(dict.fromkeys([*settings.models, REFERENCE]))
    settings = experiment_of(settings.changes(), fixed)
    if settings.split.protocol not in ("time", "window"):
        raise InputError("The nightly run needs periods to slide. Set split.protocol=time.")
    if absent := set(settings.nightly.watch) - set(settings.model_set().contenders):
        raise InputError(f"nightly.watch names {min(absent)}, which is not among the models.")
    return replace(plan, settings=settings, refresh=True)
