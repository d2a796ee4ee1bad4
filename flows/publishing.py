"""Publishing a run's models: choosing them, and replacing the files that readers use."""

import logging
import os
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from data_lake import runs
from data_lake.errors import LakeError
from data_lake.files import locked, sync
from data_lake.lake import Lake
from data_lake.outputs import Output
from flows.runtime.destination import check_destination, write_rows
from flows.runtime.result import RunResult
from flows.runtime.run import Run
from pipeline_config.experiment import Experiment
from pipeline_config.loading import experiment_of, with_models
from tasks.publish import Publication, publish
from tasks.split import StoredSnapshot
from tasks.support.source import SOURCE_STAGES, Source
from wikirecs.errors import InputError
from wikirecs.evaluation.models import ModelSet
from wikirecs.prediction import folder
from wikirecs.prediction.settings import best_of

log = logging.getLogger("wikirecs.publish")

CURRENT = "current"
# Starts the name of each run's folder in `publish.to`.
_VERSION = "wikirecs-run-"


def models_to_publish(
    settings: Experiment, named: Sequence[str], scored: RunResult | None, ordered: bool
) -> ModelSet:
    """The `named` models, or those of `publish.models`, or the best of the `scored` run."""
    if not (names := [*named] or settings.publish.models):
        models = settings.model_set(ordered)
        if scored and scored.scored and (best := best_of(scored.scored.results, models.contenders)):
            return models.only([best])
        names = ["ranker" if ordered else next(iter(models.contenders))]
    return experiment_of(with_models(settings.changes(), names)).model_set(ordered)


def edits_of(lake: Lake, record: runs.Record, snapshot: StoredSnapshot) -> Source | None:
    """The run's edits, or else those that its snapshot was made from, if they are still there."""
    if keys := record.outputs(*SOURCE_STAGES):
        return Source.load(lake, keys)
    visits = Output.read(lake.root / snapshot.output.manifest.inputs["visits"]["key"])
    with suppress(LakeError):
        if visits:
            return Source.load(lake, [entry["key"] for entry in visits.manifest.inputs.values()])
    log.warning("The snapshot's edits are gone, so only the editors that cleaning kept get lists.")
    return None


def run_publish(
    run: Run, snapshot: StoredSnapshot, named: Sequence[str], scored: runs.Record | None
) -> None:
    """Fit on all the data and, if `publish.to` names a folder, replace the files there."""
    run.finish()
    lake, settings = run.lake, run.plan.settings
    models = models_to_publish(
        settings, named, RunResult(lake, scored) if scored else None, snapshot.facts.ordered
    )
    published = publish(lake, snapshot, edits_of(lake, run.record, snapshot), models)
    # No checks ran outside a night, so the folder must have been named for this very command.
    is_unasked = run.plan.command == "publish" and "publish.to" in run.plan.inherited
    if settings.publish.to and not (is_unasked or run.plan.is_replay):
        _replace_files(published, settings, run.record.id)


def check_folder(lake: Path, settings: Experiment) -> None:
    """Refuse a `publish.to` that can't be used, before any work."""
    if settings.publish.to:
        to = Path(settings.publish.to)
        check_destination(to, lake, settings.changes(), folder=True)
        if os.path.lexists(to / CURRENT) and not _is_ours(to / CURRENT):
            raise InputError(
                f"{to / CURRENT} was not written by WikiRecs. Move it, or change publish.to."
            )


def _is_ours(link: Path) -> bool:
    return link.is_symlink() and str(link.readlink()).startswith(_VERSION)


def _replace_files(published: Publication, settings: Experiment, run: str) -> None:
    """Write a folder for this run, and then move the link `current` to it in one rename."""
    chosen, to = settings.publish, Path(settings.publish.to)
    with locked(to / ".lock"):
        own, link, current = to / f"{_VERSION}{run}", to / f".{CURRENT}", to / CURRENT
        # A reader may still be loading the folder before this one.
        kept = {current.readlink().name} if current.is_symlink() else set()
        try:
            own.mkdir()
            model = published.open()
            write_rows(own / f"lists.{chosen.format}", model.tables(chosen.k), f".{chosen.format}")
            folder.write(own / "model", published.log.path, published.models, published.saved)
            for path in [*own.rglob("*"), own]:
                sync(path)
            link.unlink(missing_ok=True)
            link.symlink_to(own.name)
            link.replace(current)
            kept.add(own.name)
            sync(to)
        finally:
            for old in to.glob(f"{_VERSION}*/"):
                if old.name not in kept and (own.name in kept or old == own):
                    shutil.rmtree(old)
    log.info("Published %s, in %s.", model, current)
