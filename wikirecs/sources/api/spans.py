"""Spans of time: which of them a crawl needs, and which it lacks."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from wikirecs.runtime.clock import DAY, HOUR, SECOND, to_iso, to_time
from wikirecs.sources.api.settings import CrawlSettings

# Edits can show up late and gain tags, so reading goes this far back into what is already held.
OVERLAP = 6 * HOUR
# Wikimedia keeps 30 days of changes, so these many before the last midnight are always there.
CHANGES_KEPT = 29 * DAY


class Span(NamedTuple):
    """A half-open time interval in microseconds: from `start` up to, but not including, `end`."""

    start: int
    end: int

    def parameters(self, prefix: str) -> dict[str, Any]:
        """The span as API parameters: newest first, and inclusive at both ends."""
        return {f"{prefix}start": to_iso(self.end - SECOND), f"{prefix}end": to_iso(self.start)}


@dataclass(frozen=True)
class Bounds:
    """A crawl's time bounds: the history and sample spans, and the starts of dev and test."""

    history: Span
    sample: Span
    dev_start: int
    test_start: int

    @staticmethod
    def ending(end: int, settings: CrawlSettings) -> "Bounds":
        """The bounds of a crawl that ends at `end`."""
        period = settings.period_days * DAY
        sample_end = end if settings.sample_from == "latest" else end - 2 * period
        history, sample = Span(end - settings.days * DAY, end), Span(end - CHANGES_KEPT, sample_end)
        return Bounds(history, sample, end - 2 * period, end - period)


def time_of(row: dict[str, str]) -> int:
    """An API row's timestamp, in microseconds."""
    return to_time(datetime.fromisoformat(row["timestamp"]))


def merged(spans: Iterable[Span], slack: int = 0) -> list[Span]:
    """Join the spans that are at most `slack` apart.

    >>> merged([Span(4, 6), Span(0, 2), Span(2, 3), Span(4, 5)])
    [Span(start=0, end=3), Span(start=4, end=6)]
    """
    joined: list[Span] = []
    for span in sorted(spans):
        if joined and span.start <= joined[-1].end + slack:
            joined[-1] = Span(joined[-1].start, max(joined[-1].end, span.end))
        else:
            joined.append(span)
    return joined


def gaps(wanted: Span, held: Iterable[Span]) -> list[Span]:
    """The parts of `wanted` that `held` does not cover, newest first.

    >>> gaps(Span(0, 9), [Span(2, 4), Span(8, 12)])
    [Span(start=4, end=8), Span(start=0, end=2)]
    """
    found, end = [], wanted.end
    for span in reversed(merged(held)):
        found.append(Span(max(span.end, wanted.start), end))
        end = min(end, span.start)
    return [gap for gap in [*found, Span(wanted.start, end)] if gap.start < gap.end]
