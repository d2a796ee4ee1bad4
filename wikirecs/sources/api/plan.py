"""Turning gaps into jobs that can share requests, and estimating their cost."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from wikirecs.cleaning.tools import is_tool_edit
from wikirecs.runtime.clock import DAY
from wikirecs.sources.api.site import Site
from wikirecs.sources.api.spans import OVERLAP, Span

# Rough, for estimates only.
_EDITS_PER_VISIT = 2


@dataclass(frozen=True)
class Job:
    """A span of one editor's edits to fetch."""

    editor_id: str
    # What the lake lacks, and the span around it to ask for.
    gap: Span
    asked: Span = field(compare=False)


@dataclass
class VisitCounter:
    """Counts visits as cleaning does. Part of a history never has more than the whole."""

    visits: int = 0
    page: str | None = None

    def add(self, rows: Iterable[Mapping[str, Any]]) -> int:
        """Count these edits' visits, and return the running total."""
        for row in rows:
            if row["page_id"] != self.page and not is_tool_edit(row["tags"], row["summary"]):
                self.visits, self.page = self.visits + 1, row["page_id"]
        return self.visits


@dataclass
class Estimate:
    """When a crawl was last said to end, in seconds, and after how many requests that was."""

    end: float
    requests: int

    def revise(self, now: float, left: float, requests: int) -> bool:
        """Take a new estimate if it rests on ten more requests, and is far from the old one.

        >>> estimate = Estimate(3_600, 0)
        >>> [estimate.revise(60, left, 10) for left in (4_000, 50_000, 90_000)]
        [False, True, False]
        """
        old = max(self.end - now, 0)
        far = abs(left - old) > max(60, min(left, old) / 2)
        if revised := far and requests >= self.requests + 10:
            self.end, self.requests = now + left, requests
        return revised


def plan_jobs(lacking: Mapping[str, list[Span]], history: Span) -> list[Job]:
    """Jobs in reading order. Gaps of similar length that end together share one request span."""
    groups = defaultdict(list)
    for editor_id, gaps in lacking.items():
        for gap in gaps:
            length = int(math.log(max(1, (gap.end - gap.start) / DAY), 4))
            groups[-gap.end, length].append((editor_id, gap))
    jobs = []
    for _, group in sorted(groups.items()):
        start = max(history.start, min(gap.start for _, gap in group) - OVERLAP)
        jobs += [Job(editor_id, gap, Span(start, gap.end)) for editor_id, gap in group]
    return jobs


def likely_requests(job: Job, rates: Mapping[str, float], max_visits: int, wiki: Site) -> float:
    """Estimate a job's share of requests, assuming the edit rate seen in the sample."""
    edits = rates.get(job.editor_id, 0) * (job.asked.end - job.asked.start)
    rows = min(edits, _EDITS_PER_VISIT * max_visits)
    return 1 / wiki.editors_per_request + rows / wiki.rows_per_reply


def roughly(seconds: float) -> str:
    """An approximate duration, in words.

    >>> roughly(70), roughly(400), roughly(13_000)
    ('about a minute', 'about 7 minutes', 'about 3.6 hours')
    """
    if seconds < 45:
        return "a few seconds" if seconds < 10 else "half a minute"
    if seconds < 90:
        return "about a minute"
    minutes = seconds / 60
    return f"about {minutes:.0f} minutes" if minutes < 90 else f"about {minutes / 60:.1f} hours"
