"""Recommending along links."""

from typing import ClassVar

import numpy as np
from pydantic import Field

from wikirecs import settings
from wikirecs.data.batch import Batch
from wikirecs.data.catalogue_view import CatalogueView
from wikirecs.recommenders.signals.base import (
    SignalRecommender,
    Sums,
    catalogue_of,
    latest_pages,
    spread,
)
from wikirecs.runtime.clock import HOUR
from wikirecs.runtime.ragged import Array

# Of the pages that link to one page, this many of the latest are followed.
_LINKS_IN = 50


class LinksSettings(settings.Settings):
    """The `[model.links]` settings."""

    pages: int = Field(20, ge=1, le=200, description="The history's latest pages to start from.")
    fading: float = Field(1, ge=0, le=4, description="Recency decay exponent of those pages.")
    backward: float = Field(1, ge=0, description="Weight of links to those pages.")
    added: float = Field(2, ge=0, description="Extra weight of links that the editor just added.")


class Links(SignalRecommender):
    """Pages and red links that the history's latest pages link to, or are linked from.

    Each history page shares its weight among its links, divided by the root of their number, as in
    the link search of SuggestBot (Cosley and others, 2007).
    """

    Settings = LinksSettings
    settings: LinksSettings
    search: ClassVar = {"fading": [0.5, 1, 2], "backward": [0, 0.5, 1], "added": [0, 2, 8]}

    def signal(self, batch: Batch) -> Sums:
        chosen, view = self.settings, catalogue_of(batch)
        starts = latest_pages(batch, chosen.pages, chosen.fading)
        outward = LinksOut(batch, view, starts)
        weights = outward.weights + chosen.added * outward.added()
        return Sums.of(outward.pages, weights).plus(links_in(view, starts), chosen.backward)


class LinksOut:
    """The links on each query's `starts`. Its arrays have the shape of `pages.values`."""

    def __init__(self, batch: Batch, view: CatalogueView, starts: Sums) -> None:
        self.pages, self.sources, times, editors = view.links_from(starts.keys)
        self.weights = spread(starts.values, self.sources)
        self.hours = (batch.moments[self.pages.owners] - times) / HOUR
        self.is_own = editors == batch.editors[self.pages.owners]
        # The number of links that still stand from the same edit, for the editor's own.
        own = np.flatnonzero(self.is_own)
        edits = self.sources[own] << 32 | times[own] // 1_000_000 & 0xFFFFFFFF
        _, edit, counts = np.unique(edits, return_inverse=True, return_counts=True)
        self.together = np.ones(len(times))
        self.together[own] = counts[edit]

    def added(self) -> Array:
        """A weight for links that the editor added, which falls with their age and number."""
        weights: Array = self.is_own * ((1 + self.hours) * self.together) ** -0.5
        return weights


def links_in(view: CatalogueView, starts: Sums, limit: int = _LINKS_IN) -> Sums:
    """Score the pages that link to `starts`."""
    pages, sources = view.links_to(starts.keys, limit)
    degrees = view.count_links_to(starts.keys).clip(1)
    return Sums.of(pages, (starts.values / np.sqrt(degrees))[sources])
