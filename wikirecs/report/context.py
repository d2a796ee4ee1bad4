"""The report's inputs, other than the results."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.metadata import PackageNotFoundError, version
from platform import python_version
from typing import Any
from urllib.parse import urlsplit

from wikirecs.data.summary import LogSummary
from wikirecs.scoring.results import Row
from wikirecs.scoring.settings import ScoreSettings

_LIBRARIES = (
    "wikirecs", "numpy", "scipy", "pandas", "pyarrow", "numba", "implicit", "rectools", "lenskit",
    "torch",
)  # fmt: skip


def library_versions() -> dict[str, str]:
    """The versions of Python, of WikiRecs, and of the installed libraries that affect scores."""
    versions = {"python": python_version()}
    for name in _LIBRARIES:
        with suppress(PackageNotFoundError):
            versions[name] = version(name)
    return versions


@dataclass(frozen=True)
class ReportContext:
    """The run's settings and provenance, which the report shows beside the results."""

    # The run's settings that differ from the defaults.
    settings: dict[str, Any]
    score: ScoreSettings
    log: LogSummary
    # Where titles link to, with `$1` for the title; or empty.
    article_url: str
    # What each contender is, and all the settings, with the defaults.
    models: dict[str, str]
    all_settings: dict[str, Any]
    versions: dict[str, str] = field(default_factory=library_versions)
    # The commit of WikiRecs that scored, if it ran from a checkout.
    commit: str = ""
    # The name and the checksum of each input file.
    inputs: list[tuple[str, str]] = field(default_factory=list)
    # Command lines, by what they do.
    commands: dict[str, str] = field(default_factory=dict)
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

    @property
    def name(self) -> str:
        """What the data set is called: its wiki, or its first file."""
        # Each origin is a name or a hash.
        names = [name for name in self.log.origins if not re.fullmatch("[0-9a-f]{16,}", name)]
        if wiki := next((urlsplit(name).netloc for name in names if "://" in name), ""):
            return wiki
        if not names:
            return "A simulated wiki" if self.log.simulated else "A table in memory"
        return names[0] + " and more files" * (len(names) > 1)
