"""The lists stage: a file of lists that were made elsewhere → lists."""

from pathlib import Path

from data_lake.files import checksum
from data_lake.lake import Lake
from tasks.split import StoredSnapshot
from tasks.support.code_versions import code_of
from tasks.support.outputs import StageOutput
from tasks.support.task import task
from wikirecs.data.summary import Summary
from wikirecs.errors import InputError
from wikirecs.evaluation import outside_lists
from wikirecs.splits.snapshot import SplitName


class ListsFacts(Summary):
    """What a file of lists held."""

    models: list[str]
    # For each model, how many entries had each fault.
    faults: dict[str, dict[str, int]]
    # Whether the file keeps to the exported queries.
    exported_only: bool


class ImportedLists(StageOutput[ListsFacts], stage="lists"):
    """The predictions in one file, numbered by model."""


@task(name="lists", retries=1)
def import_lists(
    lake: Lake, snapshot: StoredSnapshot, on: SplitName, k: int, file: str
) -> ImportedLists:
    """Read a file of lists, and check it against the snapshot's queries."""
    path = Path(file)
    if not path.is_file():
        raise InputError(f"There is no file of lists at {path}. Check --lists.")

    def make(folder: Path) -> ListsFacts:
        read = outside_lists.read_lists(path, snapshot.open(on), k)
        for number, predictions in enumerate(read.predictions.values()):
            predictions.save(folder / f"{number}.parquet")
        models = list(read.predictions)
        return ListsFacts(models=models, faults=read.faults, exported_only=read.exported_only)

    return ImportedLists.build(
        lake,
        make,
        settings={"on": on, "k": k, "file": checksum(path), "name": path.name},
        inputs={"snapshot": snapshot.output},
        code=code_of(__name__, "tasks.split", outside_lists),
        label=path.name,
    )
