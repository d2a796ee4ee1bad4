"""Fit: one model on one snapshot."""

from pathlib import Path
from typing import Any

from data_lake.files import checksum, digest
from data_lake.lake import Built, Lake
from data_lake.outputs import Output, Recipe
from tasks.code import code_of
from tasks.split import open_split
from wikirecs.lineup import Model
from wikirecs.own_models import declared_files
from wikirecs.recommenders.base import Recommender
from wikirecs.splits.snapshot import SplitName
from wikirecs.splits.split import Split


def can_save(model: Model) -> bool:
    return all(hasattr(model.create(), method) for method in ("save", "load"))


def fit(lake: Lake, snapshot: Built, on: SplitName, model: Model, force: bool = False) -> Built:
    recommender: Any = model.create()

    def make(folder: Path) -> None:
        recommender.fit(open_split(snapshot.output, on).fit)
        recommender.save(folder)

    settings, code = describe(model)
    inputs = {"snapshot": snapshot.output}
    code |= code_of(__name__, Split)
    return lake.build(Recipe("fit", {"on": on, **settings}, inputs, code, model.name), make, force)


def fitted(model: Model, stored: Output | None, split: Split) -> Recommender:
    """The model as stored or, if it cannot save itself, fitted anew."""
    recommender: Any = model.create()
    if stored:
        recommender.load(stored.path)
    else:
        recommender.fit(split.fit)
    return recommender  # type: ignore[no-any-return]


def describe(model: Model) -> tuple[dict[str, Any], dict[str, str]]:
    """The settings and the code that make a model what it is, whatever it is fitted on."""
    recommender = model.create()
    kind = type(recommender)
    settings = {
        "class": kind.__name__,
        "model": recommender.settings.model_dump(mode="json"),
        "files": {name: checksum(path) for name, path in declared_files(kind).items()},
    }
    return settings, code_of(*kind.__mro__)


def version_of(model: Model) -> str:
    return digest(describe(model))
