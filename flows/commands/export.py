"""`wikirecs export`"""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from data_lake import runs
from data_lake.lake import Lake
from flows import outcome
from flows.commands.destination import check_destination
from flows.options import Which
from flows.terminal import say, say_json
from tasks.score import Scored
from tasks.source import SOURCE_STAGES, Source
from tasks.split import open_split
from wikirecs import exports
from wikirecs.cleaning.accounts import REMOVED
from wikirecs.errors import InputError
from wikirecs.outside_lists import one_per_editor, require_one_fold
from wikirecs.parquet import read_table, write_stream
from wikirecs.scoring.outcomes import Fold
from wikirecs.scoring.results import Results
from wikirecs.splits.snapshot import Snapshot, SplitName
from wikirecs.spreadsheet import write_csv
from wikirecs.visit_files import read_visits


def export(what: str, to: Path, which: Which) -> None:
    kind = to.suffix.lower()
    if kind not in (".csv", ".parquet"):
        raise InputError(f"Give --to a .csv or .parquet file, not {to}.")
    lake = Lake.open(which.lake_path, create=False)
    record = runs.find(lake, which.run)
    check_destination(to, lake.root, record.settings)
    # Written aside, so that a failure leaves no half of a file, and spares an earlier one.
    draft = to.with_name(f".{to.name}.part")
    try:
        first = next(chunks := _table(what, lake, record), None)
        if first is None:
            raise InputError(f"Run {record.id} has no {what}.")
        rest = chain([first], chunks)
        rows = (
            write_csv(draft, rest)
            if kind == ".csv"
            else write_stream(draft, first.schema, rest, portable=True)
        )
        draft.replace(to)
    finally:
        draft.unlink(missing_ok=True)
    if which.json:
        say_json({"run": record.id, "file": str(to), "rows": rows})
    else:
        say(f"Wrote {rows:,} rows to {to}.")


def _table(what: str, lake: Lake, record: runs.Record) -> Iterator[Any]:
    if what == "edits":
        return exports.edits(Source.stored(lake, outcome.keys_of(record, *SOURCE_STAGES)).log)
    if what == "visits":
        visits = runs.require(lake, outcome.keys_of(record, "clean", "split")[0])
        frozen = visits.manifest.stage == "split"
        return exports.visits(
            Snapshot.load(visits.path).visits if frozen else read_visits(visits.path)
        )
    if what == "removed":
        cleaned = runs.require(lake, outcome.keys_of(record, "clean")[0])
        if REMOVED not in cleaned.manifest.files:
            raise InputError(f"Run {record.id} kept no list of them. Run `wikirecs clean` first.")
        return iter([read_table(cleaned.path / REMOVED)])
    if what == "scores":
        return iter(
            [pa.Table.from_pylist(Results.load(outcome.scores_of(lake, record).path).scores)]
        )
    if what == "lists" or (what == "queries" and record.outputs("score")):
        folds = Scored.of(lake, outcome.scores_of(lake, record)).folds()
        return exports.lists(folds) if what == "lists" else exports.queries(folds)

    on: SplitName = "test" if record.settings.get("test") else "dev"
    keys = outcome.keys_of(record, "split")
    splits = (open_split(runs.require(lake, key), on) for key in keys)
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
