"""The fit stage: snapshot → model."""

import logging
import shutil
from pathlib import Path

from data_lake.lake import Lake
from tasks.split import StoredSnapshot
from tasks.support.code_versions import code_of, code_of_model, settings_of_model
from tasks.support.outputs import StageOutput
from tasks.support.task import task
from wikirecs.data.summary import Summary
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

    def folder_for(self, model: Model) -> Path | None:
        """The folder to load `model` from. None if it was not saved, or was edited since."""
        same_code = code_of_model(model.kind()).items() <= self.output.manifest.code.items()
        return self.path if same_code and not self.facts.refit else None


@task(name="fit", retries=1, distributed=True)
def fit(lake: Lake, snapshot: StoredSnapshot, on: SplitName, model: Model) -> FittedModel:
    """Fit one model on the fit data of dev or test, and save it."""
    model = model.pinned()

    def make(folder: Path) -> FitFacts:
        split = snapshot.open(on)
        try:
            saving.save(model.fitted(split.fit), folder, model.create, split)
        except CannotSave as why:
            log.warning("%s is fitted again whenever it makes lists, since %s.", model.name, why)
            shutil.rmtree(folder)
            folder.mkdir()
            return FitFacts(refit=True)
        return FitFacts()

    return FittedModel.build(
        lake,
        make,
        settings={"on": on, **settings_of_model(model)},
        inputs={"snapshot": snapshot.output},
        code=code_of(__name__, "tasks.split", Model, saving) | code_of_model(model.kind()),
        label=model.name,
    )
