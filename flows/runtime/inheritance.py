"""Resolving a command's settings, and what it inherits from an earlier run."""

import json
import logging
from dataclasses import dataclass, field
from pathlib import Path

from data_lake import runs
from data_lake.lake import Lake
from flows.runtime.commands import COMMANDS
from pipeline_config.experiment import Experiment, SourceChoice
from pipeline_config.loading import (
    NO_SOURCE,
    Values,
    experiment_of,
    flattened,
    merged,
    names_source,
    with_models,
)
from wikirecs.errors import InputError

log = logging.getLogger("wikirecs.run")


class NoSource(InputError):
    """Nothing says where the edits come from."""


@dataclass(frozen=True)
class ResolvedSettings:
    """Complete settings, and where they came from."""

    settings: Experiment
    # The run that they carry on from, and the settings that came from it, by dotted name.
    base: runs.Record | None = field(default=None, repr=False)
    inherited: Values = field(default_factory=dict)
    # Whether they only repeat `base`, to rebuild its outputs or to show a night's report.
    is_replay: bool = False

    def log_inherited(self) -> None:
        """Say which settings differ from the defaults without having been given."""
        if self.base and self.inherited:
            pairs = (f"{n}={json.dumps(v, ensure_ascii=False)}" for n, v in self.inherited.items())
            log.info("Settings from run %s: %s", self.base.id, ", ".join(pairs))


def resolve_settings(
    command: str, lake: Path, typed: Values, config: Values | None = None, run: str = ""
) -> ResolvedSettings:
    """Later layers win: the earlier run, then the config file, then what was typed.

    Settings that name a source inherit nothing. The earlier run is `run`, or else the latest.
    """
    given = merged(config or {}, NO_SOURCE if names_source(typed) else {}, typed)
    if names_source(given):
        return ResolvedSettings(experiment_of(given))
    has_latest = (lake / "latest").exists() and runs.latest(Lake.open(lake))
    if config is not None or not has_latest:
        experiment_of(given)  # A misspelt setting is the likelier cause, so it comes first.
    if not (run or has_latest):
        raise NoSource(
            "No source is named, and the lake has no earlier run to take one from. Give --edits "
            "FILE, or --wiki HOST with --contact EMAIL, or try `wikirecs demo`."
        )
    base = runs.find(Lake.open(lake, create=False), run)
    is_replay = command == "report" and base.kind == "nightly" and run not in ("", "latest")
    if config is None:
        dropped = _not_inherited(command, typed, base.kind == "nightly" and not is_replay)
        kept = {name: value for name, value in base.settings.items() if name not in dropped}
    else:
        kept = {n: value for n, value in base.settings.items() if n in SourceChoice.model_fields}
    if isinstance(typed.get("models"), list):
        kept = with_models(kept, typed["models"])
    settings, own = experiment_of(kept, given), flattened(given)
    inherited = {n: v for n, v in flattened(settings.changes()).items() if n not in own}
    return ResolvedSettings(settings, base, inherited, is_replay)


def _not_inherited(command: str, typed: Values, after_night: bool) -> set[str]:
    names = {"name", *COMMANDS[command].not_inherited}
    if "lists" in typed:
        names.discard("test")  # They were made for that run's queries.
    if after_night:
        names.add("test")  # A night scores test by design, and nobody chose it for this run.
    if {"catalogue", "clean", "split", "test"} & typed.keys():
        names.add("lists")  # They answer other queries.
    return names
