"""The simulate stage: a seed → edits."""

from pathlib import Path
from typing import Any

from data_lake.lake import Lake
from data_lake.outputs import Recipe
from tasks.support.code_versions import code_of
from tasks.support.source import Source
from tasks.support.task import task
from wikirecs.data import edits, versions
from wikirecs.data.summary import SourceSummary
from wikirecs.sources import simulator


@task(name="simulate", retries=1)
def simulate(lake: Lake, settings: simulator.SimulatorSettings, content: bool = True) -> Source:
    """Simulate a year of a wiki's edits and, with `content`, its links, categories and text."""

    def make(folder: Path) -> dict[str, Any]:
        simulator.simulate(
            settings, folder / edits.FILE, folder / versions.FILE if content else None
        )
        return SourceSummary(simulated=True).as_json()

    code = code_of(__name__, simulator, SourceSummary)
    built = lake.build(
        Recipe("simulate", settings.model_dump() | {"content": content}, code=code), make
    )
    return Source((built.output,), steps=(built,))
