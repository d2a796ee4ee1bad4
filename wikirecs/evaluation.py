"""The whole evaluation in one call, with no lake and no Prefect."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import pyarrow as pa
from pydantic import Field

from wikirecs import edits, exports
from wikirecs.cleaning.accounts import REMOVED
from wikirecs.cleaning.clean import clean
from wikirecs.links import article_url
from wikirecs.method import Method
from wikirecs.parquet import read_table
from wikirecs.recommenders.base import Recommender
from wikirecs.report.page import render
from wikirecs.report.story import Story
from wikirecs.scoring import wording
from wikirecs.scoring.outcomes import Fold
from wikirecs.scoring.results import Results
from wikirecs.scoring.score import score
from wikirecs.settings import validated
from wikirecs.sources.importing import import_file, import_table
from wikirecs.sources.settings import SourceSettings
from wikirecs.splits import PROTOCOLS
from wikirecs.splits.cutting import Cutting
from wikirecs.splits.split import Split
from wikirecs.visit_files import read_visits

if TYPE_CHECKING:
    import pandas as pd


class _Settings(Method):
    source: SourceSettings = Field(default_factory=SourceSettings)


@dataclass(frozen=True, repr=False)
class Evaluation:
    """Printing it gives the verdict."""

    results: Results
    folds: list[Fold]
    # The funnel and the totals of cleaning.
    cleaning: dict[str, Any]
    method: Method
    # The accounts that cleaning removed, with the reason for each.
    removed: pa.Table

    def __repr__(self) -> str:
        return "\n".join(wording.verdict(self.results)) or self.scores.to_string()

    @property
    def scores(self) -> "pd.DataFrame":
        return self.table("scores")

    def table(self, name: str) -> "pd.DataFrame":
        """`queries`, `lists`, `removed`, or results such as `comparisons`, `slices` or `views`."""
        if name == "removed":
            return self.removed.to_pandas()
        if name in ("queries", "lists"):
            return pa.concat_tables(getattr(exports, name)(self.folds)).to_pandas()
        return pa.Table.from_pylist(getattr(self.results, name)).to_pandas()

    def write_report(self, path: Path | str) -> None:
        """The same HTML report that a run writes."""
        settings = self.method.model_dump(mode="json", exclude_defaults=True)
        url = article_url(self.cleaning, self.method.article_url)
        story = Story(settings, self.method.score.model_dump(), self.cleaning, url)
        Path(path).write_text(render(self.results, self.folds[0], story), encoding="utf-8")


def evaluate(
    log: "pd.DataFrame | pa.Table | Path | str",
    models: Sequence[str | Recommender] = (),
    **settings: Any,
) -> Evaluation:
    """Clean a log, split it, fit the models, and score them.

    A model is a name or a `Recommender`. Settings are those of the TOML file, such as
    `split={"protocol": "last"}` or `test=True`.
    """
    method = validated(_Settings, settings)
    splits, cleaning, removed = _prepare(log, method)
    lineup = method.lineup(splits[0].snapshot.rules.ordered, list(models))
    folds = [Fold(split, lineup.run(split, method.score.k)) for split in splits]
    results = score(folds, method.score, lineup.contenders)
    return Evaluation(results, folds, cleaning, method, removed)


def prepare(log: "pd.DataFrame | pa.Table | Path | str", **settings: Any) -> list[Split]:
    """Only clean and split: each fold's dev or, with `test=True`, its test."""
    return _prepare(log, validated(_Settings, settings))[0]


def _prepare(log: Any, method: _Settings) -> tuple[list[Split], dict[str, Any], pa.Table]:
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        file = folder / edits.FILE
        if isinstance(log, str | Path):
            facts = import_file(Path(log), file, method.source)
        else:
            facts = import_table(log, file, method.source)
        cleaning = clean(
            edits.EditLog((file,), facts["wiki"]), method.clean, folder, method.split.ties
        )
        visits, removed = read_visits(folder), read_table(folder / REMOVED)
        _ = visits.catalogue.editors, visits.catalogue.pages  # Read them before their files go.
        snapshots = [
            PROTOCOLS[method.split.protocol](
                Cutting(visits, method.split, fold, None, folder, cleaning)
            )
            for fold in range(method.split.n_folds)
        ]
    splits = [Split(snapshot, method.on) for snapshot in snapshots]
    for split in splits:
        split.require_queries()
    return splits, cleaning | facts, removed
