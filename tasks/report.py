"""Report: one HTML file, and a small text file to check in."""

from collections.abc import Sequence
from pathlib import Path

from data_lake.files import digest
from data_lake.lake import Built, Lake
from data_lake.outputs import Recipe
from pipeline_config.experiment import Experiment
from tasks.code import code_of
from tasks.score import SCORED_CODE, Scored, looks_at_test
from wikirecs.links import article_url
from wikirecs.report import page
from wikirecs.report.story import Story
from wikirecs.scoring.results import Results, Row


def report(
    lake: Lake,
    scores: Built,
    audits: Sequence[Built],
    nights: Sequence[Row],
    alarm: str,
    experiment: Experiment,
    force: bool = False,
) -> Built:
    # Where it ran, and who ran it, are no part of a report that is passed around.
    settings = experiment.anonymous_changes("cluster", "nightly", "tune", "name")
    output = scores.output
    scored = Scored.of(lake, output)
    story = Story(
        settings=settings,
        score=scored.settings["score"],
        log=output.facts["log"],
        article_url=article_url(output.facts["log"], experiment.article_url),
        snapshots=[snapshot.version for snapshot in scored.snapshots],
        scores_version=output.version,
        faults=output.facts["faults"],
        exported_only=scored.settings["exported_only"],
        findings=[row for built in audits for row in built.output.facts["findings"]],
        nights=list(nights),
        alarm=alarm,
        looks_at_test=looks_at_test(lake, output),
    )

    def make(folder: Path) -> None:
        page.write_report(folder, Results.load(output.path), next(scored.folds()), story)

    # The story is in the report itself, so the manifest needs only hashes.
    settings = {name: digest(value) for name, value in vars(story).items()}
    code = code_of(__name__, page, "wikirecs.report.templates", *SCORED_CODE)
    return lake.build(Recipe("report", settings, {"scores": output}, code), make, force)
