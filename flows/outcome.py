"""What a finished run found, read back from the lake."""

from typing import Any

from data_lake import runs
from data_lake.errors import LakeError
from data_lake.lake import Lake
from data_lake.outputs import Output
from wikirecs.scoring.results import Results, Row


def output_of(lake: Lake, record: runs.Record, stage: str) -> Output | None:
    keys = record.outputs(stage)
    return runs.require(lake, keys[0]) if keys else None


def keys_of(record: runs.Record, *stages: str) -> list[str]:
    """The run's outputs of `stages`, of which it must have one."""
    if keys := record.outputs(*stages):
        return keys
    raise LakeError(
        f"Run {record.id} ({record.kind}) has no {stages[-1]} stage. Run `wikirecs {stages[-1]}`, "
        "or choose another run with --run."
    )


def scores_of(lake: Lake, record: runs.Record) -> Output:
    return runs.require(lake, keys_of(record, "score")[0])


def log_facts(lake: Lake, record: runs.Record) -> dict[str, Any] | None:
    """The funnel, the totals, and where the log came from."""
    if scores := output_of(lake, record, "score"):
        return dict(scores.facts["log"])
    if snapshot := output_of(lake, record, "split"):
        return dict(snapshot.facts["log"])
    visits = output_of(lake, record, "clean")
    return visits.facts if visits else None


def findings_of(lake: Lake, record: runs.Record) -> list[Row]:
    return [
        row for key in record.outputs("audit") for row in runs.require(lake, key).facts["findings"]
    ]


def summary(lake: Lake, record: runs.Record) -> dict[str, Any]:
    """The object that `--json` prints."""
    report, scores = output_of(lake, record, "report"), output_of(lake, record, "score")
    results = Results.load(scores.path) if scores else Results()
    facts = log_facts(lake, record) or {}
    return {
        "run": record.id,
        "report": str(report.path / "report.html") if report else None,
        "stages": record.stages,
        "scores": results.scores,
        "comparisons": results.comparisons,
        "curves": results.curves,
        "folds": results.folds,
        "figures": {row["name"]: row["value"] for row in results.figures},
        "funnel": facts.get("funnel"),
        "skipped": facts.get("skipped"),
        "simulated": facts.get("simulated"),
        "list_faults": scores.facts["faults"] if scores else {},
        "audit": findings_of(lake, record),
        "failure": record.error or None,
        "settings": record.settings,
    } | {name: record.notes[name] for name in ("tuned", "toml") if name in record.notes}
