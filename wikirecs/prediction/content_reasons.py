"""Explanations from the catalogue: the links, categories and words that connect two pages."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from wikirecs.data.batch import Batch
from wikirecs.data.catalogue_view import CatalogueView, Matches
from wikirecs.data.visits import Catalogue
from wikirecs.runtime.ragged import Array, Ragged

# Only this many of the history's latest pages are looked at.
_PAGES = 50
# Two openings are alike if they share this many words that at most this share of openings have.
_WORDS, _COMMON = 3, 0.02


class ContentReasons:
    """Reasons for each query's pages, true as of its moment. `edited` is the verb for a visit.

    Each method gives a text for each of `pages.values`, which is empty where it finds no reason.
    """

    def __init__(self, batch: Batch, view: CatalogueView, names: Catalogue, edited: str) -> None:
        self._batch, self._view, self._editors = batch, view, batch.editors
        self._history, self._which = batch.seen.pages.head(_PAGES), f"which you {edited}"
        self._titles = names.page_labels(self._history.values).to_pylist()

    def by_links(self, pages: Ragged) -> list[str]:
        """The editor's own link to it, or else any link from or to the history's latest page."""
        out, back = self._view.links_from(self._history), self._view.links_from(pages)
        is_own = out.editors == self._editors[out.pages.owners]
        own = np.append(out.sources[is_own], -1)[out.pages.keep(is_own).find(pages)]
        linking = np.append(out.sources, -1)[out.pages.find(pages)]
        linked, found = np.full(len(own), len(self._titles)), self._history.find(back.pages)
        np.minimum.at(linked, back.sources[found >= 0], found[found >= 0])

        def reason(own: int, linking: int, linked: int, is_red: bool) -> str:
            if own >= 0 and is_red:
                return "you linked to it, and it doesn't exist yet"
            if own >= 0:
                return f"you linked to it from {self._titles[own]}"
            if linking >= 0:
                red = ", and it doesn't exist yet" * bool(is_red)
                return f"linked from {self._titles[linking]}, {self._which}{red}"
            if linked < len(self._titles):
                return f"it links to {self._titles[linked]}, {self._which}"
            return ""

        return list(map(reason, own, linking, linked, is_red_link(self._batch, pages)))

    def by_topic(self, pages: Ragged) -> list[str]:
        """The smallest category that it shares with the history, or else a similar opening."""
        categories, words = self._view.categories, self._view.words
        reasons = [""] * len(pages.values)
        own = words.of(pages)
        limits = np.maximum(_COMMON * self._view.text_statistics()[0], 5)[own.found.owners]
        is_rare = words.count(own.found) <= limits
        rare = Matches(own.found.keep(is_rare), own.sources[is_rare])
        for page, shared in _shared(rare, words.of(self._history)):
            ((source, count),) = Counter(source for _, source in shared).most_common(1)
            if count >= _WORDS:
                reasons[page] = f"its text is like that of {self._titles[source]}, {self._which}"
        own = categories.of(pages)
        sizes = categories.count(own.found)
        for page, shared in _shared(own, categories.of(self._history)):
            cell, source = min(shared, key=lambda pair: (sizes[pair[0]], pair[1]))
            (name,) = self._view.category_names(own.found.values[[cell]])
            reasons[page] = f"in the category {name}, like {self._titles[source]}, {self._which}"
        return reasons

    def otherwise(self, pages: Ragged) -> list[str]:
        """What can be said of a page that nobody in the log has visited."""
        links: Array = self._view.count_links_to(pages)
        return [
            (
                f"{n:,} pages link to it"
                if n > 1
                else "a page links to it"
                if n
                else "it is in the catalogue"
            )
            + ", and it doesn't exist yet" * is_red
            for n, is_red in zip(
                links.tolist(), is_red_link(self._batch, pages).tolist(), strict=True
            )
        ]


def is_red_link(batch: Batch, pages: Ragged) -> Array:
    """Whether each page is known not to exist yet: bool, in the shape of `pages.values`."""
    view = batch.view.catalogue
    if not (view and view.has_every_page):
        return np.zeros(len(pages.values), bool)
    # A visit shows that a page exists, even if the catalogue is older.
    unvisited = (batch.view.count(pages) == 0) & ~batch.seen.pages.holds(pages)
    is_red: Array = (view.state(pages).revisions == 0) & unvisited
    return is_red


def _shared(own: Matches, theirs: Matches) -> Iterator[tuple[int, list[tuple[int, int]]]]:
    """Yield each page that shares values with its query's history.

    With it comes a pair for each: the value's index in `own`, and a history page that has it.
    """
    holders: dict[tuple[int, int], dict[int, None]] = {}
    rows = zip(theirs.found.owners.tolist(), theirs.found.values.tolist(), strict=True)
    for key, source in zip(rows, theirs.sources.tolist(), strict=True):
        holders.setdefault(key, {})[source] = None
    pairs: dict[int, dict[tuple[int, int], tuple[int, int]]] = {}
    for cell in np.flatnonzero(theirs.found.holds(own.found)).tolist():
        value = int(own.found.values[cell])
        for source in holders[own.found.owners[cell], value]:
            pairs.setdefault(int(own.sources[cell]), {})[value, source] = cell, source
    return ((page, list(found.values())) for page, found in pairs.items())
