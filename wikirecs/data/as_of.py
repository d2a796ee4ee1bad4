"""The as-of view: what everyone did before each query's moment, and nothing from then on."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from wikirecs.data.catalogue_view import CatalogueView
from wikirecs.data.page_content import PageContent
from wikirecs.data.timeline import Events, Timeline, last_distinct
from wikirecs.data.visits import Visits
from wikirecs.runtime.inverted import below
from wikirecs.runtime.machine import threaded_map
from wikirecs.runtime.ragged import Array, Ragged


class Found(NamedTuple):
    """Visits that a lookup found, with a row for each query.

    The flat arrays have the shape of `pages.values`. Pages and editors are int32, and times int64.
    """

    pages: Ragged
    editors: Array
    times: Array
    # int64: for each visit, the index of the argument's value that it was found for.
    sources: Array


class AsOfView:
    """Point-in-time lookups for a batch: each query sees only the visits before its moment.

    A `Ragged` argument has a row for each query, and a flat result lines up with its values. Visits
    come oldest first. An arrival is an editor's first visit to a page; with `arrivals`, only those
    count.
    """

    def __init__(
        self, timeline: Timeline, moments: Array, content: PageContent | None = None
    ) -> None:
        self._timeline = timeline
        self._moments = moments
        self._content = content or timeline.visits.content

    @staticmethod
    def of(visits: Visits, moments: Array) -> "AsOfView":
        """A view for use in `fit`. It shows nothing that is later than the fit data."""
        return AsOfView(Timeline(visits), moments)

    @cached_property
    def catalogue(self) -> CatalogueView | None:
        """Pages' links, categories and text at each query's moment. None without a catalogue."""
        return CatalogueView(self._content, self._moments) if self._content else None

    def take(self, queries: Array) -> "AsOfView":
        """The view for the queries at these indices."""
        return AsOfView(self._timeline, self._moments[queries], self._content)

    def limited_to(self, earlier: Timeline) -> "AsOfView":
        """The view of some earlier visits alone, with the catalogue as it stood after them."""
        content = self._content and self._content.until(int(earlier.times[-1]) + 1)
        return AsOfView(earlier, self._moments, content)

    def prepare(self) -> None:
        """Build the indexes now, on several threads."""
        timeline, _ = self._timeline, self._timeline.pages
        list(threaded_map(partial(getattr, timeline), ["first_visits", "by_page", "times"]))

    def before(self, query: int) -> Events:
        """Everyone's visits before the moment of the batch's query number `query`."""
        return Events(*(column[: self._now[query]] for column in self._timeline.events))

    def n_pages(self) -> Array:
        """How many pages had been visited by each query's moment: int64, shape (queries,)."""
        return np.searchsorted(self._timeline.first_visits, self._now)

    def latest_arrivals(self, count: int) -> Ragged:
        """The pages of the last `count` arrivals by anyone: int32, a row per query."""
        time_indices = self._timeline.arrivals
        stops = np.searchsorted(time_indices, self._now)
        cells = Ragged.spans(np.maximum(stops - count, 0), stops)
        return cells.like(self._timeline.pages[time_indices[cells.values]])

    def latest_pages(self, count: int | Array) -> Ragged:
        """The `count` most recently visited pages, latest first: int32, a row per query."""
        lengths = np.minimum(count, self.n_pages())
        found = Ragged.from_lengths(lengths, np.empty(lengths.sum(), np.int32))
        marks = np.zeros(len(self._timeline.by_page), np.int32)
        last_distinct(self._timeline.pages, self._now, (found.offsets, found.values), marks)
        return found

    def count(self, pages: Ragged, since: Array | None = None, arrivals: bool = False) -> Array:
        """Each page's number of visits: int64, in the shape of `pages.values`.

        With `since` (int64, shape (queries,)), only visits from that time on count.
        """
        return self.counts(pages, [] if since is None else [since], arrivals)[-1]

    def counts(
        self, pages: Ragged, since: Sequence[Array] = (), arrivals: bool = False
    ) -> list[Array]:
        """As `count`: of all visits, and then of those from each of several times on."""
        index = self._index(arrivals)
        first, stops = below(index, pages.values, self._now[pages.owners])
        later = (below(index, pages.values, self._time_index(t)[pages.owners])[1] for t in since)
        return [stops - np.minimum(starts, stops) for starts in (first, *later)]

    def visits_to(self, pages: Ragged, count: int, arrivals: bool = False) -> Found:
        """Each page's last `count` visits."""
        time_indices = self._last(self._index(arrivals), pages, count)
        rows = self._timeline.rows[time_indices.values]
        return self._found(time_indices.offsets[pages.offsets], rows, time_indices.owners)

    def visits_by(self, editors: Ragged, count: int) -> Found:
        """Each editor's last `count` visits."""
        starts, stops = self._history_spans(editors)
        rows = Ragged.spans(np.maximum(starts, stops - count), stops)
        return self._found(rows.offsets[editors.offsets], rows.values, rows.owners)

    def visits_around(
        self, pages: Ragged, count: int, reach: int, arrivals: bool = False
    ) -> tuple[Found, Array]:
        """The visits within `reach` steps of each page's last `count` visits, by the same editors.

        Also returns each one's step (int64): 1 for the editor's next visit, −1 for the one before,
        and so on.
        """
        time_indices = self._last(self._index(arrivals), pages, count)
        centres = self._timeline.rows[time_indices.values]
        editors = Ragged(time_indices.offsets[pages.offsets], self._timeline.visits.editor[centres])
        starts, stops = self._history_spans(editors)
        rows = Ragged.spans(
            np.maximum(starts, centres - reach), np.minimum(stops, centres + reach + 1)
        )
        found = self._found(
            rows.offsets[editors.offsets], rows.values, time_indices.owners[rows.owners]
        )
        return found, rows.values - centres[rows.owners]

    def count_tagged(self, tags: Ragged, wanted: Ragged) -> Array:
        """How many visited pages have each wanted tag: int64, in the shape of `wanted.values`.

        Row `p` of `tags` is the tags of page `p`.
        """
        index = self._timeline.first_visits_by_tag(tags)
        starts, stops = below(index, wanted.values, self._now[wanted.owners])
        return np.subtract(stops, starts)

    def tagged(self, tags: Ragged, wanted: Ragged, count: int) -> tuple[Ragged, Array]:
        """The `count` newest pages with each wanted tag, and their `sources` as in `Found`."""
        time_indices = self._last(self._timeline.first_visits_by_tag(tags), wanted, count)
        pages = self._timeline.pages[time_indices.values]
        return Ragged(time_indices.offsets[wanted.offsets], pages), time_indices.owners

    @cached_property
    def _now(self) -> Array:
        return self._time_index(self._moments)

    def _time_index(self, times: Array) -> Array:
        return np.searchsorted(self._timeline.times, times).astype(np.int32)

    def _index(self, arrivals: bool) -> Ragged:
        return self._timeline.arrivals_by_page if arrivals else self._timeline.by_page

    def _last(self, index: Ragged, keys: Ragged, count: int) -> Ragged:
        starts, stops = below(index, keys.values, self._now[keys.owners])
        return index.cut(np.maximum(starts, stops - count), stops)

    def _history_spans(self, editors: Ragged) -> tuple[Array, Array]:
        """The start and stop rows of each editor's visits before the query's moment."""
        visits = self._timeline.visits
        times = visits.by_editor.like(visits.time)
        return below(times, editors.values, self._moments[editors.owners])

    def _found(self, offsets: Array, rows: Array, sources: Array) -> Found:
        visits = self._timeline.visits
        pages = Ragged(offsets, visits.page[rows])
        return Found(pages, visits.editor[rows], visits.time[rows], sources)
