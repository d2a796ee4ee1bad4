"""Opening a stored run in Python."""

from pathlib import Path

import pyarrow as pa

from flows.publishing import edits_of
from flows.runtime.location import lake_path
from flows.runtime.result import RunResult
from pipeline_config.experiment import Experiment
from tasks.split import StoredSnapshot
from wikirecs.cleaning.accounts import REMOVED
from wikirecs.io.parquet import read_table
from wikirecs.result import Evaluation


def open_run(run: str = "", lake: Path | str = "") -> Evaluation:
    """A scored run, by default the latest, as the same kind of object that `evaluate` returns."""
    found = RunResult.find(lake_path(lake), run)
    scores, record, opened = found.require_scores(), found.record, found.lake
    inputs, settings = scores.inputs(opened), Experiment(**record.settings)
    snapshot = StoredSnapshot.of(inputs.snapshots[-1])
    cleaned = next(filter(None, map(opened.get, record.outputs("clean"))), None)
    has_removed = cleaned and REMOVED in cleaned.manifest.files
    removed = read_table(cleaned.path / REMOVED) if cleaned and has_removed else pa.table({})
    source, models = edits_of(opened, record, snapshot), settings.model_set(snapshot.facts.ordered)
    folds, edits = [*inputs.folds()], source.log if source else None
    return Evaluation(scores.results, folds, scores.facts.log, settings, removed, models, edits)
