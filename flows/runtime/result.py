"""What a finished run found, read back from the lake."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import pyarrow as pa

from data_lake import runs
from data_lake.errors import LakeError
from data_lake.lake import Lake
from data_lake.outputs import Output
from tasks.audit import Audit
from tasks.catalogue import StoredCatalogue
from tasks.clean import CleanedLog
from tasks.score import Scores
from tasks.split import StoredSnapshot
from wikirecs.data.summary import CatalogueSummary, LogSummary
from wikirecs.scoring.results import Results, Row

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class RunResult:
    """A finished run. This is what a flow returns."""

    lake: Lake
    record: runs.Record

    @classmethod
    def find(cls, lake: Path, run: str = "") -> Self:
        """The run whose id starts or ends with `run`; by default the latest."""
        opened = Lake.open(lake, create=False)
        return cls(opened, runs.find(opened, run))

    @property
    def scores(self) -> "pd.DataFrame":
        """A row for each model, subset and metric, with its value and interval."""
        return pa.Table.from_pylist(self.require_scores().results.all_scores).to_pandas()

    @cached_property
    def report(self) -> Path | None:
        """The HTML report, if the run wrote one."""
        keys = self.record.outputs("report")
        return runs.require(self.lake, keys[0]).path / "report.html" if keys else None

    @cached_property
    def scored(self) -> Scores | None:
        """The output of the score stage, if the run got that far."""
        keys = self.record.outputs("score")
        return Scores.load(self.lake, keys[0]) if keys else None

    @cached_property
    def log(self) -> LogSummary | None:
        """The funnel and the totals of cleaning, if the run got that far."""
        if self.scored:
            return self.scored.facts.log
        if keys := self.record.outputs("split"):
            return StoredSnapshot.load(self.lake, keys[0]).facts.log
        keys = self.record.outputs("clean")
        return CleanedLog.load(self.lake, keys[0]).facts if keys else None

    @cached_property
    def catalogue(self) -> CatalogueSummary | None:
        """What the catalogue holds, if the run has one that is still in the lake."""
        found = (Output.read(self.lake.root / key) for key in self.record.outputs("catalogue"))
        return next((StoredCatalogue.of(output).facts for output in found if output), None)

    @property
    def findings(self) -> list[Row]:
        """The audit's findings."""
        audits = (Audit.load(self.lake, key) for key in self.record.outputs("audit"))
        return [row for audit in audits for row in audit.facts.findings]

    def require(self, *stages: str) -> list[str]:
        """The keys of the run's outputs of `stages`, of which it must have one."""
        if keys := self.record.outputs(*stages):
            return keys
        raise LakeError(
            f"Run {self.record.id} ({self.record.kind}) has no {stages[-1]} stage. Run "
            f"`wikirecs {stages[-1]}`, or choose another run with --run."
        )

    def require_scores(self) -> Scores:
        """As `scored`, with an error that names the remedy if there are none."""
        return self.scored or Scores.load(self.lake, self.require("score")[0])

    def as_json(self) -> dict[str, Any]:
        """The object that `--json` prints."""
        record, results = self.record, self.scored.results if self.scored else Results()
        log = self.log.model_dump(mode="json") if self.log else {}
        return {
            "run": record.id,
            "report": self.report and str(self.report),
            "stages": record.stages,
            "scores": results.all_scores,
            "comparisons": results.comparisons,
            "curves": results.curves,
            "folds": results.folds,
            "figures": {row["name"]: row["value"] for row in results.figures},
            **{name: log.get(name) for name in ("funnel", "skipped", "simulated")},
            "catalogue": self.catalogue and self.catalogue.model_dump(mode="json"),
            "list_faults": self.scored.facts.faults if self.scored else {},
            "audit": self.findings,
            "failure": record.error or None,
            "settings": record.settings,
        } | {name: record.notes[name] for name in ("tuned", "toml") if name in record.notes}
