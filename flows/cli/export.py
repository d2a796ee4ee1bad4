"""`wikirecs export`"""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pyarrow as pa

from data_lake import runs
from flows.cli.options import RUN, Overwrite, RunOptions, Text
from flows.cli.terminal import say, say_json
from flows.runtime.destination import Destination, write_rows
from flows.runtime.result import RunResult
from tasks.split import StoredSnapshot
from tasks.support.source import SOURCE_STAGES, Source
from wikirecs.cleaning.accounts import REMOVED
from wikirecs.data.visit_files import read_visits
from wikirecs.errors import InputError
from wikirecs.evaluation import exports
from wikirecs.evaluation.outside_lists import one_per_editor, require_one_fold
from wikirecs.io.parquet import read_table
from wikirecs.report import paper
from wikirecs.scoring.outcomes import Fold, Outcomes
from wikirecs.splits.snapshot import Snapshot, SplitName

Table = Literal[
    "edits",
    "removed",
    "visits",
    "queries",
    "lists",
    "scores",
    "train",
    "questions",
    "histories",
    "model",
]
_PAPER = {".tex": paper.as_latex, ".md": paper.as_markdown}


def command(
    what: Table,
    /,
    *,
    to: Path,
    models: Text = "",
    force: Overwrite = False,
    options: RunOptions = RUN,
) -> None:
    """
    Parameters
    ----------
    what
        removed gives the accounts that cleaning removed, with the reason.
        train, questions and histories hold no answer: they are for making lists elsewhere.
        model is a folder for wikirecs.load, fitted on all the data.
    to
        A .csv or .parquet file, or a model's folder. Scores can also go to .tex or .md.
    models
        For model: which, with commas between. By default the run's best.
    """
    if what == "model":
        from flows.cli.export_model import export_model

        export_model(to, models, force, options)
        return
    if models:
        raise InputError("--models goes with `export model`. A table has all of the run's models.")
    if to.suffix.lower() not in (".csv", ".parquet", *(_PAPER if what == "scores" else ())):
        raise InputError(
            f"Give --to a .csv or .parquet file or, for scores, .tex or .md; not {to}."
        )
    result = RunResult.find(options.lake_path, options.run)
    record = result.record
    with Destination.of(to, "export", result.lake.root, record.settings, force).writing() as draft:
        if render := _PAPER.get(to.suffix.lower()):
            scores = result.require_scores()
            folds = scores.inputs(result.lake).folds()
            outcomes = Outcomes.pool(
                [Outcomes.of(fold, scores.request.score.average) for fold in folds]
            )
            tables = list(paper.paper_tables(scores.results, outcomes))
            draft.write_text("\n".join(map(render, tables)), encoding="utf-8")
            rows = sum(len(table.rows) for table in tables)
        elif (first := next(chunks := _table(what, result), None)) is not None:
            rows = write_rows(draft, chain([first], chunks), to.suffix)
        else:
            raise InputError(f"Run {record.id} has no {what}.")
    if options.json:
        say_json({"run": record.id, "file": str(to), "rows": rows})
    else:
        say(f"Wrote {rows:,} rows to {to}.")


def _table(what: Table, result: RunResult) -> Iterator[Any]:
    lake, record = result.lake, result.record
    if what == "edits":
        return exports.edits(Source.load(lake, result.require(*SOURCE_STAGES)).log)
    if what == "visits":
        # A snapshot with a catalogue has its titles too.
        titled = record.outputs("split") if record.outputs("catalogue") else []
        visits = runs.require(lake, (titled or result.require("clean", "split"))[0])
        frozen = visits.manifest.stage == "split"
        return exports.visits(
            Snapshot.load(visits.path).visits if frozen else read_visits(visits.path)
        )
    if what == "removed":
        cleaned = runs.require(lake, result.require("clean")[0])
        if REMOVED not in cleaned.manifest.files:
            raise InputError(f"Run {record.id} kept no list of them. Run `wikirecs clean` first.")
        return iter([read_table(cleaned.path / REMOVED)])
    if what == "scores":
        return iter([pa.Table.from_pylist(result.require_scores().results.all_scores)])
    if what == "lists" or (what == "queries" and record.outputs("score")):
        folds = result.require_scores().inputs(lake).folds()
        return exports.lists(folds) if what == "lists" else exports.queries(folds)

    on: SplitName = "test" if record.settings.get("test") else "dev"
    keys = result.require("split")
    splits = (StoredSnapshot.load(lake, key).open(on) for key in keys)
    if what == "queries":
        return exports.queries(Fold(split, {}) for split in splits)
    require_one_fold(len(keys))
    split = next(splits)
    if what == "train":
        return exports.visits(split.fit)
    asked = np.flatnonzero(one_per_editor(split))
    return (
        exports.questions(split, asked) if what == "questions" else exports.histories(split, asked)
    )
