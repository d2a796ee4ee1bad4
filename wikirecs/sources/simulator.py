"""A simulated wiki of any size: a year of edits, written editor by editor as a crawl would be.

Pages belong to beats, whose titles share words. Editors work on a few beats, wander, visit famous
pages and the news, come back to their own pages, and edit in bursts. The constants are set so that
at `STUDY_EDITS` the counts are near those of the WikiRecs study (Saunders, 2021).
"""

from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import pairwise, product
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import Field

from wikirecs.data import edits
from wikirecs.io.parquet import write_stream
from wikirecs.runtime import progress
from wikirecs.runtime.clock import DAY, SECOND, to_time
from wikirecs.runtime.ragged import Array, Ragged
from wikirecs.settings import Settings

STUDY_EDITS = 21_437_022
_EDITS_PER_EDITOR = 376
_PAGES_PER_EDIT = 0.34
# Edits per editor, by the share of editors who make more.
_ACTIVITY = {1: 1, 0.75: 3, 0.5: 15, 0.25: 85, 0.1: 600, 0.03: 3200, 0.01: 8000, 2e-3: 17_000}
_ACTIVITY |= {1e-4: 100_000}

_START = to_time(datetime(2020, 1, 1, tzinfo=UTC))
_YEAR = 365 * DAY // SECOND
_CHUNK = 1 << 19

_SHADES = """Amber Ash Birch Black Cedar Clear Copper Coral Crystal East Elm Fern Flint Frost
Golden Granite Green High Iron Long Maple Marble North Oak Pine Red Salt Silver South Stone West
Willow"""
_LANDS = """Basin Bay Bluffs Canyon Cape Coast Cove Creek Delta Desert Downs Falls Fjord Forest
Gorge Gulf Harbour Heath Hills Island Lagoon Lake Marsh Mesa Moor Pass Peak Plains Reef Ridge River
Valley"""
_TOPICS = """airport ballet bird bridge canal castle chess cinema cricket cycling election ferry
folklore football fossil garden geology jazz library mining moth museum opera poetry pottery radio
railway rowing school tennis theatre wine"""
_ASPECTS = """history season festival society archive award survey league map record exhibition
timeline council route project debate collection guide law trust report centre fair review"""

# Summaries and tags of edits by hand, then from `_BY_TOOL` on, of edits by tools.
_NOTES = [
    ("", []),
    ("copy edit", []),
    ("expand, using a new source", ["visualeditor"]),
    ("update", ["mobile edit"]),
    ("clean up using [[Project:AWB|AWB]]", []),
    ("", ["mw-rollback"]),
    ("unsourced", ["mw-undo"]),
]
_BY_TOOL = 4
_COLUMNS = "editor_id editor page_id page timestamp revision tags summary bot"
_SCHEMA = pa.schema([edits.SCHEMA.field(name) for name in _COLUMNS.split()])


class SimulatorSettings(Settings):
    """A simulated wiki."""

    edits: int = Field(
        60_000,
        ge=5_000,
        le=1_000_000_000,
        description=f"How many edits to simulate. The study had {STUDY_EDITS:,}.",
    )
    seed: int = Field(0, ge=0, description="The same seed gives the same edits.")


def simulate(settings: SimulatorSettings, path: Path) -> None:
    """Write the simulated edits to the Parquet file `path`, in bounded memory."""
    write_stream(path, _SCHEMA, _Wiki(settings).chunks())


