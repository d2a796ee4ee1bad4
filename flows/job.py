"""From what a person typed to the job that it asks for."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from data_lake import runs
from data_lake.lake import Lake
from flows.options import STAGE_SUMMARIES, Options
from pipeline_config.experiment import Experiment, Origin
from pipeline_config.loading import (
    NO_SOURCE,
    comma_list,
    experiment_of,
    merged,
    read_assignments,
    read_config,
    with_models,
)
from wikirecs.errors import InputError

STAGES = tuple(STAGE_SUMMARIES)
_SOURCE = tuple(Origin.model_fields)


class NoSource(InputError):
    """Nothing says where the edits come from."""


@dataclass(frozen=True)
class Job:
    # `run`, `demo`, `nightly`, `audit`, `tune`, or one of the stages.
    kind: str
    lake: Path
    experiment: Experiment
    refresh: bool = False
    force: bool = False
    # The run that this one carries on from, whose stored inputs it keeps to.
    base: runs.Record | None = field(default=None, repr=False)
    # Whether it only rebuilds outputs of `base`, and so is never the latest run.
    repairs: bool = False

    def reaches(self, stage: str) -> bool:
        if self.kind == "score" and self.experiment.lists:
            return True  # Lists from elsewhere have no run of their own to write their report.
        return self.kind not in STAGES or STAGES.index(stage) <= STAGES.index(self.kind)

    def forces(self, stage: str) -> bool:
        return self.force and self.kind == stage

    def kept(self, *stages: str, also: tuple[str, ...] = ()) -> list[str]:
        """The base run's outputs of `stages`, if the source and the settings `also` are as then."""
        if not self.base or self.refresh:
            return []
        then, now = self.base.settings, self.experiment.changes()
        # These two settings of cleaning also decide whose edits a crawl reads.
        same_crawl = not self.experiment.crawl.wiki or all(
            then.get("clean", {}).get(name) == now.get("clean", {}).get(name)
            for name in ("max_visits", "keep_editors")
        )
        same = all(then.get(name) == now.get(name) for name in (*_SOURCE, *also))
        return self.base.outputs(*stages) if same and same_crawl else []


def job_of(kind: str, options: Options, force: bool = False, **fixed: Any) -> Job:
    """Later layers win: the run carried on from, the file or preset, `fixed`, and the options.

    A file or a source starts afresh. With neither, the latest run's settings are the base.
    """
    lake, typed = options.lake_path, merged(_flags(options), read_assignments(options.set or []))
    if sum(map(bool, (options.snapshot, options.input, options.edits or options.wiki))) > 1:
        raise InputError("Start from one place: a source, --snapshot or --input.")
    config = merged(read_config(options.config) if options.config else {}, fixed)
    if _names_source(typed):
        config = merged(config, NO_SOURCE)
    if _names_source(merged(config, typed)):
        return Job(kind, lake, experiment_of(config, typed), options.refresh, force)

    has_latest = (lake / "latest").exists() and runs.latest(Lake.open(lake))
    if options.config or not has_latest:
        experiment_of(config, typed)  # A misspelt setting is the likelier cause, so it comes first.
    if not (options.run or has_latest):
        raise NoSource(
            "No source is named, and the lake has no earlier run to take one from. Give --edits "
            "FILE, or --wiki HOST with --contact EMAIL, or try `wikirecs demo`."
        )
    base = runs.find(Lake.open(lake, create=False), options.run)
    inherited = base.settings | {"name": ""}
    if kind not in STAGES:
        inherited |= {"lists": [], "audit": False}
    # A new run looks at test only when told to, unless it brings lists that were made for it.
    if kind not in (*STAGES, "audit") and "lists" not in typed:
        inherited["test"] = False
    if {"clean", "split", "test"} & typed.keys():
        inherited["lists"] = []  # They answer other queries.
    if options.config:
        inherited = {name: inherited[name] for name in _SOURCE if name in inherited}
    if isinstance(typed.get("models"), list):
        inherited = with_models(inherited, typed["models"])
    experiment = experiment_of(inherited, config, typed)
    # A whole run looks at its source again. All else works on what the base run stored.
    keeps = kind not in ("run", "nightly", "crawl")
    return Job(kind, lake, experiment, options.refresh, force, base if keeps else None)


def _flags(options: Options) -> dict[str, Any]:
    given = {
        "crawl": _set(wiki=options.wiki, contact=options.contact),
        "source": _set(edits=options.edits),
        "models": comma_list(options.models),
    }
    more = _set(
        snapshot=options.snapshot, inputs=options.input, lists=options.lists, name=options.name
    )
    return _set(**given) | more | ({} if options.test is None else {"test": options.test})


def _set(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value}


def _names_source(values: dict[str, Any], marks: dict[str, Any] = NO_SOURCE) -> bool:
    return any(
        _names_source(values[name], mark)
        if isinstance(mark, dict) and isinstance(values[name], dict)
        else values[name]
        for name, mark in marks.items()
        if name in values
    )
