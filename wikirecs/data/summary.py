"""Small typed records of what importing and cleaning did. The lake stores them as JSON."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict

from wikirecs.runtime.clock import FOREVER

# How to treat an editor's edits with equal times that no column puts in order.
Ties = Literal["basket", "file"]


class Summary(BaseModel):
    """An immutable record. A field's default is its meaning in records stored without it."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    def as_json(self) -> dict[str, Any]:
        """The fields that were explicitly set, as JSON values."""
        return self.model_dump(mode="json", exclude_unset=True)


class SourceSummary(Summary):
    """Metadata of a source of edits."""

    # Whether the cleaning rules for wikis apply.
    wiki: bool = True
    simulated: bool = False
    # Without times, every timestamp is 0, and the file's order is taken as true.
    has_times: bool = True
    # The address of an article, with `$1` for the title. Empty if the wiki is unknown.
    article_url: str = ""
    # The number of rows that were not edits, by reason.
    skipped: dict[str, int] = {}


class ImportSummary(SourceSummary):
    """Metadata and row count of one imported file."""

    rows: int = 0


class CatalogueSummary(SourceSummary):
    """What a catalogue holds. Its `wiki` is false for a table of items."""

    # Whether a title may start with a small letter.
    case_sensitive: bool = False
    # Whether it has nearly every page, so that a title with no revision is a red link.
    complete: bool = False
    # Once it is joined to a log, the share of that log's pages that it has a version of.
    covered: float = 1
    # The time of its first fact.
    start: int = 0
    pages: int = 0
    # The titles that are linked to and have no revision.
    only_linked: int = 0
    # The links that there ever were.
    links: int = 0
    categories: int = 0


class FunnelStep(Summary):
    """How many edits one cleaning rule removed, and how many were left."""

    rule: str
    label: str
    removed: int
    left: int


class LogSummary(SourceSummary):
    """A cleaned log's totals and source: enough for a snapshot to stand alone."""

    edits: int = 0
    visits: int = 0
    editors: int = 0
    pages: int = 0
    funnel: list[FunnelStep] = []
    # The `[clean]` settings.
    clean: dict[str, Any] = {}
    # Whether bursts were collapsed, and the pause in microseconds that ends one.
    collapsed: bool = True
    burst_gap: int = FOREVER
    ties: Ties = "file"
    # Whether a column, such as the revision id, ordered edits with equal times.
    true_order: bool = False
    # The starts of dev and test and the end of the log, where a crawl has fixed them.
    bounds: tuple[int, int, int] | None = None
    # Names and hashes of its wiki or files. Logs that share one share test periods too.
    origins: list[str] = []

    def with_sources(self, sources: Sequence[SourceSummary], **more: Any) -> Self:
        """A copy with the metadata of `sources` merged in. The last article URL wins."""
        found = {
            "simulated": any(source.simulated for source in sources),
            "article_url": next((s.article_url for s in sources[::-1] if s.article_url), ""),
            "skipped": dict(sum((Counter(source.skipped) for source in sources), Counter())),
        }
        found |= {} if all(source.has_times for source in sources) else {"has_times": False}
        return self.model_copy(update=found | more)
