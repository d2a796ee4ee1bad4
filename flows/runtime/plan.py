"""The plan of a run: which stages, from what, and with which settings. It is resolved once."""

from dataclasses import dataclass, replace
from pathlib import Path

from data_lake import runs
from flows.runtime.commands import COMMANDS, STAGES
from flows.runtime.inheritance import NoSource, ResolvedSettings
from flows.runtime.location import lake_path
from flows.runtime.start import Start, start_of
from pipeline_config.experiment import Experiment
from pipeline_config.loading import experiment_of, names_source


@dataclass(frozen=True, kw_only=True)
class Plan(ResolvedSettings):
    """All that a run will do."""

    # A key of `COMMANDS`.
    command: str
    lake: Path
    start: Start
    last_stage: str
    # Whether to move a crawl's end to the last midnight.
    refresh: bool = False
    # The stages of the lake to recompute, and to compare with what is stored.
    forced: frozenset[str] = frozenset()

    def reaches(self, stage: str) -> bool:
        """Whether the run goes as far as one of the stage commands."""
        return STAGES.index(stage) <= STAGES.index(self.last_stage)

    @property
    def alarm(self) -> str:
        """Why the night that it repeats failed, if it did."""
        return self.base.error if self.is_replay and self.base and self.base.notes else ""

    def becomes_latest(self, record: runs.Record, latest: runs.Record | None) -> bool:
        """Whether later commands should carry on from this run, now that it has ended."""
        if record.error or self.is_replay or latest is None:
            return not (record.error or self.is_replay)
        if self.command == "demo":
            return bool(latest.settings.get("simulate"))
        if self.command == "publish":  # It must not hide the scores that it goes by.
            return self.base is None
        works_on_older_run = self.base not in (None, latest)
        if self.command == "tune" or (
            works_on_older_run and not COMMANDS[self.command].rereads_source
        ):
            return False
        # Repeating one stage of the latest run must not hide that run's later stages.
        same = (record.settings | {"name": ""}) == (latest.settings | {"name": ""})
        nothing_new = same and {*record.outputs()} <= {*latest.outputs()}
        return not (self.command in STAGES[: STAGES.index("report")] and nothing_new)


def plan_for(
    command: str, settings: Experiment, lake: Path | str = "", *, refresh: bool = False
) -> Plan:
    """The plan for complete settings, such as a form's or a deployment's, which inherit nothing."""
    if not names_source(settings.changes()):
        raise NoSource("The settings name no source. Set source.edits, crawl.wiki or simulate.")
    return make_plan(
        command, ResolvedSettings(experiment_of(settings.changes())), lake, refresh=refresh
    )


def make_plan(
    command: str,
    resolved: ResolvedSettings,
    lake: Path | str = "",
    *,
    refresh: bool = False,
    force: bool = False,
) -> Plan:
    """The plan for settings that may carry on from an earlier run."""
    rules, settings, folder = COMMANDS[command], resolved.settings, lake_path(lake)
    stored = None if rules.rereads_source or refresh else resolved.base
    start, last_stage = start_of(folder, settings, stored), rules.last_stage
    if command == "score" and settings.lists:
        last_stage = "report"  # Lists from elsewhere have no run of their own to write a report.
    if last_stage in ("crawl", "catalogue", "clean", "split") and not start.required:
        start = replace(start, snapshots=())  # These stages are to be made by today's code.
    elif start.snapshots and last_stage in ("crawl", "catalogue", "clean"):
        last_stage = "split"  # A named start has nothing before it to make.
    elif start.visits and last_stage == "crawl":
        last_stage = "clean"
    if STAGES.index(last_stage) >= STAGES.index("fit"):  # Now, rather than after hours of crawling.
        settings.model_set(
            settings.split.protocol in ("time", "last", "window")
        ).require_libraries()
    forced = frozenset(rules.forces if force else ())
    return Plan(
        **vars(resolved),
        command=command,
        lake=folder,
        start=start,
        last_stage=last_stage,
        refresh=refresh,
        forced=forced,
    )
