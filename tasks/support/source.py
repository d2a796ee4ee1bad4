"""The output of the crawl, import and simulate tasks: the edits that cleaning reads."""

from collections.abc import Sequence
from dataclasses import dataclass

from data_lake import runs
from data_lake.lake import Built, Lake
from data_lake.outputs import Output
from wikirecs.data import edits, versions
from wikirecs.data.edits import EditLog
from wikirecs.data.summary import LogSummary, SourceSummary

ROSTER, FORMER_TITLES = "roster.parquet", "former-titles.parquet"
SOURCE_STAGES = ("simulate", "import", "crawl")


class CrawlFacts(SourceSummary):
    """A finished crawl's periods, in microseconds, and its counts of editors."""

    start: int
    dev_start: int
    test_start: int
    end: int
    editors: int
    bots: int
    capped: int
    # The id and the present name of each editor in `crawl.editors`.
    named: dict[str, tuple[str, str]]
    # The accounts that were in the bot group. None if the rights log was not read.
    former_bots: list[str] | None = None
    # How many texts fit in what was left of `crawl.minutes`. None without that limit.
    most_texts: int | None = None

    @staticmethod
    def of(crawl: Output) -> "CrawlFacts":
        """Read from a crawl's manifest."""
        return CrawlFacts(**crawl.facts)


@dataclass(frozen=True)
class Source:
    """Outputs that hold `edits.parquet`, oldest first, and any crawl that selects from them."""

    parts: tuple[Output, ...]
    crawl: Output | None = None
    # What to add to the run's record.
    steps: tuple[Built, ...] = ()

    @staticmethod
    def load(lake: Lake, keys: Sequence[str]) -> "Source":
        """From the keys of imports, or of a crawl and any imports that it builds on."""
        steps = tuple(Built(runs.require(lake, key), cached=True, seconds=0) for key in keys)
        crawls = [step.output for step in steps if step.output.manifest.stage == "crawl"]
        if crawls:
            return Source(tuple(runs.inputs_of(lake, crawls[0]).values()), crawls[0], steps)
        return Source(tuple(step.output for step in steps), steps=steps)

    @property
    def log(self) -> EditLog:
        """The files of edits, and which of their rows belong."""
        files = tuple(part.path / edits.FILE for part in self.parts)
        if self.crawl is None:
            return EditLog(files, all(SourceSummary(**part.facts).wiki for part in self.parts))
        facts, folder = CrawlFacts.of(self.crawl), self.crawl.path
        titles = folder / FORMER_TITLES if FORMER_TITLES in self.crawl.manifest.files else None
        return EditLog(files, True, facts.start, facts.end, folder / ROSTER, titles)

    @property
    def with_versions(self) -> list[Output]:
        """The parts that also hold their pages' content."""
        return [part for part in self.parts if versions.FILE in part.manifest.files]

    def describe(self, cleaned: LogSummary) -> LogSummary:
        """`cleaned`, with what later stages need to know of this source."""
        crawls = [CrawlFacts.of(self.crawl)] if self.crawl else []
        origins = [self.crawl] if self.crawl else self.parts
        return cleaned.with_sources(
            [*(SourceSummary(**part.facts) for part in self.parts), *crawls],
            bounds=next(((crawl.dev_start, crawl.test_start, crawl.end) for crawl in crawls), None),
            origins=[name for o in origins for name in (o.manifest.label, o.content) if name],
        )
