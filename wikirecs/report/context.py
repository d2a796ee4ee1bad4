"""The report's inputs, other than the results."""

from dataclasses import dataclass, field
from typing import Any

from wikirecs.data.summary import LogSummary
from wikirecs.scoring.results import Row
from wikirecs.scoring.settings import ScoreSettings


@dataclass(frozen=True)
class ReportContext:
    """The run's settings and provenance, which the report shows beside the results."""

    # The run's settings that differ from the defaults.
    settings: dict[str, Any]
    score: ScoreSettings
    log: LogSummary
    # Where titles link to, with `$1` for the title; or empty.
    article_url: str
    # Versions in the lake, if there is one.
    snapshots: list[str] = field(default_factory=list)
    scores_version: str = ""
    # For lists made elsewhere: their faults, and whether only the exported queries were scored.
    faults: dict[str, dict[str, int]] = field(default_factory=dict)
    exported_only: bool = False
    # The audit's findings, if it ran.
    findings: list[Row] = field(default_factory=list)
    # night, model, subset, value
    nights: list[Row] = field(default_factory=list)
    # Why the night failed, if it did.
    alarm: str = ""
    # How many model versions have been scored on this test period. None without a lake.
    looks_at_test: int | None = None
