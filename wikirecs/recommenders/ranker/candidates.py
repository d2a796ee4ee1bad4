"""Candidate generation and features for the ranker.

All is read from the history and the as-of view. So one function serves learning and ranking, and
a query from the fit period gets just the features that it would have had at the time.
"""

from functools import reduce
from typing import NamedTuple

import numpy as np

from wikirecs.data.batch import Batch
from wikirecs.recommenders.filling import join
from wikirecs.recommenders.ranker.content_features import ContentFeatures
from wikirecs.recommenders.ranker.history_features import Features, HistoryFeatures
from wikirecs.recommenders.signals.base import Sums, latest_pages, totals
from wikirecs.recommenders.signals.titles import Vectors, matches
from wikirecs.recommenders.signals.transitions import follow
from wikirecs.recommenders.signals.trending import trend
from wikirecs.runtime.clock import DAY, HOUR
from wikirecs.runtime.ragged import Array, Ragged


class Candidates(NamedTuple):
    """Each query's candidate pages. Flat arrays have the shape of `pages.values`."""

    pages: Ragged
    is_new: Array
    features: Features

    @property
    def table(self) -> Array:
        """The feature matrix: float32, shape (features, candidates)."""
        return np.array(list(self.features.values()), np.float32)

    @property
    def prior(self) -> Array:
        """Heuristic log-odds, which the trees correct: float64, shape (candidates,).

        With too little data to train on, these are the scores.
        """
        of = self.features
        evidence = of["title_lately"] + of["walk"] + of["transitions"] + of["trend"] / 100
        if "links_out" in of:
            evidence += (
                of["links_out"] + of["links_added"] + of["links_in"] + of["text_to_best"] * 0.3
            )
        repeat = (of["by_hours"] + of["by_steps"]) / 2
        prior: Array = np.log(np.where(self.is_new, 1e-4 + evidence / 100, repeat))
        return prior


def make_candidates(batch: Batch) -> Candidates:
    """Gather each query's candidates from every signal, and compute their features."""
    seen, history_features = batch.seen.pages, HistoryFeatures(batch)
    own, starts = history_features.of_pages(), latest_pages(batch, 100, 1)
    titles = _Titles(batch, starts)
    signals = {
        "transitions": follow(batch, latest_pages(batch, 30, 1), 5, 8, 1, arrivals=True),
        "walk": _walk(batch, starts),
        "trend": trend(batch, 1000),
    }
    proposals = [
        seen.head(30),
        Sums(seen, own["by_hours"]).top(30).keys,
        matches(batch, titles.ever).without(seen).top(50).keys,
        matches(batch, titles.now).without(seen).top(15).keys,
        *(signal.without(seen).top(30).keys for signal in signals.values()),
        batch.view.latest_pages(15),
    ]
    content = ContentFeatures(batch, batch.view.catalogue) if batch.view.catalogue else None
    pages = reduce(join, proposals + (content.proposals() if content else []))
    pages = pages.keep(~pages.repeats() & ~batch.excluded.holds(pages))
    place = seen.find(pages)

    popularity = np.log(batch.view.count(starts.keys, arrivals=True).clip(1))
    of_queries = history_features.of_queries() | {
        "popularity": totals(starts.keys, popularity) / (starts.keys.lengths + 1),
        "coherence": titles.coherence(),
    }
    features = {name: np.append(values, -1)[place] for name, values in own.items()}
    features |= {name: values[pages.owners] for name, values in of_queries.items()}
    features |= {name: signal.at(pages) for name, signal in signals.items()}
    features |= titles.features(pages, place < 0) | _activity(batch, pages, features["age"])
    # These go last, so that trees fitted without a catalogue still find their features.
    features |= content.of(pages, place < 0) if content else {}
    return Candidates(pages, place < 0, features)


class _Titles:
    """Title features, from the history's latest pages and their weights in `starts`."""

    def __init__(self, batch: Batch, starts: Sums) -> None:
        self.batch, self.starts = batch, starts
        self.vectors = vectors = Vectors.of(batch, starts.keys)
        self.now = vectors.blend(starts.values == 1)
        self.now = self.now.keep(self.now.values > 0)
        self.lately = vectors.blend(starts.values)
        self.ever = vectors.blend(np.sqrt(starts.values))
        self.uses = Sums.of(vectors.words, np.ones(len(vectors.weights)))

    def coherence(self) -> Array:
        """How much each history's titles share words: float64, shape (queries,)."""
        vectors, starts = self.vectors, self.starts
        shared = vectors.total((self.uses.at(vectors.words) > 1) * vectors.weights**2)
        whole = totals(starts.keys, starts.values) + 0.5
        return np.divide(totals(starts.keys, shared * starts.values), whole)

    def features(self, pages: Ragged, is_new: Array) -> Features:
        titles, own = Vectors.of(self.batch, pages), self.starts.at(pages)
        # A page of the history matches itself, which says nothing.
        uses = self.uses.at(titles.words) - (own > 0)[titles.sources]
        now = titles.dot(self.now)
        return {
            "title_now": now,
            "title_now_share": now / (totals(pages, now * is_new)[pages.owners] + 1e-3),
            "title_lately": (titles.dot(self.lately) - own).round(6).clip(0),
            "title_ever": (titles.dot(self.ever) - np.sqrt(own)).round(6).clip(0),
            "title_covered": titles.total((uses > 0) * titles.weights**2),
            "title_common": titles.total(np.log1p(uses) * titles.weights**2),
            "title_rarity": titles.total((uses > 0) * titles.weights) * titles.norms,
            "title_length": titles.norms,
        }


def _walk(batch: Batch, starts: Sums) -> Sums:
    """Score the latest pages of the editors who most recently arrived at `starts`."""
    found = batch.view.visits_to(starts.keys, 8, arrivals=True)
    shares = starts.values / batch.view.count(starts.keys, arrivals=True).clip(1)
    editors = Sums.of(found.pages.like(found.editors), shares[found.sources])
    editors = editors.keep(editors.keys.values != batch.editors[editors.keys.owners]).top(15)
    found = batch.view.visits_by(editors.keys, 60)
    shares = editors.values / np.sqrt(np.bincount(found.sources, minlength=len(editors.values)))
    return Sums.of(found.pages, shares[found.sources])


def _activity(batch: Batch, pages: Ragged, own_age: Array) -> Features:
    """Features of everyone's recent visits. `own_age` is hours since the editor's own last."""
    view, now = batch.view, batch.moments
    last, quiet = view.visits_to(pages, 3), np.full(len(pages.values), 1e6)
    age = (now[last.pages.owners] - last.times) / HOUR
    by_others = last.editors != batch.editors[last.pages.owners]
    np.minimum.at(quiet, last.sources[by_others], age[by_others])
    editors = view.count(pages, arrivals=True)
    return {
        "others_quiet": quiet,
        "others_since": np.bincount(last.sources, age < own_age[last.sources], len(quiet)),
        "editors": editors,
        "loyalty": view.count(pages) / editors.clip(1),
        "visits_in_an_hour": view.count(pages, now - HOUR),
        "editors_in_a_day": view.count(pages, now - DAY, arrivals=True),
        "editors_in_a_month": view.count(pages, now - 30 * DAY, arrivals=True),
    }
