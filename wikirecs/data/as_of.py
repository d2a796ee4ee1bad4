"""The as-of view: what everyone did before each query's moment, and nothing from then on."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from wikirecs.data.timeline import Events, Timeline, below, last_distinct
from wikirecs.runtime.ragged import Array, Ragged


class Found(NamedTuple):
    """Visits, with a row for each query. The arrays line up with `pages.values`."""

    pages: Ragged
    editors: Array
    times: Array
    # Which of the values that were asked about led to each.
    sources: Array


class AsOfView:
    """Every method answers for the queries of a batch, and hides all from each one's moment on.

    A `Ragged` argument has a row for each query, and a flat result lines up with its values.
    Visits come oldest first. With `arrivals`, only each editor's first visit to a page counts.
    """

    def __init__(self, timeline: Timeline, moments: Array) -> None:
        self._timeline = timeline
        self._moments = moments

    def take(self, queries: Array) -> "AsOfView":
        """The view of only some queries."""
        return AsOfView(self._timeline, self._moments[queries])

    def prepare(self) -> None:
        """Build the indexes now, for a caller who has other work to do meanwhile."""
        _ = self._timeline.times, self._timeline.by_page, self._timeline.first_visits

    def before(self, query: int) -> Events:
        """Everyone's visits before the moment of the batch's query number `query`."""
        return Events(*(column[: self._now[query]] for column in self._timeline.events))

    def n_pages(self) -> Array:
        """For each query, how many pages have been visited."""
        return np.searchsorted(self._timeline.first_visits, self._now)

    def latest_arrivals(self, count: int) -> Ragged:
        """The pages of everyone's last `count` arrivals."""
        ticks = self._timeline.arrivals
        stops = np.searchsorted(ticks, self._now)
        cells = Ragged.spans(np.maximum(stops - count, 0), stops)
        return cells.like(self._timeline.pages[ticks[cells.values]])

    def latest_pages(self, count: int | Array) -> Ragged:
        """The `count` pages that were last visited, latest first."""
        lengths = np.minimum(count, self.n_pages())
        found = Ragged.from_lengths(lengths, np.empty(lengths.sum(), np.int32))
        marks = np.zeros(len(self._timeline.by_page), np.int32)
        last_distinct(self._timeline.pages, self._now, (found.offsets, found.values), marks)
        return found

    def count(self, pages: Ragged, since: Array | None = None, arrivals: bool = False) -> Array:
        """Each page's visits: all of them, or those from its query's time in `since` on."""
        index = self._index(arrivals)
        starts, stops = below(index, pages.values, self._now[pages.owners])
        if since is not None:
            starts = below(index, pages.values, self._tick(since)[pages.owners])[1]
        return np.subtract(stops, np.minimum(starts, stops))

    def visits_to(self, pages: Ragged, count: int, arrivals: bool = False) -> Found:
        """Each page's last `count` visits."""
        ticks = self._last(self._index(arrivals), pages, count)
        rows = self._timeline.rows[ticks.values]
        return self._found(ticks.offsets[pages.offsets], rows, ticks.owners)

    def visits_by(self, editors: Ragged, count: int) -> Found:
        """Each editor's last `count` visits."""
        starts, stops = self._careers(editors)
        rows = Ragged.spans(np.maximum(starts, stops - count), stops)
        return self._found(rows.offsets[editors.offsets], rows.values, rows.owners)

    def visits_around(
        self, pages: Ragged, count: int, reach: int, arrivals: bool = False
    ) -> tuple[Found, Array]:
        """What the editors of each page's last `count` visits did within `reach` steps of them.

        Each comes with its step: 1 for the editor's next visit, −1 for the one before, and so on.
        """
        ticks = self._last(self._index(arrivals), pages, count)
        centres = self._timeline.rows[ticks.values]
        editors = Ragged(ticks.offsets[pages.offsets], self._timeline.visits.editor[centres])
        starts, stops = self._careers(editors)
        rows = Ragged.spans(
            np.maximum(starts, centres - reach), np.minimum(stops, centres + reach + 1)
        )
        found = self._found(rows.offsets[editors.offsets], rows.values, ticks.owners[rows.owners])
        return found, rows.values - centres[rows.owners]

    def count_tagged(self, tags: Ragged, wanted: Ragged) -> Array:
        """How many visited pages have each wanted tag. Row `p` of `tags` is those of page `p`."""
        index = self._timeline.first_visits_by_tag(tags)
        starts, stops = below(index, wanted.values, self._now[wanted.owners])
        return np.subtract(stops, starts)

    def tagged(self, tags: Ragged, wanted: Ragged, count: int) -> tuple[Ragged, Array]:
        """The `count` newest pages with each wanted tag, and their `sources` as in `Found`."""
        ticks = self._last(self._timeline.first_visits_by_tag(tags), wanted, count)
        pages = self._timeline.pages[ticks.values]
        return Ragged(ticks.offsets[wanted.offsets], pages), ticks.owners

    @cached_property
    def _now(self) -> Array:
        return self._tick(self._moments)

    def _tick(self, times: Array) -> Array:
        return np.searchsorted(self._timeline.times, times).astype(np.int32)

    def _index(self, arrivals: bool) -> Ragged:
        return self._timeline.arrivals_by_page if arrivals else self._timeline.by_page

    def _last(self, index: Ragged, keys: Ragged, count: int) -> Ragged:
        starts, stops = below(index, keys.values, self._now[keys.owners])
        return index.cut(np.maximum(starts, stops - count), stops)

    def _careers(self, editors: Ragged) -> tuple[Array, Array]:
        visits = self._timeline.visits
        times = visits.by_editor.like(visits.time)
        return below(times, editors.values, self._moments[editors.owners])

    def _found(self, offsets: Array, rows: Array, sources: Array) -> Found:
        visits = self._timeline.visits
        pages = Ragged(offsets, visits.page[rows])
        return Found(pages, visits.editor[rows], visits.time[rows], sources)
