"""Simulate: a wiki's edits from a seed."""

from pathlib import Path
from typing import Any

from data_lake.lake import Lake
from data_lake.outputs import Recipe
from tasks.code import code_of
from tasks.source import Source
from wikirecs import edits, simulator


def simulate(lake: Lake, settings: simulator.SimulatorSettings, force: bool = False) -> Source:
    def make(folder: Path) -> dict[str, Any]:
        simulator.simulate(settings, folder / edits.FILE)
        return {"simulated": True}

    recipe = Recipe("simulate", settings.model_dump(), code=code_of(__name__, simulator))
    built = lake.build(recipe, make, force)
    return Source((built.output,), steps=(built,))
