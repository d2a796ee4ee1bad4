"""Content-based recommendation by the opening of each page's text."""

from typing import ClassVar

import numpy as np
from pydantic import Field

from wikirecs import settings
from wikirecs.data.batch import Batch
from wikirecs.data.catalogue_view import CatalogueView
from wikirecs.recommenders.signals.base import SignalRecommender, Sums, catalogue_of, latest_pages
from wikirecs.runtime.kernel import kernel
from wikirecs.runtime.ragged import Array, Ragged

# The search follows this many of a history's words, to this many of the newest pages with each.
_WORDS, _PAGES_PER_WORD = 40, 50
# This many of those get their exact score.
_RESCORED = 120


class TextSettings(settings.Settings):
    """The `[model.text]` settings."""

    pages: int = Field(10, ge=1, le=200, description="The history's latest pages to match.")
    fading: float = Field(1, ge=0, le=4, description="Recency decay exponent of those pages.")
    k1: float = Field(1.2, ge=0, description="BM25's K1: higher lets repeated words count more.")
    b: float = Field(0.75, ge=0, le=1, description="BM25's B: higher discounts long texts more.")


class Text(SignalRecommender):
    """Pages by the BM25 score of their opening, with the history's latest openings as the query.

    score = Σ weight · idf · n (k1 + 1) / (n + k1 (1 − b + b · length / mean length)), over the
    query's words, of which the page has n (Robertson and Zaragoza, 2009).
    """

    Settings = TextSettings
    settings: TextSettings
    search: ClassVar = {"pages": [3, 10, 30], "fading": [0.5, 1, 2], "b": [0.25, 0.75]}

    def signal(self, batch: Batch) -> Sums:
        view, chosen = catalogue_of(batch), self.settings
        query = text_query(view, latest_pages(batch, chosen.pages, chosen.fading))
        pages = search(view, query).top(chosen.pages + _RESCORED).keys
        return Sums(pages, bm25(view, query, pages, chosen.k1, chosen.b))


def text_query(view: CatalogueView, starts: Sums) -> Sums:
    """Each query's words, weighted by its `starts` and by IDF as of its moment."""
    words, sources = view.words.of(starts.keys)
    once = (np.diff(words.values, prepend=0) != 0) | (np.diff(sources, prepend=-1) != 0)
    sums = Sums.of(words.keep(once), starts.values[sources[once]])
    having, texts = view.words.count(sums.keys), view.text_statistics()[0][sums.keys.owners]
    return Sums(sums.keys, sums.values * np.log1p((texts - having + 0.5) / (having + 0.5)))


def search(view: CatalogueView, query: Sums) -> Sums:
    """Retrieve pages that have the query's highest-weighted words, with a rough score."""
    top = query.top(_WORDS)
    pages, sources = view.words.pages_with(top.keys, _PAGES_PER_WORD)
    return Sums.of(pages, top.values[sources])


def bm25(view: CatalogueView, query: Sums, pages: Ragged, k1: float, b: float) -> Array:
    """Each page's BM25 score: float64, in the shape of `pages.values`."""
    words = view.words.by_page(pages)
    norms = k1 * (1 - b + b * words.lengths / view.text_statistics()[1][pages.owners].clip(1))
    places = query.keys.find(Ragged(words.offsets[pages.offsets], words.values))
    return (k1 + 1) * _sum_terms(
        words.offsets, words.values, places, np.append(0, query.values), norms
    )


@kernel
def _sum_terms(offsets: Array, words: Array, places: Array, weights: Array, norms: Array) -> Array:
    """Σ weight · n / (n + norm) over each page's sorted words. Place p has `weights[p + 1]`."""
    sums = np.zeros(len(norms))
    for page in range(len(norms)):
        count, stop, total = 0, np.uint64(offsets[page + 1]), 0.0
        for cell in range(np.uint64(offsets[page]), stop):
            following = cell + np.uint64(1)
            is_last = (following == stop) | (
                words[min(following, stop - np.uint64(1))] != words[cell]
            )
            count += 1
            total += is_last * weights[np.uint64(places[cell] + 1)] * count / (count + norms[page])
            count *= 1 - is_last
        sums[page] = total
    return sums
