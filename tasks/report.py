"""The report stage: scores → report."""

from collections.abc import Sequence
from pathlib import Path

from pydantic import TypeAdapter

from data_lake.files import digest
from data_lake.lake import Lake
from pipeline_config.experiment import Experiment
from tasks.audit import Audit
from tasks.score import Scores
from tasks.support.code_versions import code_of
from tasks.support.outputs import StageOutput
from tasks.support.score_inputs import FOLDS_CODE
from tasks.support.task import task
from wikirecs.data.summary import Summary
from wikirecs.data.urls import article_url
from wikirecs.report import page
from wikirecs.report.context import ReportContext
from wikirecs.scoring.results import Row


class Report(StageOutput[Summary], stage="report"):
    """`report.html`, and `results.txt` to check in."""


@task(name="report", retries=1)
def report(
    lake: Lake,
    scores: Scores,
    audits: Sequence[Audit],
    nights: Sequence[Row],
    alarm: str,
    experiment: Experiment,
) -> Report:
    """Write the HTML report. `nights` are the nights' scores, and `alarm` why this one failed."""
    inputs = scores.inputs(lake)
    context = ReportContext(
        # Where it ran, and who ran it, are no part of a report that is passed around.
        settings=experiment.anonymous_changes("cluster", "nightly", "tune", "name"),
        score=scores.request.score,
        log=scores.facts.log,
        article_url=article_url(scores.facts.log, experiment.article_url),
        snapshots=[snapshot.version for snapshot in inputs.snapshots],
        scores_version=scores.output.version,
        faults=scores.facts.faults,
        exported_only=scores.request.exported_only,
        findings=[row for audit in audits for row in audit.facts.findings],
        nights=list(nights),
        alarm=alarm,
        looks_at_test=_looks_at_test(lake, scores),
    )

    def make(folder: Path) -> Summary:
        page.write_report(folder, scores.results, next(inputs.folds()), context)
        return Summary()

    as_json = TypeAdapter(ReportContext).dump_python(context, mode="json")
    return Report.build(
        lake,
        make,
        # The context is in the report itself, so the manifest needs only hashes.
        settings={name: digest(value) for name, value in as_json.items()},
        inputs={"scores": scores.output},
        code=code_of(__name__, "tasks.score", page, "wikirecs.report.templates", *FOLDS_CODE),
    )


def _looks_at_test(lake: Lake, scores: Scores) -> int:
    """How many model versions have been scored on a test period that overlaps this one."""
    (start, end), origins = scores.facts.period, set(scores.facts.log.origins)
    return len({
        version
        for other in map(Scores.of, lake.outputs(Scores.stage))
        if other.request.on == "test"
        and origins.intersection(other.facts.log.origins)
        and other.facts.period[0] <= end and start <= other.facts.period[1]
        for version in other.request.model_versions
    })  # fmt: skip
