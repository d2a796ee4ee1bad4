"""What the commands that start a run share: planning it, and printing its result."""

from typing import Any

from data_lake.runs import Record
from flows.cli.options import LakeOptions, StartOptions
from flows.cli.terminal import columns, say, say_json
from flows.runtime.inheritance import ResolvedSettings, resolve_settings
from flows.runtime.launch import launch
from flows.runtime.plan import Plan, make_plan
from flows.runtime.result import RunResult
from flows.runtime.run import Graph
from pipeline_config.loading import read_config, typed_settings
from wikirecs.report import text


def settings_of(command: str, config: str, options: StartOptions) -> ResolvedSettings:
    """The settings that a command line asks for."""
    typed = typed_settings(
        options.set or (),
        edits=options.edits or (),
        pages=options.pages or (),
        wiki=options.wiki,
        contact=options.contact,
        models=options.models,
        snapshot=options.snapshot,
        inputs=options.input,
        lists=options.lists,
        name=options.name,
        test=options.test,
    )
    file = read_config(config) if config else None
    return resolve_settings(command, options.lake_path, typed, file, options.run)


def plan_of(command: str, config: str, options: StartOptions, force: bool = False) -> Plan:
    """The plan that a command line asks for."""
    resolved = settings_of(command, config, options)
    return make_plan(command, resolved, options.lake, refresh=options.refresh, force=force)


def start(plan: Plan, graph: Graph, options: LakeOptions) -> int:
    """Run a plan, and `show` its result."""
    return show(launch(plan, graph), options)


def show(result: RunResult, options: LakeOptions) -> int:
    """Print a run's result. Returns the exit status: 1 if its audit or its alarms failed it."""
    if options.json:
        say_json(result.as_json())
    else:
        say("\n\n".join(filter(None, _sections(result))))
    return int(bool(result.record.error))


def _sections(result: RunResult) -> list[str]:
    record, findings, report = result.record, result.findings, result.report
    sections = [text.funnel(result.log) if result.log else ""]
    sections.append(text.catalogue(result.catalogue) if result.catalogue else "")
    if scores := result.scored:
        only = scores.request.exported_only
        sections.append(text.scores(scores.results, scores.facts.faults, only))
    elif "toml" in record.notes:
        sections += [
            *(text.tuned(*item) for item in record.notes["tuned"].items()),
            record.notes["toml"].strip(),
        ]
    else:
        sections.append(_steps(record))
    computed = sum(not step["cached"] for step in record.stages)
    ending = [
        f"Run {record.id}: {computed} of {len(record.stages)} steps computed"
        + (", the rest cached." if computed < len(record.stages) else ".")
    ]
    if report:
        ending += [f"Report: {report}", f"As text: {report.with_name('results.txt')}"]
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
