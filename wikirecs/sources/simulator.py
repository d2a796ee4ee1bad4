"""A simulated wiki of any size: a year of edits, written editor by editor as a crawl would be.

Pages belong to topics, whose titles share words. Editors work on a few topics, explore others,
visit popular pages and the news, return to their own pages, and edit in bursts. The constants are
set so that at `STUDY_EDITS` the counts are near those of the WikiRecs study (Saunders, 2021).
"""

from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import pairwise, product
from pathlib import Path

import numpy as np
import pyarrow as pa
from pydantic import Field

from wikirecs.data import edits
from wikirecs.io.parquet import write_stream
from wikirecs.runtime import progress
from wikirecs.runtime.clock import DAY, SECOND, to_time
from wikirecs.runtime.ragged import Array, Ragged
from wikirecs.settings import Settings
from wikirecs.sources.simulated_content import Layout, simulate_content

STUDY_EDITS = 21_437_022
_EDITS_PER_EDITOR = 376
_PAGES_PER_EDIT = 0.34
# Edits per editor, by the share of editors who make more.
_ACTIVITY = {1: 1, 0.75: 3, 0.5: 15, 0.25: 85, 0.1: 600, 0.03: 3200, 0.01: 8000, 2e-3: 17_000}
_ACTIVITY |= {1e-4: 100_000}

_START = to_time(datetime(2020, 1, 1, tzinfo=UTC))
_YEAR = 365 * DAY // SECOND
_CHUNK = 1 << 19

_PLACE_PREFIXES = """Amber Ash Birch Black Cedar Clear Copper Coral Crystal East Elm Fern Flint
Frost Golden Granite Green High Iron Long Maple Marble North Oak Pine Red Salt Silver South Stone
West Willow"""
_LANDFORMS = """Basin Bay Bluffs Canyon Cape Coast Cove Creek Delta Desert Downs Falls Fjord Forest
Gorge Gulf Harbour Heath Hills Island Lagoon Lake Marsh Mesa Moor Pass Peak Plains Reef Ridge River
Valley"""
_SUBJECTS = """airport ballet bird bridge canal castle chess cinema cricket cycling election ferry
folklore football fossil garden geology jazz library mining moth museum opera poetry pottery radio
railway rowing school tennis theatre wine"""
_ASPECTS = """history season festival society archive award survey league map record exhibition
timeline council route project debate collection guide law trust report centre fair review"""

