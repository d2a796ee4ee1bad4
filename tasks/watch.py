"""The watch stage of the nightly run: scores → statistics of the newest day."""

from pathlib import Path

from data_lake.lake import Lake
from tasks.score import Scores
from tasks.support.code_versions import code_of
from tasks.support.outputs import StageOutput
from tasks.support.score_inputs import FOLDS_CODE
from tasks.support.task import task
from wikirecs.evaluation.monitoring import NightStats, measure_night


class NightMeasurement(StageOutput[NightStats], stage="watch"):
    """The statistics that the night's alarms are raised from."""


@task(name="watch", retries=1)
def watch(lake: Lake, scores: Scores, marks: list[int]) -> NightMeasurement:
    """Measure the newest day. `marks` are the times of earlier nights' newest visits."""

    def make(_folder: Path) -> NightStats:
        *_, newest = scores.inputs(lake).folds()
        return measure_night(newest, scores.request.score, scores.facts.log.edits, marks)

    return NightMeasurement.build(
        lake,
        make,
        # The lists are read too, and the score's version stands for them.
        settings={"scored": scores.output.version, "marks": marks},
        inputs={"scores": scores.output},
        code=code_of(__name__, "tasks.score", measure_night, *FOLDS_CODE),
    )
