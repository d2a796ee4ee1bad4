"""What `recommend`, `survey` and `export model` share: a finished run's models, published."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import NamedTuple
from urllib.parse import urlsplit

import pyarrow as pa

from flows.publishing import edits_of, models_to_publish
from flows.runtime.result import RunResult
from pipeline_config.experiment import Experiment
from pipeline_config.loading import comma_list, experiment_of
from tasks.publish import Publication, publish
from tasks.split import StoredSnapshot
from wikirecs.data.summary import SourceSummary
from wikirecs.data.urls import article_url, link
from wikirecs.errors import InputError
from wikirecs.evaluation.models import ModelSet
from wikirecs.prediction.histories import live_history
from wikirecs.prediction.published import PublishedModel
from wikirecs.runtime.clock import to_time


class EditorLists(NamedTuple):
    """One editor's rows, with a `url` column, and the moment and size of their history."""

    table: pa.Table
    moment: int
    visits: int


@dataclass(frozen=True)
class RunModels:
    """A run's settings, its newest snapshot, and the models to publish."""

    run: RunResult
    snapshot: StoredSnapshot
    settings: Experiment
    models: ModelSet

    @staticmethod
    def of(
        run: RunResult, models: str, crawl: Mapping[str, str] | None = None, every: bool = False
    ) -> "RunModels":
        """With the named `models`, or else the run's best or `every` one; and `[crawl]` changes."""
        settings = experiment_of(run.record.settings, {"crawl": crawl or {}})
        snapshot, names = (
            StoredSnapshot.load(run.lake, run.require("split")[-1]),
            comma_list(models),
        )
        ordered = snapshot.facts.ordered
        if not (names or run.scored) and run.record.kind == "publish":
            names = settings.models
        chosen = (
            settings.model_set(ordered)
            if every and not names
            else models_to_publish(settings, names, run, ordered)
        )
        return RunModels(run, snapshot, settings, chosen)

    @cached_property
    def publication(self) -> Publication:
        """The outputs of the publish stage, which are built if the lake lacks them."""
        lake = self.run.lake
        return publish(
            lake, self.snapshot, edits_of(lake, self.run.record, self.snapshot), self.models
        )

    @cached_property
    def published(self) -> PublishedModel:
        """The models, loaded."""
        return self.publication.open()

    def lists(self, editor: str, k: int, live: bool = False, needs: bool = False) -> EditorLists:
        """One editor's lists. The wiki gives their edits if `live`, or if the log lacks them."""
        settings, model = self.settings, self.published
        log, (number,) = model.log, model.log.find("editors", [editor])
        if settings.crawl.wiki and (live or number < 0):
            from wikirecs.prediction.live import latest_content
            from wikirecs.sources.api.contributions import latest_edits

            edits, url = latest_edits(settings.crawl, editor)
            # Page ids mean nothing on another wiki, so titles serve unless it is the log's own.
            same_wiki = urlsplit(url).netloc == urlsplit(log.facts.article_url).netloc
            texts = latest_content(settings.crawl, edits) if settings.catalogue.use else None
            history = live_history(log, editor, edits, to_time(datetime.now(UTC)), same_wiki, texts)
            table = _linked(
                model.for_history(history, k, needs),
                article_url(SourceSummary(article_url=url), ""),
            )
            return EditorLists(table, history.moment, len(history.visits))
        if number < 0:
            raise InputError(
                f"{editor!r} is not among the log's {log.facts.editors:,} editors. Check the "
                "spelling. `wikirecs export removed` says whether an account was taken for a bot, "
                "and clean.keep_editors keeps it. Or give --wiki and --contact to read their edits "
                "from the wiki."
            )
        table = _linked(
            next(model.tables(k, [editor], needs=needs)),
            article_url(log.facts, settings.article_url),
        )
        return EditorLists(table, log.facts.end, len(log.everyone.by_editor[number]))


def _linked(table: pa.Table, pattern: str) -> pa.Table:
    urls = [link(pattern, page) for page in table["page"].to_pylist()]
    return table.append_column("url", pa.array(urls, pa.string()))
