"""Lists: taking in a file of lists that were made elsewhere."""

from pathlib import Path
from typing import Any

from data_lake.files import checksum
from data_lake.lake import Built, Lake
from data_lake.outputs import Recipe
from tasks.code import code_of
from tasks.split import open_split
from wikirecs import outside_lists
from wikirecs.errors import InputError
from wikirecs.splits.snapshot import SplitName


def lists(lake: Lake, snapshot: Built, on: SplitName, k: int, file: str) -> Built:
    path = Path(file)
    if not path.is_file():
        raise InputError(f"There is no file of lists at {path}. Check --lists.")

    def make(folder: Path) -> dict[str, Any]:
        outside = outside_lists.read_lists(path, open_split(snapshot.output, on), k)
        for number, answers in enumerate(outside.answers.values()):
            answers.save(folder / f"{number}.parquet")
        return {
            "models": list(outside.answers),
            "faults": outside.faults,
            "exported_only": outside.exported_only,
        }

    settings = {"on": on, "k": k, "file": checksum(path), "name": path.name}
    code = code_of(__name__, "tasks.split", outside_lists)
    recipe = Recipe("lists", settings, {"snapshot": snapshot.output}, code, path.name)
    return lake.build(recipe, make)
