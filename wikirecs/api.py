"""The whole evaluation in one call, with no lake and no Prefect."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from shutil import rmtree
from tempfile import TemporaryDirectory, mkdtemp
from typing import TYPE_CHECKING, Any
from weakref import finalize

import pyarrow as pa
from pydantic import Field

from wikirecs.catalogue.build import build
from wikirecs.catalogue.join import join
from wikirecs.catalogue.page_files import PAGES_OPTION, VersionsFile, combined, read_page_files
from wikirecs.catalogue.settings import CatalogueSettings
from wikirecs.cleaning.accounts import REMOVED
from wikirecs.cleaning.clean import clean
from wikirecs.data import edits, versions
from wikirecs.data.edits import EditLog
from wikirecs.data.summary import LogSummary
from wikirecs.data.urls import article_url
from wikirecs.data.visit_files import read_visits
from wikirecs.evaluation import exports
from wikirecs.evaluation.fit_and_rank import fit_and_rank_all
from wikirecs.evaluation.models import ModelSet
from wikirecs.evaluation.settings import EvaluationSettings
from wikirecs.io.parquet import read_table
from wikirecs.io.tables import Table
from wikirecs.prediction.log import PublishedLog
from wikirecs.prediction.published import PublishedModel
from wikirecs.prediction.settings import best_of
from wikirecs.recommenders.base import Recommender
from wikirecs.report.context import ReportContext
from wikirecs.report.page import render
from wikirecs.scoring import wording
from wikirecs.scoring.outcomes import Fold
from wikirecs.scoring.results import Results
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


class _Folder:
    """A temporary folder that lasts as long as this object."""

    def __init__(self) -> None:
        self.path = Path(mkdtemp(prefix="wikirecs-"))
        finalize(self, rmtree, self.path, ignore_errors=True)


@dataclass(frozen=True, repr=False)
class Evaluation:
    """The result of `evaluate`. Printing it gives the verdict."""

    results: Results
    folds: list[Fold]
    log: LogSummary
    settings: EvaluationSettings
    # The accounts that cleaning removed, with the reason for each.
    removed: pa.Table
    models: ModelSet
    # Holds the imported edits, for the editors whom cleaning dropped.
    _edits: _Folder
    _fitted: dict[str, Recommender] = field(default_factory=dict)

    def __repr__(self) -> str:
        return "\n".join(wording.verdict(self.results)) or self.scores.to_string()

    @property
    def scores(self) -> "pd.DataFrame":
        """A row for each model, subset and metric, with its value and interval."""
        return self.table("scores")

    def table(self, name: str) -> "pd.DataFrame":
        """One table: `queries`, `lists`, `removed`, or a result such as `comparisons`."""
        if name == "removed":
            return self.removed.to_pandas()
        if name in ("queries", "lists"):
            return pa.concat_tables(getattr(exports, name)(self.folds)).to_pandas()
        return pa.Table.from_pylist(getattr(self.results, name)).to_pandas()

    def recommend(
        self, editors: Any = None, k: int = 20, *, models: str | Sequence[str] = (), **request: Any
    ) -> "pd.DataFrame":
        """Lists from the best model, or from `models`, which are first fitted on all the data.

        The other arguments are those of `PublishedModel.recommend`.
        """
        contenders = self.models.contenders
        names = [models] if isinstance(models, str) else [*models]
        chosen = self.models.only(
            names or [best_of(self.results, contenders) or next(iter(contenders))]
        )
        for name in chosen.models.keys() - self._fitted.keys():
            self._fitted[name] = chosen.models[name].fitted(self._published.fit)
        return PublishedModel(self._published, chosen, self._fitted).recommend(
            editors, k, **request
        )

    @cached_property
    def _published(self) -> PublishedLog:
        return PublishedLog.of(
            self.folds[-1].split.snapshot,
            EditLog((self._edits.path / edits.FILE,), self.log.wiki),
            self.log,
        )

    def write_report(self, path: Path | str) -> None:
        """Write the same HTML report that a run writes."""
        changes = self.settings.model_dump(mode="json", exclude_defaults=True)
        url = article_url(self.log, self.settings.article_url)
        context = ReportContext(changes, self.settings.score, self.log, url)
        Path(path).write_text(render(self.results, self.folds[0], context), encoding="utf-8")


def evaluate(
    log: "pd.DataFrame | pa.Table | Path | str",
    models: Sequence[str | Recommender] = (),
    pages: "pd.DataFrame | pa.Table | Path | str | None" = None,
    **settings: Any,
) -> Evaluation:
    """Clean a log, split it, fit the models, and score them.

    A model is a name or a `Recommender`. `pages` is a catalogue: a table of items, or an export.
    Settings are those of the TOML file, such as `split={"protocol": "last"}` or `test=True`.
    """
    chosen = validated(_Settings, settings)
    kept = _Folder()
    splits, summary, removed = _prepare(log, pages, chosen, kept.path / edits.FILE)
    model_set = chosen.model_set(splits[0].snapshot.rules.ordered, list(models))
    folds = [Fold(split, fit_and_rank_all(model_set, split, chosen.score.k)) for split in splits]
    results = score(folds, chosen.score, model_set.contenders)
    return Evaluation(results, folds, summary, chosen, removed, model_set, kept)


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
        summary = summary.with_sources([source])
        visits = read_visits(folder)
        _ = visits.catalogue.editors, visits.catalogue.pages  # Read them before their files go.
        if settings.catalogue.use and (files := _versions(own, pages, settings.catalogue)):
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


def _versions(own: Path, pages: Any, settings: CatalogueSettings) -> list[VersionsFile]:
    """The catalogue's sources: the log's `own` versions, if it has any, and those of `pages`."""
    given = [pages] if isinstance(pages, str | Path) else settings.pages
    if pages is None or isinstance(pages, str | Path):
        files = read_page_files(list_files(given, PAGES_OPTION), settings, own.parent)
    else:
        write_items(Table.of(pages), own.with_name("items"), settings)
        files = [VersionsFile(own.with_name("items"))]
    return combined(files, [own] if own.exists() else [])
