"""What every source hands to cleaning."""

from collections.abc import Sequence
from dataclasses import dataclass

from data_lake import runs
from data_lake.lake import Built, Lake
from data_lake.outputs import Output
from tasks.reuse import reuse
from wikirecs import edits
from wikirecs.edits import EditLog

ROSTER, FORMER_TITLES = "roster.parquet", "former-titles.parquet"
SOURCE_STAGES = ("simulate", "import", "crawl")


@dataclass(frozen=True)
class Source:
    """Outputs that hold `edits.parquet`, oldest first, and the crawl that selects from them.

    An output's facts may say that it is not from a `wiki`, or that it is `simulated`. A crawl holds
    the roster, and its facts give `start`, `end`, `dev_start` and `test_start` (see `clock`) and
    `article_url`, in which `$1` stands for a title.
    """

    parts: tuple[Output, ...]
    crawl: Output | None = None
    # The steps to show in the run's record.
    steps: tuple[Built, ...] = ()

    @staticmethod
    def stored(lake: Lake, keys: Sequence[str]) -> "Source":
        """From the keys of imports, or of a crawl and any imports that it builds on."""
        steps = tuple(reuse(lake, keys))
        crawls = [step.output for step in steps if step.output.manifest.stage == "crawl"]
        if crawls:
            return Source(tuple(runs.inputs_of(lake, crawls[0]).values()), crawls[0], steps)
        return Source(tuple(step.output for step in steps), steps=steps)

    @property
    def log(self) -> EditLog:
        files = tuple(part.path / edits.FILE for part in self.parts)
        if self.crawl is None:
            return EditLog(files, all(part.facts.get("wiki", True) for part in self.parts))
        facts, folder = self.crawl.facts, self.crawl.path
        titles = folder / FORMER_TITLES if FORMER_TITLES in self.crawl.manifest.files else None
        return EditLog(files, True, facts["start"], facts["end"], folder / ROSTER, titles)
