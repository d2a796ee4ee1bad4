"""Every setting of a run, composed from the library's own settings classes."""

from typing import Any

from pydantic import Field

from wikirecs.evaluation.monitoring import NightlySettings
from wikirecs.evaluation.settings import EvaluationSettings
from wikirecs.evaluation.tuning import TuneSettings
from wikirecs.prediction.settings import PublishSettings
from wikirecs.settings import Settings, table
from wikirecs.sources.api.settings import CrawlSettings
from wikirecs.sources.settings import SourceSettings
from wikirecs.sources.simulator import SimulatorSettings


class ClusterSettings(Settings):
    """Settings for distributing folds, models, query shards and trials over Dask workers."""

    address: str = Field(
        "", description="A Dask scheduler, such as tcp://127.0.0.1:8786. Empty means no cluster."
    )
    shards: int = Field(2, ge=1, description="Number of tasks to split a model's queries into.")


class SourceChoice(Settings):
    """The settings that say where the edits come from."""

    source: SourceSettings = table(SourceSettings, "source")
    crawl: CrawlSettings = table(CrawlSettings, "crawl")
    simulate: bool = Field(False, description="Use a simulated wiki if no other source is named.")
    simulator: SimulatorSettings = table(SimulatorSettings, "simulator")
    snapshot: str = Field("", description="Start from this frozen snapshot's name or version.")
    inputs: list[str] = Field(
        [], description="Start from these stored versions of edits, or of visits."
    )


class Experiment(EvaluationSettings, SourceChoice):
    """All the settings of a run: where the edits come from, and what is done with them."""

    name: str = Field(
        "", pattern=r"^(\w[\w.-]{0,99})?$",
        description="Give the snapshot this name, which also keeps it from being removed.",
    )  # fmt: skip
    lists: list[str] = Field([], description="Files of external recommendation lists to score too.")
    audit: bool = Field(False, description="Test for leakage by refitting on altered future data.")
    tune: TuneSettings = table(TuneSettings, "tune")
    nightly: NightlySettings = table(NightlySettings, "nightly")
    publish: PublishSettings = table(PublishSettings, "publish")
    cluster: ClusterSettings = table(ClusterSettings, "cluster")

    @property
    def is_simulated(self) -> bool:
        """Whether the edits come from the simulator, since no other source is named."""
        return self.simulate and not (self.is_live or self.snapshot or self.inputs)

    @property
    def is_live(self) -> bool:
        """Whether the source is a wiki or files, which can have new edits tomorrow."""
        return bool(self.crawl.wiki or self.source.given)

    @property
    def series(self) -> dict[str, Any]:
        """The settings that nightly runs must share for their scores to be comparable."""
        settings = self.anonymous_changes()
        series = {
            name: settings.get(name) for name in ("source", "crawl", "clean", "split", "score")
        }
        return series | ({"catalogue": settings["catalogue"]} if "catalogue" in settings else {})

    def changes(self, *leave_out: str) -> dict[str, Any]:
        """The settings that differ from the defaults."""
        return self.model_dump(mode="json", exclude_defaults=True, exclude=set(leave_out))

    def anonymous_changes(self, *leave_out: str) -> dict[str, Any]:
        """As `changes`, without the operator's contact."""
        settings = self.changes(*leave_out)
        settings.get("crawl", {}).pop("contact", None)
        return settings
