"""The history of nightly runs: what their records hold, and removing their old outputs."""

import logging
from collections.abc import Iterable
from typing import Any, Self

from data_lake import removal, runs
from data_lake.lake import Lake
from flows.runtime.run import Run
from pipeline_config.experiment import Experiment
from tasks.support.code_versions import is_current
from wikirecs.data.summary import Summary
from wikirecs.evaluation.monitoring import NightStats
from wikirecs.scoring.means import PRIMARY
from wikirecs.scoring.results import Results, Row

log = logging.getLogger("wikirecs.nightly")


class Night(Summary):
    """The notes in the record of a nightly run that got as far as its scores."""

    # The settings that nights must share to be compared.
    series: dict[str, Any]
    reading: NightStats
    # model, subset, value: the primary metric of each
    headline: list[Row]

    @classmethod
    def of(cls, record: runs.Record) -> Self:
        """Read from a run's record."""
        return cls(**record.notes)

    @classmethod
    def scored(cls, settings: Experiment, stats: NightStats, results: Results) -> Self:
        """Build from tonight's settings, statistics and results."""
        headline = [
            {name: row[name] for name in ("model", "subset", "value")}
            for row in results.scores
            if row["metric"] == PRIMARY[row["subset"]]
        ]
        return cls(series=settings.series, reading=stats, headline=headline)


def nights_of(lake: Lake, series: dict[str, Any]) -> list[runs.Record]:
    """The recorded nightly runs that scored the same source in the same way, oldest first."""
    return [r for r in runs.history(lake) if is_night(r) and Night.of(r).series == series]


def earlier_nights(run: Run) -> list[runs.Record]:
    """The nights of a run's series."""
    return nights_of(run.lake, run.plan.settings.series)


def nightly_scores(records: Iterable[runs.Record]) -> list[Row]:
    """The headline scores of the nights among these runs. A night that ran twice counts once."""
    nights = map(Night.of, filter(is_night, records))
    by_end = {night.reading.end: night.headline for night in nights}
    return [row | {"night": end} for end, rows in sorted(by_end.items()) for row in rows]


def remove_old_nights(run: Run) -> None:
    """Remove what only the series' older nights used. Tonight's outputs are safe, being in use."""
    history = runs.history(run.lake)
    nights = earlier_nights(run)
    old = {
        record.id for record in nights[: max(len(nights) + 1 - run.plan.settings.nightly.keep, 0)]
    }
    needed = {key for record in history if record.id not in old for key in record.outputs()}
    expired = {key for record in history if record.id in old for key in record.outputs()} - needed
    removable = [o for o in removal.plan(run.lake, is_current).removable if o.key in expired]
    if removed := [output for output in removable if run.lake.remove(output.key)]:
        size = sum(output.size for output in removed) / 1e6
        log.info("Removed %d outputs of older nights (%.1f MB).", len(removed), size)


def is_night(record: runs.Record) -> bool:
    """Whether a run is a night that got as far as its scores."""
    return "series" in record.notes
