"""The nightly run's checks, for broken data and for a model that has got worse."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from statistics import NormalDist, median, stdev
from zoneinfo import ZoneInfo

import numpy as np
from pydantic import Field, field_validator

from wikirecs.data.summary import Summary
from wikirecs.metrics import METRICS
from wikirecs.runtime.clock import DAY, to_iso, to_time
from wikirecs.scoring.means import PRIMARY
from wikirecs.scoring.outcomes import Fold, Outcomes
from wikirecs.scoring.settings import ScoreSettings
from wikirecs.scoring.wording import number
from wikirecs.settings import Settings

REFERENCE = "recent"
# The days, and the nights, that say what is usual.
USUAL_SPAN = 14
# The chance per night that noise alone fails the run: about once in three years.
FALSE_ALARM = 0.001
# With fewer visits a day than this, a quiet day is no surprise.
FEWEST_VISITS = 20


class Lead(Summary):
    """A model's mean nDCG minus that of `recent`, with its standard error."""

    value: float
    error: float


class NightStats(Summary):
    """What one night measured, for later nights to compare with."""

    # The end of the log, and the time of its newest visit.
    end: int
    newest: int
    edits: int
    # Visits per day, newest first.
    visits: list[int]
    # On the newest day's queries.
    leads: dict[str, Lead]


class NightlySettings(Settings):
    """The nightly run."""

    cron: str = Field("0 3 * * *", description="When `serve` starts it.")
    timezone: str = Field("UTC", description="The time zone of `cron`, such as Europe/Zurich.")
    keep: int = Field(
        3, ge=2,
        description="Keep the snapshots, models, lists and reports of this many nights. Older "
        "ones go if they are unnamed and can be rebuilt exactly.",
    )  # fmt: skip
    wait_minutes: float = Field(
        120,
        ge=0,
        description="Under `serve`, wait this long for another run, then start beside it.",
    )
    watch: list[str] = Field(
        [], description="Fail when one of these models falls against `recent`. Empty means all."
    )
    min_volume: float = Field(
        0.25, ge=0, le=1,
        description="Fail when the newest day has less than this share of a usual day's visits.",
    )  # fmt: skip

    @field_validator("timezone")
    @classmethod
    def _known(cls, name: str) -> str:
        try:
            ZoneInfo(name)
        except (KeyError, ValueError, OSError):
            raise ValueError("name a time zone such as UTC or Europe/Zurich") from None
        return name


def measure_night(
    fold: Fold, settings: ScoreSettings, edits: int, marks: Sequence[int]
) -> NightStats:
    """Visits per day, newest first, and each model's lead over `recent` on the newest day.

    Consecutive test periods overlap, so only that day's queries are news. Visits up to one of
    `marks`, an earlier night's newest, don't count for the newest day, or they would hide a
    truncated file.
    """
    snapshot = fold.split.snapshot
    times = snapshot.visits.time
    end = max([int(times.max()) + 1, *snapshot.rules.periods])
    ages = (end - 1 - times[times >= end - (USUAL_SPAN + 1) * DAY]) // DAY
    visits = np.bincount(ages, minlength=1)
    if earlier := [mark for mark in marks if mark < times.max()]:
        visits[0] = min(visits[0], (times > max(earlier)).sum())
    outcomes = Outcomes.pool([Outcomes.of(fold, settings.average)])
    newest = outcomes.where(times[fold.split.queries.targets.values] >= end - DAY)
    leads = {}
    if newest.size["editors"] > 1:
        values = {
            m: METRICS[PRIMARY["all"]].measure(newest.hits(m, settings.length))
            for m in newest.models()
        }
        for model in sorted(values.keys() - {REFERENCE}):
            gains = values[model] - values[REFERENCE]
            leads[model] = Lead(value=newest.sample.mean(gains), error=newest.sample.error(gains))
    return NightStats(
        end=end, newest=int(times.max()), edits=edits, visits=visits.tolist(), leads=leads
    )


def alarms(
    tonight: NightStats, earlier: Sequence[NightStats], settings: NightlySettings, crawled: bool
) -> Iterator[str]:
    """Yield a message for each failed check. `earlier` holds past nights, oldest first."""
    today, *days = tonight.visits
    usual = median(days) if days else 0
    # A crawl has whole days, and one that is repeated on a day rightly finds nothing new.
    if not crawled and earlier and tonight.newest == (last := earlier[-1]).newest:
        # Only what the newest day has gained is new. Late rows of other days are not.
        today = max(today - last.visits[0], 0) * (tonight.edits > last.edits)
        stood_still = not today
    else:
        stood_still = False
    tomorrow = to_time(datetime.now(UTC)) + DAY
    # Cleaning's limits, or a crawl's sample, can take a few of the newest visits away.
    ends = [night.newest for night in earlier[-USUAL_SPAN:] if night.newest <= tomorrow]
    reached = max(ends, default=tonight.newest)
    if tonight.newest > tomorrow:
        yield f"A visit is dated {to_iso(tonight.newest)}, in the future. Mend its file."
    elif tonight.newest < reached - DAY:
        then, now = to_iso(reached), to_iso(tonight.newest)
        yield f"The newest edits have gone: the log ended at {then} before, and now at {now}."
    elif stood_still or (usual and not today):
        yield f"There are no new edits: the newest visit is from {to_iso(tonight.newest)}."
    elif usual >= FEWEST_VISITS and today < settings.min_volume * usual:
        yield f"The volume collapsed to {today:,} visits on the newest day, from {usual:,.0f}."
    watched = {m: v for m, v in tonight.leads.items() if m in (settings.watch or [m])}
    nights = {night.end: night for night in earlier if night.end < tonight.end}
    for model, lead in watched.items():
        past = [n.leads[model] for n in nights.values() if model in n.leads][-USUAL_SPAN:]
        if past and _fell(lead, past, FALSE_ALARM / len(watched)):
            before = median(night.value for night in past)
            yield (
                f"{model} fell: on the newest day its nDCG is {number(lead.value, '+')} against "
                f"{REFERENCE}, where {number(before, '+')} is usual."
            )


def _fell(lead: Lead, past: Sequence[Lead], chance: float) -> bool:
    values = [night.value for night in past]
    # Days can differ by more than their sampling error, so the larger noise counts.
    usual_noise = max(median(n.error for n in past), stdev(values) if len(past) > 2 else 0)
    noise = np.hypot(max(lead.error, usual_noise), usual_noise * (np.pi / 2 / len(past)) ** 0.5)
    return bool(lead.value < median(values) + NormalDist().inv_cdf(chance) * noise)
