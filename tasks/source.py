"""What every source hands to cleaning."""

from dataclasses import dataclass

from data_lake.lake import Built
from data_lake.outputs import Output
from wikirecs import edits
from wikirecs.edits import EditLog

ROSTER = "roster.parquet"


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

    @property
    def log(self) -> EditLog:
        files = tuple(part.path / edits.FILE for part in self.parts)
        if self.crawl is None:
            return EditLog(files, all(part.facts.get("wiki", True) for part in self.parts))
        facts = self.crawl.facts
        return EditLog(files, True, facts["start"], facts["end"], self.crawl.path / ROSTER)
