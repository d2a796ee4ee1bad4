"""Content-based recommendation by the words of titles."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from pydantic import Field

from wikirecs import settings
from wikirecs.data.batch import Batch
from wikirecs.data.words import words_of
from wikirecs.recommenders.signals.base import SignalRecommender, Sums, latest_pages
from wikirecs.runtime.ragged import Array, Ragged

# The search follows this many of a history's words, to this many of the newest pages with each.
_WORDS, _PAGES_PER_WORD = 30, 60
# This many of those get their exact cosine.
_RESCORED = 220


class TitlesSettings(settings.Settings):
    """The `[model.titles]` settings."""

    pages: int = Field(50, ge=1, le=1000, description="The history's latest pages to match.")
    fading: float = Field(0.5, ge=0, le=4, description="Recency decay exponent of those pages.")


class Titles(SignalRecommender):
    """Pages by the TF-IDF cosine of their title with the history's latest titles.

    The vector space model (Salton and Buckley, 1988), with IDF as of the query's moment.
    """

    Settings = TitlesSettings
    settings: TitlesSettings
    search: ClassVar = {"pages": [10, 50, 200], "fading": [0.25, 0.5, 1]}

    def signal(self, batch: Batch) -> Sums:
        starts = latest_pages(batch, self.settings.pages, self.settings.fading)
        profile = Vectors.of(batch, starts.keys).blend(starts.values)
        # The starts match themselves, and may all be excluded.
        pages = matches(batch, profile).top(self.settings.pages + _RESCORED).keys
        return Sums(pages, Vectors.of(batch, pages).dot(profile))


@dataclass(frozen=True, eq=False)
class Vectors:
    """The titles of each query's pages as unit vectors, weighted by IDF as of its moment."""

    words: Ragged  # a row for each query
    weights: Array
    # For each word, which of the `size` pages it is from; for each page, its length before scaling.
    sources: Array
    norms: Array

    @staticmethod
    def of(batch: Batch, pages: Ragged) -> "Vectors":
        """The vectors of `pages`, which has a row per query."""
        by_page = words_of(batch.catalogue).take(pages.values)
        words, sources = Ragged(by_page.offsets[pages.offsets], by_page.values), by_page.owners
        # Titles share many words, and each is looked up once for a query.
        first, idf = words.find(words), np.empty(len(sources))
        distinct = words.where(first == np.arange(len(first)))
        idf[distinct.values] = _idf(batch, words.select(distinct))
        idf = idf[first]
        norms = np.sqrt(np.bincount(sources, idf**2, len(by_page)))
        return Vectors(words, idf / norms[sources], sources, norms)

    def blend(self, weights: Array) -> Sums:
        """Each query's profile: the sum of its pages' vectors, with a weight per page."""
        return Sums.of(self.words, self.weights * weights[self.sources])

    def dot(self, profile: Sums) -> Array:
        """Each page's dot product with its query's profile: float64, shape (pages,)."""
        return self.total(self.weights * profile.at(self.words))

    def total(self, values: Array) -> Array:
        """Sum a value per word within each page: float64, shape (pages,)."""
        return np.bincount(self.sources, values, len(self.norms))


def matches(batch: Batch, profile: Sums) -> Sums:
    """Retrieve pages that have the profile's highest-weighted words, with a rough score."""
    top_words = Sums(profile.keys, profile.values * _idf(batch, profile.keys)).top(_WORDS)
    words = words_of(batch.catalogue)
    pages, sources = batch.view.tagged(words, top_words.keys, _PAGES_PER_WORD)
    sums = Sums.of(pages, top_words.values[sources])
    return Sums(sums.keys, sums.values / np.sqrt(words.lengths[sums.keys.values]))


def _idf(batch: Batch, words: Ragged) -> Array:
    having = batch.view.count_tagged(words_of(batch.catalogue), words)
    idf: Array = np.log((batch.view.n_pages()[words.owners] + 2) / (having + 1))
    return idf
