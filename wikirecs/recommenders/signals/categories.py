"""Recommending within categories."""

from typing import ClassVar

import numpy as np
from pydantic import Field

from wikirecs import settings
from wikirecs.data.batch import Batch
from wikirecs.data.catalogue_view import CatalogueView
from wikirecs.recommenders.signals.base import SignalRecommender, Sums, catalogue_of, latest_pages
from wikirecs.runtime.ragged import Array, Ragged

# The search follows this many of a history's categories, to this many of the newest pages in each.
_CATEGORIES, _PAGES_PER_CATEGORY = 20, 100
# This many of those get their exact score.
_RESCORED = 220


class CategoriesSettings(settings.Settings):
    """The `[model.categories]` settings."""

    pages: int = Field(20, ge=1, le=1000, description="The history's latest pages to match.")
    fading: float = Field(1, ge=0, le=4, description="Recency decay exponent of those pages.")


class Categories(SignalRecommender):
    """Pages by the categories that they share with the history's latest pages.

    A category counts by the inverse root of its size, like a common neighbour in the index of
    Adamic and Adar (2003).
    """

    Settings = CategoriesSettings
    settings: CategoriesSettings
    search: ClassVar = {"pages": [10, 20, 100], "fading": [0.5, 1, 2]}

    def signal(self, batch: Batch) -> Sums:
        view, chosen = catalogue_of(batch), self.settings
        profile = category_profile(view, latest_pages(batch, chosen.pages, chosen.fading))
        pages = members(view, profile).top(chosen.pages + _RESCORED).keys
        return Sums(pages, category_scores(view, profile, pages))


def category_profile(view: CatalogueView, starts: Sums) -> Sums:
    """Each query's categories, weighted by its `starts` and by their inverse root size."""
    categories, sources = view.categories.of(starts.keys)
    sums = Sums.of(categories, starts.values[sources])
    return Sums(sums.keys, sums.values / np.sqrt(view.categories.count(sums.keys)))


def members(view: CatalogueView, profile: Sums, limit: int = _PAGES_PER_CATEGORY) -> Sums:
    """Retrieve pages in the profile's highest-weighted categories, with a rough score."""
    top = profile.top(_CATEGORIES)
    pages, sources = view.categories.pages_with(top.keys, limit)
    return Sums.of(pages, top.values[sources])


def category_scores(view: CatalogueView, profile: Sums, pages: Ragged) -> Array:
    """Each page's sum of the profile's weights: float64, in the shape of `pages.values`."""
    categories, sources = view.categories.of(pages)
    return np.bincount(sources, profile.at(categories), len(pages.values))
