"""The commands that start a job, and what they print."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from data_lake.lake import Lake
from data_lake.runs import Record
from flows import outcome
from flows.commands.destination import check_destination
from flows.job import job_of
from flows.launch import launch
from flows.nightly import as_nightly
from flows.options import Options
from flows.terminal import columns, say, say_json
from wikirecs.errors import InputError
from wikirecs.report import text
from wikirecs.scoring import wording
from wikirecs.scoring.results import Results


def start(
    kind: str,
    config: str,
    options: Options,
    force: bool = False,
    to: Path | None = None,
    **fixed: Any,
) -> int:
    """The exit status: 1 if the audit or the nightly watch failed."""
    job = job_of(kind, replace(options, config=config), force, **fixed)
    if kind == "tune" and options.test:
        raise InputError("Tuning uses dev alone, so that test stays unseen. Leave out --test.")
    if to:
        check_destination(to, job.lake, job.experiment.changes())
    record = launch(as_nightly(job) if kind == "nightly" else job)
    lake = Lake.open(job.lake)
    if to:
        to.write_text(record.notes["toml"], encoding="utf-8")
    if options.json:
        say_json(outcome.summary(lake, record))
    else:
        say("\n\n".join(filter(None, _sections(lake, record))))
    return int(bool(record.error))


def _sections(lake: Lake, record: Record) -> list[str]:
    log, scores = outcome.log_facts(lake, record), outcome.output_of(lake, record, "score")
    findings, report = outcome.findings_of(lake, record), outcome.output_of(lake, record, "report")
    sections = [text.funnel(log) if log else ""]
    if scores:
        only = scores.manifest.settings["exported_only"]
        sections.append(text.scores(Results.load(scores.path), scores.facts["faults"], only))
    elif "toml" in record.notes:
        sections += [
            *(_tuned(*item) for item in record.notes["tuned"].items()),
            record.notes["toml"].strip(),
        ]
    else:
        sections.append(_steps(record))
    computed = sum(not step["cached"] for step in record.stages)
    ending = [
        f"Run {record.id}: {computed} of {len(record.stages)} steps computed, the rest cached."
    ]
    if report:
        ending += [
            f"Report: {report.path / 'report.html'}",
            f"To check in: {report.path / 'results.txt'}",
        ]
    audit = text.findings(findings) if findings else ""
    return [*sections, audit, "\n".join(ending), record.error]


def _steps(record: Record) -> str:
    def state(step: dict[str, Any]) -> str:
        if "matched" in step:
            return "recomputed: " + (
                "matches what is stored" if step["matched"] else "DIFFERS from what is stored"
            )
        return "cached" if step["cached"] else "computed"

    return columns([[s["stage"], s["model"] or "", s["version"], state(s)] for s in record.stages])


def _tuned(model: str, found: dict[str, Any]) -> str:
    winner = ", ".join(f"{name} = {value}" for name, value in found["best"]["settings"].items())
    before, after = (wording.number(t["value"]) for t in (found["trials"][0], found["best"]))
    return (
        f"{model}: {wording.label(found['metric'])} on dev ({found['subset']}) went from {before} "
        f"to {after} in {len(found['trials'])} trials, with {winner or 'the present settings'}. "
        "The best of many is flattered, so confirm it once on test."
    )
