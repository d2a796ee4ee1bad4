"""What `recommend` and `survey` share: one editor's lists from a finished run's models."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property
from urllib.parse import urlsplit

from flows.runtime.result import RunResult
from pipeline_config.experiment import Experiment
from pipeline_config.loading import comma_list, experiment_of, with_models
from tasks.fit import fit
from tasks.split import StoredSnapshot
from wikirecs.data.summary import SourceSummary
from wikirecs.data.urls import article_url
from wikirecs.evaluation.models import ModelSet
from wikirecs.prediction.recommend import EditorQuery, Recommendation, find_editor, recommend
from wikirecs.runtime.clock import to_time


@dataclass(frozen=True)
class RunModels:
    """A run's settings and its newest snapshot."""

    run: RunResult
    snapshot: StoredSnapshot
    settings: Experiment

    @staticmethod
    def of(run: RunResult, models: str, crawl: Mapping[str, str] | None = None) -> "RunModels":
        """With the models named in `models`, or else the run's own, and changes to `[crawl]`."""
        names, earlier = comma_list(models), run.record.settings
        settings = experiment_of(
            with_models(earlier, names) if names else earlier, {"crawl": crawl or {}}
        )
        return RunModels(run, StoredSnapshot.load(run.lake, run.require("split")[-1]), settings)

    def with_models(self, name: str) -> "RunModels":
        """The same, for one other model."""
        return replace(self, settings=experiment_of(with_models(self.settings.changes(), [name])))

    @cached_property
    def models(self) -> ModelSet:
        """The models to recommend with."""
        return self.settings.model_set(self.snapshot.facts.ordered)

    def query(self, editor: str, live: bool = False) -> tuple[EditorQuery, str]:
        """The editor's query, and the pattern for links.

        Their edits are read from the wiki if `live`, or if the log lacks them.
        """
        settings, log = self.settings, self.snapshot.facts.log
        visits = self.snapshot.open(settings.on).snapshot.visits
        if not (settings.crawl.wiki and (live or find_editor(visits.catalogue, editor) < 0)):
            return EditorQuery.stored(visits, editor), article_url(log, settings.article_url)
        from wikirecs.prediction.live import latest_content
        from wikirecs.sources.api.contributions import latest_edits

        edits, url = latest_edits(settings.crawl, editor)
        # Page ids mean nothing on another wiki, so titles serve unless it is known to be the log's.
        same_wiki = urlsplit(url).netloc == urlsplit(log.article_url).netloc
        query = EditorQuery.live(visits, editor, edits, to_time(datetime.now(UTC)), same_wiki)
        if settings.catalogue.use and (content := latest_content(settings.crawl, edits)):
            query = query.with_texts(content)
        return query, article_url(SourceSummary(article_url=url), "")

    def lists(self, query: EditorQuery, k: int, url: str) -> dict[str, list[Recommendation]]:
        """Each contender's list. A model that the lake lacks is fitted first."""
        on, source = (
            self.settings.on,
            SourceSummary(wiki=self.snapshot.facts.log.wiki, article_url=url),
        )
        saved = {
            name: fit(self.run.lake, self.snapshot, on, model).folder_for(model)
            for name, model in self.models.models.items()
            if model.can_save()
        }
        return recommend(query, self.models, self.snapshot.open(on), k, source, saved)
