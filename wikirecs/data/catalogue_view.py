"""The catalogue as of each query's moment: links, categories, text, and which pages exist."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from wikirecs.data.page_content import PageContent
from wikirecs.data.timed_index import TimedIndex
from wikirecs.io.strings import strings_of
from wikirecs.runtime.inverted import below
from wikirecs.runtime.ragged import Array, Ragged

# Links to a page are also found through this many of its redirects.
_MAX_REDIRECTS = 10


class Matches(NamedTuple):
    """What a lookup found: int32 pages, categories or words, with a row for each query."""

    found: Ragged
    # int64: for each, the index of the argument's value that it was found for.
    sources: Array


class Links(NamedTuple):
    """Links, with a row for each query. The flat arrays have the shape of `pages.values`."""

    pages: Ragged
    sources: Array
    # When each was added (int64), and by which editor (int32; -1 for someone outside the log).
    times: Array
    editors: Array


class State(NamedTuple):
    """Pages' latest known revisions. Each array has a value per page."""

    # int32: how many revisions it has had. A red link has none, and 0 in the other arrays.
    revisions: Array
    size: Array  # int32 bytes
    created: Array  # int64 microseconds
    changed: Array  # int64 microseconds


class Relation:
    """The categories, or the words, of pages. Each is known by a number."""

    def __init__(
        self, content: PageContent, index: TimedIndex, moments: Array, single: bool = False
    ) -> None:
        self._content, self._index, self._clock = content, index, index.clock(moments)
        self._groups_of = index.latest_group_of if single else index.groups_of

    def of(self, pages: Ragged) -> Matches:
        """Each page's values, ascending. A word comes as often as the opening has it."""
        return _by_query(self.by_page(pages), pages)

    def by_page(self, pages: Ragged) -> Ragged:
        """As `of`, with a row for each of `pages.values`."""
        return self._index.values_in(self._groups(pages))

    def pages_with(self, values: Ragged, limit: int) -> Matches:
        """Up to `limit` pages that have each value, those that gained it last first."""
        nodes = self._index.pages_with(values.values, self._clock.take(values.owners), limit)
        return _by_query(nodes.like(self._content.page_of[nodes.values]), values)

    def count(self, values: Ragged) -> Array:
        """How many pages have each value: int64, in the shape of `values.values`."""
        return self._index.count(values.values, self._clock.take(values.owners))

    def _groups(self, pages: Ragged) -> Ragged:
        nodes = self._content.nodes_of(pages.values)
        return self._groups_of(nodes, self._clock.take(pages.owners))


