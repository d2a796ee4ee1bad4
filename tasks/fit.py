"""The fit stage: snapshot → model."""

import logging
import shutil
from collections.abc import Callable
from pathlib import Path

from data_lake.lake import Lake
from tasks.split import StoredSnapshot
from tasks.support.code_versions import code_of, code_of_model, settings_of_model
from tasks.support.outputs import StageOutput
from tasks.support.task import task
from wikirecs.data.summary import Summary
from wikirecs.data.visits import Visits
from wikirecs.errors import CannotSave
from wikirecs.evaluation import saving
from wikirecs.evaluation.models import Model
from wikirecs.splits.snapshot import SplitName

log = logging.getLogger("wikirecs.fit")


class FitFacts(Summary):
    """Whether the model was saved."""

    # Whether it could not be saved, and so is fitted again whenever it is needed.
    refit: bool = False


class FittedModel(StageOutput[FitFacts], stage="fit"):
    """What a model's `save` wrote."""


def saved_folder(fitted: StageOutput[FitFacts], model: Model) -> Path | None:
    """The folder to load `model` from. None if it was not saved, or was edited since."""
    same_code = code_of_model(model.kind()).items() <= fitted.output.manifest.code.items()
    return fitted.path if same_code and not fitted.facts.refit else None


@task(name="fit", retries=1, distributed=True)
def fit(lake: Lake, snapshot: StoredSnapshot, on: SplitName, model: Model) -> FittedModel:
    """Fit one model on the fit data of dev or test, and save it."""
    model = model.pinned()

    def make(folder: Path) -> FitFacts:
        split = snapshot.open(on)
        return fit_into(folder, model, split.fit, lambda: saving.sample_of(split))

    return FittedModel.build(
        lake,
        make,
        settings={"on": on, **settings_of_model(model)},
        inputs={"snapshot": snapshot.output},
        code=code_of(__name__, "tasks.split", Model, saving) | code_of_model(model.kind()),
        label=model.name,
    )


def fit_into(
    folder: Path, model: Model, visits: Visits, sample: Callable[[], saving.Sample]
) -> FitFacts:
    """Fit a model and save it, or leave the folder empty if it can't be saved."""
    try:
        saving.save(model.fitted(visits), folder, model.create, sample)
    except CannotSave as why:
        log.warning("%s is fitted again whenever it makes lists, since %s.", model.name, why)
        shutil.rmtree(folder)
        folder.mkdir()
        return FitFacts(refit=True)
    return FitFacts()