# Summaries and tags of edits by hand, then from `_BY_TOOL` on, of edits by tools.
_SUMMARIES_AND_TAGS = [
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
    """The size and random seed of a simulated wiki."""

    edits: int = Field(
        60_000,
        ge=5_000,
        le=1_000_000_000,
        description=f"How many edits to simulate. The WikiRecs study had {STUDY_EDITS:,}.",
    )
    seed: int = Field(0, ge=0, description="Random seed. The same seed gives the same edits.")


def simulate(settings: SimulatorSettings, path: Path, versions: Path | None = None) -> None:
    """Write the simulated edits to the Parquet file `path`, in bounded memory.

    Their pages' links, categories and text go to any file `versions`. The edits stay the same.
    """
    wiki = _Wiki(settings)
    write_stream(path, _SCHEMA, wiki.chunks())
    if versions:
        simulate_content(wiki.layout, path, _START - DAY, settings.seed, versions)


def _edits_per_editor(total: int) -> Array:
    """Each editor's number of edits, ascending and adding up to `total`: int64, shape (editors,).

    A small wiki has more editors, capped lower.
    """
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
    """The generator of a simulated wiki's edits.

    Page `p` has rank `p // n_topics` in topic `p % n_topics`. Low ranks and low topics are the
    popular ones.
    """

    def __init__(self, settings: SimulatorSettings) -> None:
        self.random = np.random.default_rng(settings.seed)
        self.sizes = self.random.permutation(_edits_per_editor(settings.edits))
        words = [_PLACE_PREFIXES.split(), _LANDFORMS.split(), _SUBJECTS.split()]
        names = self.random.permutation([" ".join(name) for name in product(*words)])
        pages = _PAGES_PER_EDIT * settings.edits
        self.n_topics = min(len(names), int(max(pages / 2000, pages**0.5 / 4)))
        self.n_ranks = int(pages / self.n_topics)
        aspects = _ASPECTS.split()
        ages = [divmod(rank, len(aspects)) for rank in range(self.n_ranks)]
        ranks = [aspects[aspect] + (f" ({2021 - age})" if age else "") for age, aspect in ages]
        self.layout = Layout(*map(pa.array, (names[: self.n_topics].tolist(), ranks, aspects)))
        self.news = self.random.integers(self.n_topics * self.n_ranks, size=_YEAR // 3600)
        # One bot at least, and never the busiest editor, who can be much of a small wiki.
        self.bots = np.zeros(len(self.sizes), bool)
        self.bots[np.argsort(self.sizes, kind="stable")[-5::-150]] = True

    def chunks(self) -> Iterator[pa.Table]:
        """Yield the edits in tables, each with all the edits of some editors."""
        ends = np.cumsum(self.sizes)
        cuts = np.unique(np.searchsorted(ends, np.arange(0, ends[-1], _CHUNK)))
        with progress.track("Simulating edits", int(ends[-1])) as advance:
            for first, stop in pairwise([*cuts, len(ends)]):
                table = self._edits(np.arange(first, stop))
                yield table
                advance(table.num_rows)

    def _edits(self, editors: Array) -> pa.Table:
        sizes = self.sizes[editors]
        rows = Ragged.spans(np.zeros_like(sizes), sizes)  # each edit's position among its editor's
        count, editor = len(rows.values), editors[rows.owners]
        starts_visit = (self.random.random(count) > 0.34) | (rows.values == 0) | self.bots[editor]
        seconds = self._seconds(rows, starts_visit)
        visits = rows.keep(starts_visit)
        page = self._pages(visits, sizes, seconds[starts_visit])[np.cumsum(starts_visit) - 1]

        by_tool = self.random.random(count) < 0.02
        automated = by_tool | self.bots[editor]
        page[automated] = self.random.integers(self.n_topics * self.n_ranks, size=automated.sum())
        summary = self.random.integers(
            by_tool * _BY_TOOL, np.where(by_tool, len(_SUMMARIES_AND_TAGS), _BY_TOOL)
        )
        summaries, tags = zip(*_SUMMARIES_AND_TAGS, strict=True)
        names = [f"{'Cleanup bot' if self.bots[e] else 'Editor'} {e + 1:05}" for e in editors]
        columns = [
            pa.array(editors + 1).cast(pa.string()).take(rows.owners),
            pa.array(names).take(rows.owners),
            pa.array(page + 1).cast(pa.string()),
            self.layout.titles(page),
            _START + seconds * SECOND,
            seconds * len(self.sizes) + editor + 1,  # unique, and rising with time
            pa.array(tags).take(summary),
            pa.array(summaries).take(summary),
            self.bots[editor],
        ]
        return pa.table(columns, schema=_SCHEMA)

    def _seconds(self, rows: Ragged, starts_visit: Array) -> Array:
        """Each edit's time, in seconds from the start: int64, shape (edits,).

        Edits are about a minute apart in a session. Busy editors have sessions all year.
        """
        random, count, last = self.random, len(starts_visit), rows.offsets[1:] - 1
        active_seconds = _running_sums(rows, random.integers(5, 120, count))
        breaks = random.exponential(size=count) * (starts_visit & (random.random(count) < 0.25))
        idle_units = _running_sums(rows, (breaks * 1000).astype(np.int64))
        free = _YEAR - 1 - active_seconds[last]
        span = free * random.random(len(rows)) ** (20 / (5 + rows.lengths))
        start = (free - span) * random.random(len(rows))
        idle_scale = span / (idle_units[last] + 1000)
        seconds: Array = active_seconds + (
            start[rows.owners] + idle_units * idle_scale[rows.owners]
        ).astype(int)
        return seconds

    def _pages(self, visits: Ragged, sizes: Array, seconds: Array) -> Array:
        """Draw each visit's page: int64, shape (visits,)."""
        random, count, owner = self.random, len(seconds), visits.owners
        # Busier editors have more topics, edit less popular pages in them, and return more.
        own_topics = Ragged.from_lengths(n := 1 + (sizes**0.5 / 4).astype(int), np.empty(0))
        topic = self._skewed(self.n_topics, n.sum(), 1.3)[
            own_topics.offsets[owner] + self._skewed(n[owner], count, 2)
        ]
        kind = random.random(count)
        explores, popular, in_news = kind < 0.3, kind < 0.08, kind < 0.004
        topic[explores] = self._skewed(self.n_topics, explores.sum(), 1.7)
        depth = np.interp(np.log10(sizes), [1, 4], [3, 1.8])
        page: Array = self._skewed(self.n_ranks, count, depth[owner]) * self.n_topics + topic
        page[popular] = self._skewed(self.n_topics * self.n_ranks // 200 + 20, popular.sum(), 1.9)
        days_late = random.geometric(0.5, in_news.sum()) - 1
        news_slot = seconds[in_news] // 86_400 * 24 - days_late * 24
        page[in_news] = self.news[news_slot + self._skewed(24, len(news_slot), 3)]

        return_rate = np.interp(np.log10(sizes), [1, 2, 4], [0.2, 0.3, 0.62])
        return_rate *= random.uniform(0.5, 1.5, len(sizes))
        position = visits.positions
        returns = (random.random(count) < return_rate[owner]) & (position >= 2)
        # A return copies an earlier visit, most often a recent one, which can itself be a return.
        back = 1 + (np.maximum(position, 1) ** random.random(count) ** 1.5).astype(int)
        source = np.arange(count) - returns * back
        while not np.array_equal(source, further := source[source]):
            source = further
        page[returns] = page[source[returns]]
        return page

    def _skewed(self, limit: int | Array, count: int, power: float | Array) -> Array:
        """Draw `count` integers below `limit`. The higher the power, the more of them are low."""
        return np.asarray(limit * self.random.random(count) ** power, np.int64)
