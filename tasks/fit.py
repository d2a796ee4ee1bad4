"""Fit: one model on one snapshot."""

import logging
import shutil
from pathlib import Path
from typing import Any

from data_lake.files import checksum
from data_lake.lake import Built, Lake
from data_lake.outputs import Output, Recipe
from tasks.code import code_of, code_of_model
from tasks.split import open_split
from wikirecs import saving
from wikirecs.errors import CannotSave
from wikirecs.isolation import call
from wikirecs.lineup import Model
from wikirecs.own_models import declared_files
from wikirecs.recommenders.base import Recommender
from wikirecs.splits.snapshot import SplitName
from wikirecs.splits.split import Split

log = logging.getLogger("wikirecs.fit")


def can_save(model: Model) -> bool:
    return all(hasattr(model.create(), method) for method in ("save", "load"))


def fit(lake: Lake, snapshot: Built, on: SplitName, model: Model, force: bool = False) -> Built:
    model = model.pinned()

    def make(folder: Path) -> dict[str, bool]:
        split = open_split(snapshot.output, on)
        recommender = model.fitted(split.fit)
        try:
            saving.save(recommender, folder, model.create, split)
        except CannotSave as why:
            log.warning("%s is fitted again whenever it makes lists, since %s.", model.name, why)
            shutil.rmtree(folder)
            folder.mkdir()
            return {"refit": True}
        return {}

    settings, code = describe(model)
    inputs = {"snapshot": snapshot.output}
    code |= code_of(__name__, "tasks.split", "wikirecs.lineup", saving)
    return lake.build(Recipe("fit", {"on": on, **settings}, inputs, code, model.name), make, force)


def fitted(model: Model, stored: Output | None, split: Split) -> Recommender:
    """The model as stored or, if it could not be saved or has been edited since, fitted anew."""
    model = model.pinned()
    same_code = stored and code_of_model(model.kind()).items() <= stored.manifest.code.items()
    if not (stored and same_code) or stored.facts.get("refit"):
        return model.fitted(split.fit)
    recommender = model.create()
    call(recommender, "load", stored.path)
    return recommender


def describe(model: Model) -> tuple[dict[str, Any], dict[str, str]]:
    """The settings and the code that make a model what it is, whatever it is fitted on."""
    recommender = model.create()
    kind = type(recommender)
    settings = {
        "class": kind.__name__,
        "model": recommender.settings.model_dump(mode="json"),
        "files": {name: checksum(path) for name, path in declared_files(kind).items()},
    }
    return settings, code_of_model(kind)
