"""Split: freezing visits into a snapshot."""

import shutil
from functools import lru_cache
from pathlib import Path
from typing import Any

from data_lake.lake import Built, Lake
from data_lake.outputs import Output, Recipe
from tasks.code import code_of
from wikirecs.splits import PROTOCOLS
from wikirecs.splits.cutting import Cutting
from wikirecs.splits.settings import SplitSettings
from wikirecs.splits.snapshot import Snapshot, SplitName
from wikirecs.splits.split import Split
from wikirecs.visit_files import read_visits


def split(
    lake: Lake, visits: Built, settings: SplitSettings, fold: int, force: bool = False
) -> Built:
    cleaned, protocol = visits.output, PROTOCOLS[settings.protocol]

    def make(folder: Path) -> dict[str, Any]:
        facts, log = cleaned.facts, read_visits(cleaned.path)
        cutting = Cutting(log, settings, fold, facts["bounds"], cleaned.path, facts)
        snapshot = protocol(cutting)
        snapshot.save(folder)
        for name in ("editors.parquet", "pages.parquet"):
            shutil.copyfile(cleaned.path / name, folder / name)
        return {"log": facts, "ordered": snapshot.rules.ordered}

    used = {"split": settings.model_dump(), "fold": fold}
    code = code_of(__name__, protocol)
    recipe = Recipe("split", used, {"visits": cleaned}, code, f"fold {fold}" if fold else "")
    return lake.build(recipe, make, force)


@lru_cache(maxsize=1)  # Tasks that follow each other in one process mostly share their snapshot.
def open_split(snapshot: Output, name: SplitName) -> Split:
    opened = Split(Snapshot.load(snapshot.path), name)
    opened.require_queries()
    return opened
