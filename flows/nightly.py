"""The nightly run: fetch what is new, score test, keep watch, and tidy up."""

import logging
from dataclasses import replace
from typing import Any

from data_lake import removal, runs
from flows import pipeline
from flows.job import Job
from flows.run import Pending, Run
from pipeline_config.loading import experiment_of
from tasks.code import is_current
from tasks.watch import watch
from wikirecs.errors import InputError
from wikirecs.scoring.means import PRIMARY
from wikirecs.scoring.results import Results
from wikirecs.watch import REFERENCE, USUAL_SPAN, alarms

log = logging.getLogger("wikirecs.nightly")


class StillRunning(InputError):
    """Another nightly run is using the lake."""


def as_nightly(job: Job) -> Job:
    """On test, with periods that slide, and with the model that others are watched against."""
    experiment = job.experiment
    if not experiment.is_live or experiment.snapshot or experiment.inputs:
        raise InputError(
            "The nightly run needs a source that grows. Give `serve` or `nightly` --edits FOLDER, "
            "or --wiki HOST with --contact EMAIL."
        )
    fixed = {"test": True, "name": "", "lists": [], "split": {"dev_start": "", "test_start": ""}}
    if experiment.models:
        fixed["models"] = list(dict.fromkeys([*experiment.models, REFERENCE]))
    experiment = experiment_of(experiment.changes(), fixed)
    if experiment.split.protocol not in ("time", "window"):
        raise InputError("The nightly run needs periods to slide. Set split.protocol=time.")
    if absent := set(experiment.nightly.watch) - set(experiment.lineup().contenders):
        raise InputError(f"nightly.watch names {min(absent)}, which is not among the models.")
    return replace(job, experiment=experiment, refresh=True, base=None)


def nightly(run: Run) -> None:
    settings = run.job.experiment
    with run.lake.lock("nightly", wait=False) as alone:
        if not alone:
            raise StillRunning("Another nightly run is still using this lake. Let it finish.")
        snapshots = pipeline.freeze(run)
        lineup = pipeline.lineup_for(run, snapshots)
        ranked = pipeline.fit_and_rank(run, snapshots, lineup)
        scores = run.result(pipeline.score_lists(run, snapshots, lineup, ranked))
        earlier = [night.notes["reading"] for night in pipeline.earlier_nights(run)]
        reading = take_reading(run, scores, earlier)

        raised = alarms(reading, earlier, settings.nightly, crawled=bool(settings.crawl.wiki))
        # The record keeps the night's scores even so, and the run fails once it is written.
        run.record.error = " ".join(raised)
        headline = [
            {name: row[name] for name in ("model", "subset", "value")}
            for row in Results.load(scores.output.path).scores
            if row["metric"] == PRIMARY[row["subset"]]
        ]
        run.record.notes = {"series": settings.series, "reading": reading, "headline": headline}
        pipeline.write_report(run, scores, pipeline.audit_all(run, snapshots, lineup))
        run.finish()
        _retain(run)


def take_reading(run: Run, scores: Pending, earlier: list[dict[str, Any]]) -> dict[str, Any]:
    """`earlier` are the readings of the nights before."""
    crawled = run.job.experiment.crawl.wiki
    marks = [] if crawled else [night["newest"] for night in earlier[-USUAL_SPAN:]]
    return dict(run.result(run.submit(watch, scores, marks)).output.facts)


def _retain(run: Run) -> None:
    """Remove what only older nights used. Tonight's outputs are safe, as this run is live."""
    history = runs.history(run.lake)
    nights = [record for record in history if "series" in record.notes]
    old = {
        record.id for record in nights[: max(len(nights) + 1 - run.job.experiment.nightly.keep, 0)]
    }
    needed = {key for record in history if record.id not in old for key in record.outputs()}
    expired = {key for record in history if record.id in old for key in record.outputs()} - needed
    doomed = [o for o in removal.plan(run.lake, is_current).removable if o.key in expired]
    if removed := [output for output in doomed if run.lake.remove(output.key)]:
        size = sum(output.size for output in removed) / 1e6
        log.info("Removed %d outputs of older nights (%.1f MB).", len(removed), size)
