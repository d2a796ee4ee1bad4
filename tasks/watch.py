"""Watch: a night's reading of the newest day."""

from pathlib import Path
from typing import Any

from data_lake.lake import Built, Lake
from data_lake.outputs import Recipe
from tasks.code import code_of
from tasks.score import SCORED_CODE, Scored
from wikirecs import watch as watching


def watch(lake: Lake, scores: Built, marks: list[int]) -> Built:
    """`marks` are the times of earlier nights' newest visits."""

    def make(_folder: Path) -> dict[str, Any]:
        scored = Scored.of(lake, scores.output)
        *_, newest = scored.folds()
        settings = scored.settings["score"]
        reading = watching.take_reading(newest, settings["k"], settings["average"], marks)
        return reading | {"edits": scores.output.facts["log"]["edits"]}

    # The lists are read too, and the score's version stands for them.
    settings = {"scored": scores.output.version, "marks": marks}
    code = code_of(__name__, watching, *SCORED_CODE)
    return lake.build(Recipe("watch", settings, {"scores": scores.output}, code), make)
