"""The whole evaluation in one call, with no lake and no Prefect."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any
from weakref import finalize

import pyarrow as pa
from pydantic import Field

from wikirecs.catalogue.build import build
from wikirecs.catalogue.join import join
from wikirecs.catalogue.page_files import PAGES_OPTION, VersionsFile, combined, read_page_files
from wikirecs.cleaning.accounts import REMOVED
from wikirecs.cleaning.clean import clean
from wikirecs.data import edits, versions
from wikirecs.data.edits import EditLog
from wikirecs.data.summary import LogSummary
from wikirecs.data.visit_files import read_visits
from wikirecs.evaluation.fit_and_rank import fit_and_rank_all
from wikirecs.evaluation.settings import EvaluationSettings
from wikirecs.io.parquet import read_table
from wikirecs.io.tables import Table
from wikirecs.result import Evaluation
from wikirecs.scoring.outcomes import Fold
from wikirecs.scoring.score import score
from wikirecs.settings import validated
from wikirecs.sources.importing import import_file, import_table
from wikirecs.sources.items import write_items
from wikirecs.sources.listing import list_files
from wikirecs.sources.settings import SourceSettings
from wikirecs.splits.context import SplitContext
from wikirecs.splits.protocols import make_snapshot
from wikirecs.splits.split import Split

if TYPE_CHECKING:
    import pandas as pd


class _Settings(EvaluationSettings):
    source: SourceSettings = Field(default_factory=SourceSettings)


def evaluate(
    log: "pd.DataFrame | pa.Table | Path | str",
    models: Sequence[Any] = (),
    pages: "pd.DataFrame | pa.Table | Path | str | None" = None,
    **settings: Any,
) -> Evaluation:
    """Clean a log, split it, fit the models, and score them.

    A model is a name, a `Recommender`, or one of RecTools or LensKit.
    `pages` is a catalogue: a table of items, or an export.
    Settings are those of the TOML file, such as `split={"protocol": "last"}` or `test=True`.
    """
    chosen = validated(_Settings, settings)
    with ExitStack() as cleanup:
        file = Path(cleanup.enter_context(TemporaryDirectory(prefix="wikirecs-")), edits.FILE)
        splits, summary, removed = _prepare(log, pages, chosen, file)
        model_set = chosen.model_set(splits[0].snapshot.rules.ordered, list(models))
        model_set.require_libraries()
        seeded, k = model_set.with_seeds(chosen.seeds), chosen.score.length
        folds = [Fold.of(split, fit_and_rank_all(seeded, split, k)) for split in splits]
        results = replace(score(folds, chosen.score, model_set.contenders), wiki=summary.wiki)
        run = Evaluation(
            results, folds, summary, chosen, removed, model_set, EditLog((file,), summary.wiki)
        )
        finalize(run, cleanup.pop_all().close)  # Its `recommend` reads the edits again.
    return run


def prepare(log: "pd.DataFrame | pa.Table | Path | str", **settings: Any) -> list[Split]:
    """Only clean and split: each fold's dev or, with `test=True`, its test."""
    return _prepare(log, None, validated(_Settings, settings))[0]


def _prepare(
    log: Any, pages: Any, settings: _Settings, file: Path | None = None
) -> tuple[list[Split], LogSummary, pa.Table]:
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        file, own = file or folder / edits.FILE, folder / versions.FILE
        if isinstance(log, str | Path):
            source = import_file(
                Path(log), file, settings.source, versions=own if settings.catalogue.use else None
            )
        else:
            source = import_table(log, file, settings.source)
        ties = settings.split.ties if source.has_times else "file"
        summary = clean(EditLog((file,), source.wiki), settings.clean, folder, ties)
        summary = summary.with_sources(
            [source], origins=[Path(log).name] if isinstance(log, str | Path) else []
        )
        visits = read_visits(folder)
        _ = visits.catalogue.editors, visits.catalogue.pages  # Read them before their files go.
        if settings.catalogue.use and (files := _versions(own, pages, settings)):
            visits = join(visits, source, build(files))
        contexts = [
            SplitContext(visits, settings.split, fold, summary, folder)
            for fold in range(settings.split.n_folds)
        ]
        splits = [Split(make_snapshot(context), settings.on) for context in contexts]
        removed = read_table(folder / REMOVED)
    for split in splits:
        split.require_queries()
    return splits, summary, removed


def _versions(own: Path, pages: Any, chosen: _Settings) -> list[VersionsFile]:
    """The catalogue's sources: the log's `own` versions, if it has any, and those of `pages`."""
    settings, ignored = chosen.catalogue, chosen.source.ignore_items
    given = [pages] if isinstance(pages, str | Path) else settings.pages
    if pages is None or isinstance(pages, str | Path):
        files = read_page_files(list_files(given, PAGES_OPTION), settings, own.parent, ignored)
    else:
        write_items(Table.of(pages), own.with_name("items"), settings, ignored)
        files = [VersionsFile(own.with_name("items"))]
    return combined(files, [own] if own.exists() else [])
