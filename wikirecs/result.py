"""The result of an evaluation, in Python and in a notebook."""

from base64 import b64encode
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from wikirecs.data.edits import EditLog
from wikirecs.data.summary import LogSummary
from wikirecs.data.urls import article_url
from wikirecs.errors import InputError
from wikirecs.evaluation import exports
from wikirecs.evaluation.models import ModelSet
from wikirecs.evaluation.settings import EvaluationSettings
from wikirecs.metrics import METRICS
from wikirecs.prediction.log import PublishedLog
from wikirecs.prediction.published import PublishedModel
from wikirecs.prediction.settings import best_of
from wikirecs.recommenders.base import Recommender
from wikirecs.report import charts, drawing
from wikirecs.report.context import ReportContext
from wikirecs.report.glossary import descriptions
from wikirecs.report.page import render
from wikirecs.report.templating import fill
from wikirecs.scoring import tables
from wikirecs.scoring.outcomes import Fold
from wikirecs.scoring.results import Results
from wikirecs.scoring.verdict import verdict

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, repr=False, eq=False)
class Evaluation:
    """The result of `evaluate`. It prints as its verdict, and a notebook also shows its scores."""

    results: Results
    folds: list[Fold]
    log: LogSummary
    settings: EvaluationSettings
    # The accounts that cleaning removed, with the reason for each.
    removed: pa.Table
    models: ModelSet
    # For the editors whom cleaning dropped. None if they are gone.
    edits: EditLog | None
    _fitted: dict[str, Recommender] = field(default_factory=dict)

    def __repr__(self) -> str:
        return "\n".join(verdict(self.results)) or self.scores.to_string()

    @property
    def scores(self) -> "pd.DataFrame":
        """A row for each model, subset and metric, with its value and interval."""
        return self.table("scores")

    def table(self, name: str) -> "pd.DataFrame":
        """One table: `per_query`, `queries`, `lists`, `removed`, `comparisons` and so on."""
        streams = {"queries": exports.queries, "lists": exports.lists, "per_query": self._per_query}
        if name in streams:
            return pa.concat_tables(streams[name](self.folds)).to_pandas()
        stored = self.results.tables | {"scores": self.results.all_scores}
        if name not in (names := [*streams, "removed", *stored]):
            raise InputError(f"There is no table {name!r}. The tables are: {', '.join(names)}.")
        return (
            self.removed if name == "removed" else pa.Table.from_pylist(stored[name])
        ).to_pandas()

    def _per_query(self, folds: Iterable[Fold]) -> Iterator[pa.Table]:
        metrics = dict.fromkeys(
            row["metric"] for row in self.results.scores if row["k"] and row["metric"] in METRICS
        )
        return exports.per_query(folds, [*metrics], self.settings.score.cutoffs)

    def _repr_html_(self) -> str:
        results = self.results
        with drawing.styled():
            plot = charts.main_plot(results)
            png = b64encode(drawing.png(plot)).decode() if plot else ""
        return fill(
            "notebook.html",
            first=results.scores[0],
            tables=[*tables.tables(results)],
            legend=tables.legend(results),
            verdict=[*verdict(results)],
            png=png,
        )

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
            self.edits,
            self.log,
        )

    def write_report(self, path: Path | str) -> None:
        """Write the same HTML report that a run writes."""
        changes = self.settings.model_dump(mode="json", exclude_defaults=True)
        changes.get("crawl", {}).pop("contact", None)
        url = article_url(self.log, self.settings.article_url)
        everything = self.settings.model_dump(mode="json")
        everything.get("crawl", {}).pop("contact", None)
        models = descriptions(self.models, self.log.wiki)
        context = ReportContext(changes, self.settings.score, self.log, url, models, everything)
        Path(path).write_text(render(self.results, self.folds[0], context), encoding="utf-8")
