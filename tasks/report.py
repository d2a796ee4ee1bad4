"""The report stage: scores → report."""

from collections.abc import Sequence
from pathlib import Path

from pydantic import TypeAdapter

from data_lake.files import digest
from data_lake.lake import Lake
from data_lake.outputs import Output
from pipeline_config.experiment import Experiment, SourceChoice
from pipeline_config.loading import Values, write_assignments
from tasks.audit import Audit
from tasks.score import Scores
from tasks.split import StoredSnapshot
from tasks.support.code_versions import code_of
from tasks.support.outputs import StageOutput
from tasks.support.score_inputs import FOLDS_CODE, ScoreInputs
from tasks.support.task import task
from wikirecs.data.summary import Summary
from wikirecs.data.urls import article_url
from wikirecs.report import page
from wikirecs.report.context import ReportContext
from wikirecs.report.glossary import descriptions
from wikirecs.scoring.results import Row

_NO_EFFECT = ("cluster", "nightly", "tune", "publish", "name")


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
    # Who ran it is no part of a report that is passed around.
    settings = experiment.anonymous_changes(*_NO_EFFECT)
    everything = experiment.model_dump(mode="json", exclude={*_NO_EFFECT})
    del everything["crawl"]["contact"]
    models = experiment.model_set(StoredSnapshot.of(inputs.snapshots[0]).facts.ordered)
    context = ReportContext(
        settings=settings,
        all_settings=everything,
        models=descriptions(models, scores.facts.log.wiki),
        commit=scores.output.manifest.commit or "",
        inputs=_input_files(lake, scores, inputs),
        commands=_commands(lake, settings, scores, inputs),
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


def _input_files(lake: Lake, scores: Scores, inputs: ScoreInputs) -> list[tuple[str, str]]:
    """The files of edits, of the catalogue and of lists, as far as the lake still knows them."""
    origins = {*scores.facts.log.origins}
    outputs = [output for output in lake.outputs("import") if output.content in origins]
    outputs += [output for output in inputs.outputs.values() if output.manifest.stage == "lists"]
    files = [(output.manifest.label, output.manifest.settings["file"]) for output in outputs]
    entry = inputs.snapshots[0].manifest.inputs.get("catalogue")
    if catalogue := entry and Output.read(lake.root / entry["key"]):
        files += [("--pages", checksum) for checksum in catalogue.manifest.settings["files"]]
    return sorted({*files})


def _commands(lake: Lake, settings: Values, scores: Scores, inputs: ScoreInputs) -> dict[str, str]:
    def command(name: str, values: Values) -> str:
        lines = (line.replace(" = ", "=", 1) for line in write_assignments(values))
        return lake.command(name, *(word for line in lines for word in ("--set", line)))

    commands = {"Run it again": command("run", settings)}
    if len(inputs.snapshots) == 1:
        frozen = {*SourceChoice.model_fields, "catalogue", "clean", "split"}
        settings = {name: value for name, value in settings.items() if name not in frozen}
        settings["snapshot"] = inputs.snapshots[0].version
        commands["Run it from the frozen snapshot"] = command("run", settings)
    export = lake.command("export", "lists", "--to", "lists.csv")
    commands["After that, write every query's lists"] = export
    commands["Check it for leaks"] = command(
        "audit", settings | {"lists": []} if "lists" in settings else settings
    )
    commands["Show the scores' code and inputs"] = lake.command(
        "lake", "show", scores.output.version
    )
    return commands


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
