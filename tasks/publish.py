"""The publish stage: snapshot and edits → everyone's histories, and models fitted on all of it."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from data_lake.files import share
from data_lake.lake import Lake
from tasks.fit import FitFacts, fit_into, saved_folder
from tasks.split import StoredSnapshot
from tasks.support.code_versions import code_of, code_of_model, settings_of_model
from tasks.support.outputs import StageOutput
from tasks.support.source import Source
from tasks.support.task import task
from wikirecs.data import page_content
from wikirecs.evaluation import saving
from wikirecs.evaluation.models import Model, ModelSet
from wikirecs.prediction.log import LogFacts, PublishedLog
from wikirecs.prediction.published import PublishedModel
from wikirecs.splits.snapshot import Snapshot


class StoredLog(StageOutput[LogFacts], stage="publish"):
    """A saved `PublishedLog`."""


class StoredModel(StageOutput[FitFacts], stage="publish"):
    """What a model's `save` wrote, after a fit on all the data."""


@dataclass(frozen=True)
class Publication:
    """The stage's outputs for some contenders."""

    log: StoredLog
    models: ModelSet
    stored: Mapping[str, StoredModel]

    @property
    def saved(self) -> dict[str, Path | None]:
        """The folder to load each model from, or None for one that must be fitted again."""
        return {
            name: saved_folder(self.stored[name], model) if name in self.stored else None
            for name, model in self.models.models.items()
        }

    def open(self) -> PublishedModel:
        """Load the log and the models."""
        log, saved = PublishedLog.load(self.log.path), self.saved
        fitted = {
            name: model.fitted(log.fit, saved[name]) for name, model in self.models.models.items()
        }
        return PublishedModel(log, self.models, fitted)


def publish(
    lake: Lake, snapshot: StoredSnapshot, source: Source | None, models: ModelSet
) -> Publication:
    """Store everyone's histories, and fit each model that can be saved."""
    log = publish_log(lake, snapshot, source)
    futures = {
        name: publish_model.labelled(name).submit(lake, log, model)
        for name, model in models.models.items()
        if model.can_save()
    }
    return Publication(log, models, {name: future.result() for name, future in futures.items()})


@task(name="publish histories", retries=1)
def publish_log(lake: Lake, snapshot: StoredSnapshot, source: Source | None) -> StoredLog:
    """Index all of a snapshot's visits, with those of the people whom cleaning dropped."""

    def make(folder: Path) -> LogFacts:
        log = PublishedLog.of(
            Snapshot.load(snapshot.path), source.log if source else None, snapshot.facts.log
        )
        log.save(folder)
        if log.everyone.content:
            share(snapshot.path / page_content.FOLDER, folder / page_content.FOLDER)
        return log.facts

    edits = [*source.parts, *filter(None, [source.crawl])] if source else []
    return StoredLog.build(
        lake,
        make,
        settings={},
        inputs={"snapshot": snapshot.output}
        | {f"edits {n}": part for n, part in enumerate(edits, 1)},
        code=code_of(__name__, "tasks.split", "tasks.support.source", PublishedLog),
        label="histories",
    )


@task(name="publish", retries=1, distributed=True)
def publish_model(lake: Lake, log: StoredLog, model: Model) -> StoredModel:
    """Fit one model on all the visits that cleaning kept, and save it."""
    model = model.pinned()

    def make(folder: Path) -> FitFacts:
        opened = PublishedLog.load(log.path)
        editors = np.unique(opened.fit.editor[:: max(len(opened.fit) // saving.QUERIES, 1)])
        return fit_into(
            folder,
            model,
            opened.fit,
            lambda: (opened.batch(editors, saving.K, log.facts.end), None),
        )

    return StoredModel.build(
        lake,
        make,
        settings=settings_of_model(model),
        inputs={"histories": log.output},
        code=code_of(__name__, "tasks.fit", PublishedLog, Model, saving)
        | code_of_model(model.kind()),
        label=model.name,
    )