def _edits_per_editor(total: int) -> Array:
    """Ascending, and adding up to `total`. A small wiki has more editors, capped lower."""
    editors = max(total // _EDITS_PER_EDITOR, int(2 * total**0.5))
    busier = 1 - (np.arange(editors) + 0.5) / editors
    sizes = np.exp(np.interp(-np.log(busier), -np.log([*_ACTIVITY]), np.log([*_ACTIVITY.values()])))
    sizes = sizes.round()
    total_if_capped = np.cumsum(sizes) + sizes * np.arange(editors)[::-1]
    capped: Array = np.minimum(sizes, np.interp(total, total_if_capped, sizes)).astype(np.int64)
    capped[-1] += total - capped.sum()
    return capped


def _running_sums(rows: Ragged, values: Array) -> Array:
    sums: Array = np.cumsum(values)
    sums -= (sums - values)[rows.offsets[:-1]][rows.owners]
    return sums


class _Wiki:
    """Page `p` has rank `p // beats` in beat `p % beats`. Low ranks and beats are the popular."""

    def __init__(self, settings: SimulatorSettings) -> None:
        self.random = np.random.default_rng(settings.seed)
        self.sizes = self.random.permutation(_edits_per_editor(settings.edits))
        words = [_SHADES.split(), _LANDS.split(), _TOPICS.split()]
        names = self.random.permutation([" ".join(name) for name in product(*words)])
        pages = _PAGES_PER_EDIT * settings.edits
        self.beats = min(len(names), int(max(pages / 2000, pages**0.5 / 4)))
        self.ranks = int(pages / self.beats)
        aspects = _ASPECTS.split()
        ages = [divmod(rank, len(aspects)) for rank in range(self.ranks)]
        self.beat_names = pa.array(names[: self.beats].tolist())
        self.rank_names = pa.array(
            [aspects[aspect] + (f" ({2021 - age})" if age else "") for age, aspect in ages]
        )
        self.news = self.random.integers(self.beats * self.ranks, size=_YEAR // 3600)
        # One bot at least, and never the busiest editor, who can be much of a small wiki.
        self.bots = np.zeros(len(self.sizes), bool)
        self.bots[np.argsort(self.sizes, kind="stable")[-5::-150]] = True

    def chunks(self) -> Iterator[pa.Table]:
        ends = np.cumsum(self.sizes)
        cuts = np.unique(np.searchsorted(ends, np.arange(0, ends[-1], _CHUNK)))
        with progress.track("Simulating edits", int(ends[-1])) as advance:
            for first, stop in pairwise([*cuts, len(ends)]):
                table = self._edits(np.arange(first, stop))
                yield table
                advance(table.num_rows)

    def _edits(self, editors: Array) -> pa.Table:
        sizes = self.sizes[editors]
        rows = Ragged.spans(np.zeros_like(sizes), sizes)  # each edit's place among its editor's
        count, editor = len(rows.values), editors[rows.owners]
        moves = (self.random.random(count) > 0.34) | (rows.values == 0) | self.bots[editor]
        seconds = self._seconds(rows, moves)
        visits = rows.keep(moves)
        page = self._pages(visits, sizes, seconds[moves])[np.cumsum(moves) - 1]

        by_tool = self.random.random(count) < 0.02
        chores = by_tool | self.bots[editor]
        page[chores] = self.random.integers(self.beats * self.ranks, size=chores.sum())
        note = self.random.integers(by_tool * _BY_TOOL, np.where(by_tool, len(_NOTES), _BY_TOOL))
        summaries, tags = zip(*_NOTES, strict=True)
        names = [f"{'Cleanup bot' if self.bots[e] else 'Editor'} {e + 1:05}" for e in editors]
        rank, beat = np.divmod(page, self.beats)
        columns = [
            pa.array(editors + 1).cast(pa.string()).take(rows.owners),
            pa.array(names).take(rows.owners),
            pa.array(page + 1).cast(pa.string()),
            pc.binary_join_element_wise(
                self.beat_names.take(beat), self.rank_names.take(rank), " "
            ),
            _START + seconds * SECOND,
            seconds * len(self.sizes) + editor + 1,  # unique, and rising with time
            pa.array(tags).take(note),
            pa.array(summaries).take(note),
            self.bots[editor],
        ]
        return pa.table(columns, schema=_SCHEMA)

    def _seconds(self, rows: Ragged, moves: Array) -> Array:
        """Edits are about a minute apart in a sitting. Busy editors sit all through the year."""
        random, count, last = self.random, len(moves), rows.offsets[1:] - 1
        working = _running_sums(rows, random.integers(5, 120, count))
        breaks = random.exponential(size=count) * (moves & (random.random(count) < 0.25))
        resting = _running_sums(rows, (breaks * 1000).astype(np.int64))
        free = _YEAR - 1 - working[last]
        span = free * random.random(len(rows)) ** (20 / (5 + rows.lengths))
        start = (free - span) * random.random(len(rows))
        pace = span / (resting[last] + 1000)
        seconds: Array = working + (start[rows.owners] + resting * pace[rows.owners]).astype(int)
        return seconds

    def _pages(self, visits: Ragged, sizes: Array, seconds: Array) -> Array:
        random, count, owner = self.random, len(seconds), visits.owners
        # Busier editors have more beats, dig deeper into them, and return more.
        own_beats = Ragged.from_lengths(n := 1 + (sizes**0.5 / 4).astype(int), np.empty(0))
        beat = self._skewed(self.beats, n.sum(), 1.3)[
            own_beats.offsets[owner] + self._skewed(n[owner], count, 2)
        ]
        kind = random.random(count)
        wanders, famous, in_news = kind < 0.3, kind < 0.08, kind < 0.004
        beat[wanders] = self._skewed(self.beats, wanders.sum(), 1.7)
        depth = np.interp(np.log10(sizes), [1, 4], [3, 1.8])
        page: Array = self._skewed(self.ranks, count, depth[owner]) * self.beats + beat
        page[famous] = self._skewed(self.beats * self.ranks // 200 + 20, famous.sum(), 1.9)
        days_late = random.geometric(0.5, in_news.sum()) - 1
        story = seconds[in_news] // 86_400 * 24 - days_late * 24
        page[in_news] = self.news[story + self._skewed(24, len(story), 3)]

        loyalty = np.interp(np.log10(sizes), [1, 2, 4], [0.2, 0.3, 0.62])
        loyalty *= random.uniform(0.5, 1.5, len(sizes))
        place = visits.positions
        returns = (random.random(count) < loyalty[owner]) & (place >= 2)
        # A return copies an earlier visit, most often a late one, which can itself be a return.
        back = 1 + (np.maximum(place, 1) ** random.random(count) ** 1.5).astype(int)
        source = np.arange(count) - returns * back
        while not np.array_equal(source, further := source[source]):
            source = further
        page[returns] = page[source[returns]]
        return page

    def _skewed(self, limit: int | Array, count: int, power: float | Array) -> Array:
        """Numbers below `limit`. The higher the power, the more of them are low."""
        return np.asarray(limit * self.random.random(count) ** power, np.int64)