class CatalogueView:
    """Point-in-time lookups for a batch: each query sees content only from before its moment.

    A `Ragged` argument has a row for each query, and a flat result lines up with its values.
    """

    def __init__(self, content: PageContent, moments: Array) -> None:
        self._content, self._stored = content, content.stored
        self._moments = np.minimum(moments, content.horizon)

    @property
    def has_every_page(self) -> bool:
        """Whether a page with no revision is a red link. A crawl reads only some pages."""
        return self._content.summary.complete

    @cached_property
    def categories(self) -> Relation:
        """Pages' categories, and categories' pages."""
        return Relation(self._content, self._stored.categories, self._moments)

    @cached_property
    def words(self) -> Relation:
        """The words of pages' openings, and the pages that have a word."""
        return Relation(self._content, self._stored.words, self._moments, single=True)

    def links_from(self, pages: Ragged) -> Links:
        """The pages that each page links to, red links included, with redirects resolved."""
        targets, groups = self._stored.links.pairs_in(self._links._groups(pages))
        found, sources = _by_query(targets.like(self._content.page_of[targets.values]), pages)
        index = self._stored.links
        flat = [
            found.values,
            sources,
            index.start[groups],
            self._content.editor_of[index.tag[groups]],
        ]
        if self._content.newer:
            newer = CatalogueView(self._content.newer, self._moments)
            kept, fresh = newer.state(pages).revisions[sources] == 0, newer.links_from(pages)
            both = zip(flat, (fresh.pages.values, *fresh[1:]), strict=True)
            flat = [np.append(old[kept], new) for old, new in both]
            flat = [column[np.argsort(flat[1], kind="stable")] for column in flat]
            found = Ragged.from_owners(pages.owners[flat[1]], flat[0], len(pages))
        return Links(found.like(self.resolve(found)), *flat[1:])

    def links_to(self, pages: Ragged, limit: int) -> Matches:
        """The pages that last linked to each page: up to `limit`, and as many for each redirect."""
        titles, owners = self._with_redirects(pages)
        found, sources = self._links.pages_with(titles, limit)
        return Matches(found, owners[sources])

    def count_links_to(self, pages: Ragged) -> Array:
        """The links to each page and its redirects: int64, in the shape of `pages.values`."""
        titles, owners = self._with_redirects(pages)
        counts = np.bincount(owners, self._links.count(titles), len(pages.values))
        return counts.astype(np.int64)

    def resolve(self, pages: Ragged) -> Array:
        """Each page or, if it is a redirect, its target: int32, in the shape of `pages.values`."""
        (targets, sources), resolved = self._redirects.of(pages), pages.values.copy()
        resolved[sources] = self._content.page_of[targets.values]
        return resolved

    def state(self, pages: Ragged) -> State:
        """Whether each page exists, its size, and when it was created and last changed."""
        times, nodes = self._stored.revisions, self._content.nodes_of(pages.values)
        first, stops = below(times, nodes, self._moments[pages.owners])
        columns = self._stored.sizes[stops - 1], times.values.take(first, mode="clip")
        latest = (column * (stops > first) for column in (*columns, times.values[stops - 1]))
        return State(stops - first, *latest)

    def latest_changes(self, count: int) -> Ragged:
        """The pages of the last `count` revisions, bots' and IPs' too, latest first: int32."""
        stops = np.searchsorted(self._stored.change_times, self._moments)
        steps = Ragged.spans(np.zeros_like(stops), np.minimum(stops, count))
        nodes = self._stored.changed_nodes[stops[steps.owners] - 1 - steps.values]
        return steps.like(self._content.page_of[nodes])

    def openings(self, pages: Ragged) -> list[str]:
        """The start of each page's text, without markup. Empty if it has none."""
        groups = self.words._groups(pages)
        texts = strings_of(self._stored.openings.take(self._stored.words.tag[groups.values]))
        found = dict(zip(groups.owners.tolist(), texts.to_pylist(), strict=True))
        return [found.get(page, "") for page in range(len(groups))]

    def text_statistics(self) -> tuple[Array, Array]:
        """For each query, how many pages have text, and the mean words in all openings so far."""
        started, ended = self._stored.words.clock(self._moments)
        return started - ended, self._stored.words.values.offsets[started] / started.clip(1)

    def category_names(self, categories: Array) -> list[str]:
        """The name of each category, without its prefix."""
        names: list[str] = strings_of(self._stored.category_names.take(categories)).to_pylist()
        return names

    @cached_property
    def _links(self) -> Relation:
        return Relation(self._content, self._stored.links, self._moments)

    @cached_property
    def _redirects(self) -> Relation:
        return Relation(self._content, self._stored.redirects, self._moments, single=True)

    def _with_redirects(self, pages: Ragged) -> tuple[Ragged, Array]:
        """The nodes of each page and of its redirects, and which page each is for."""
        nodes = pages.like(self._content.nodes_of(pages.values))
        redirects, sources = self._redirects.pages_with(nodes, _MAX_REDIRECTS)
        # Each goes in front of the page that it leads to.
        values = np.insert(nodes.values, sources, self._content.nodes_of(redirects.values))
        owners = np.insert(np.arange(len(pages.values)), sources, sources)
        return Ragged(pages.offsets + redirects.offsets, values), owners


def _by_query(rows: Ragged, arguments: Ragged) -> Matches:
    """From a row for each of the argument's values to a row for each query."""
    return Matches(Ragged(rows.offsets[arguments.offsets], rows.values), rows.owners)
