"""The ranker's candidates and features from the catalogue: links, categories and text."""

import numpy as np

from wikirecs.data.batch import Batch
from wikirecs.data.catalogue_view import CatalogueView
from wikirecs.recommenders.ranker.history_features import Features, relative
from wikirecs.recommenders.signals import categories, text
from wikirecs.recommenders.signals.base import Sums, latest_pages, spread, totals
from wikirecs.recommenders.signals.links import LinksOut, links_in
from wikirecs.runtime.clock import HOUR
from wikirecs.runtime.ragged import Array, Ragged

# How many new pages each signal proposes.
_PROPOSED = {"links_out": 50}
_USUALLY_PROPOSED = 25
# These are also given as a share of the query's best new page's.
_RELATIVE = ("links_out", "links_added", "links_in", "co_cited", "same_links", "categories", "text")


class ContentFeatures:
    """Scores pages from the content of each history's latest pages."""

    def __init__(self, batch: Batch, view: CatalogueView) -> None:
        self.batch, self.view = batch, view
        self.starts = starts = latest_pages(batch, 20, 1)
        out, citing = LinksOut(batch, view, starts), links_in(view, starts)
        cited, changes = Sums.of(out.pages, out.weights), view.latest_changes(100)
        self.from_current = Sums.of(out.pages, out.weights * (starts.values[out.sources] == 1))
        self.categories = categories.category_profile(view, starts)
        self.query = text.text_query(view, latest_pages(batch, 8, 1))
        self.signals = {
            "links_out": cited,
            "links_added": Sums.of(out.pages, out.added()),
            "links_in": citing,
            "co_cited": self._linked_from(citing.top(10)),
            "same_links": links_in(view, cited.top(25), 25),
            "two_links": self._linked_from(cited.top(10)),
            "in_categories": categories.members(view, self.categories, 50),
            "text_search": text.search(view, self.query),
            "changes": Sums.of(changes, 1 / (1 + changes.positions)),
        }

    def proposals(self) -> list[Ragged]:
        """Each signal's best new pages."""
        seen = self.batch.seen.pages
        return [
            sums.keep(sums.values > 0)
            .without(seen)
            .top(_PROPOSED.get(name, _USUALLY_PROPOSED))
            .keys
            for name, sums in self.signals.items()
        ]

    def of(self, pages: Ragged, is_new: Array) -> Features:
        """Features of candidates, each in the shape of `pages.values`."""
        view = self.view
        features = {name: signal.at(pages) for name, signal in self.signals.items()} | {
            "links_from_current": self.from_current.at(pages),
            "categories": categories.category_scores(view, self.categories, pages),
            "text": text.bm25(view, self.query, pages, k1=1.2, b=0.75),
        }
        features |= relative(features, _RELATIVE, pages, is_new)
        features |= {name: values[pages.owners] for name, values in self._creations().items()}
        state, now = view.state(pages), self.batch.moments[pages.owners]
        return features | {
            "revisions": state.revisions,
            "size": state.size,
            "since_created": np.where(state.revisions, (now - state.created) / HOUR, -1),
            "since_changed": np.where(state.revisions, (now - state.changed) / HOUR, -1),
            "in_degree": view.count_links_to(pages),
            "is_redirect": view.resolve(pages) != pages.values,
        }

    def _linked_from(self, pages: Sums) -> Sums:
        links = self.view.links_from(pages.keys)
        return Sums.of(links.pages, spread(pages.values, links.sources))

    def _creations(self) -> Features:
        """How much of the editor's latest work was writing new pages, each of shape (queries,)."""
        starts, (pages, _, last_time) = self.starts, self.batch.seen
        state = self.view.state(starts.keys)
        visited = pages.like(last_time).head(starts.keys.lengths).values
        created = starts.values * ((state.revisions > 0) & (state.created >= visited))
        return {
            "creates": totals(starts.keys, created) / (totals(starts.keys, starts.values) + 0.5),
            "created_current": totals(starts.keys, created == 1),
        }
