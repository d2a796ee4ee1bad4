"""The two-stage ranker, which puts discovery and resurfacing in one list."""

from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import ClassVar, NamedTuple

import numpy as np
from pydantic import Field

from wikirecs import settings
from wikirecs.data.batch import Batch
from wikirecs.data.timeline import Timeline
from wikirecs.data.visits import Visits
from wikirecs.data.words import WORDS
from wikirecs.errors import InputError
from wikirecs.recommenders.base import ArrayRecommender
from wikirecs.recommenders.filling import fill, fill_with_latest, join, most_popular
from wikirecs.recommenders.ranker.boosting import boost
from wikirecs.recommenders.ranker.candidates import Signals, build_indexes, make_candidates
from wikirecs.recommenders.ranker.collaborative import Fitted, fit_signals, suits
from wikirecs.recommenders.ranker.training_set import make_training_set
from wikirecs.recommenders.ranker.trees import Trees
from wikirecs.recommenders.signals.base import PART, Sums, in_parts
from wikirecs.runtime.clock import to_time
from wikirecs.runtime.ragged import Array, Ragged
from wikirecs.splits.settings import Moment

# The values of `discovery` at which `recommend_balances` makes lists.
BALANCES = (-4.0, -2.0, 0.0, 2.0, 4.0, 6.0, 8.0)


class RankerSettings(settings.Settings):
    """The `[model.ranker]` settings."""

    discovery: float = Field(
        0, ge=-20, le=20,
        description="Added to the log-odds of pages that are new to the editor. Above 0 favours "
        "discovery, and below 0 resurfacing.",
    )  # fmt: skip
    as_of: bool = Field(
        True, description="Use what everyone did up to the query. Otherwise only the fit data."
    )
    learn_before: Moment = Field(
        "", description="Learn only from visits before this moment. Empty means all the fit data."
    )
    queries: int = Field(16_000, ge=1, description="Approximate cap on training queries.")
    trees: int = Field(200, ge=1, le=10_000, description="Rounds of boosting.")
    learning_rate: float = Field(0.1, gt=0, le=1, description="Shrinkage of each tree.")
    seed: int = Field(0, ge=0, description="Seeds the sampling of visits, pages and features.")


class _Odds(NamedTuple):
    """Each query's best candidates. The flat arrays have the shape of `pages.values`."""

    pages: Ragged
    values: Array
    is_new: Array


class Ranker(ArrayRecommender):
    """Candidates from the history and from every signal that suits the log, ordered by trees.

    The trees are gradient-boosted, with the top-one softmax loss of ListNet (Cao and others, 2007).
    docs/ranker.md gives the method.
    """

    Settings = RankerSettings
    settings: RankerSettings
    search: ClassVar = {
        "trees": [100, 200, 400],
        "learning_rate": [0.05, 0.1],
        "discovery": [0, 1, 2],
    }

    _own_timeline: Timeline | None = None
    _last_scored: tuple[Batch, _Odds] | None = None

    # Fitted state.
    popular: Array  # int32 pages, most editors first
    reads: Array  # bool: the first three fields of `Signals`
    signals: Fitted
    features: Array  # These three are the fields of `Trees`.
    thresholds: Array
    leaves: Array

    def fit(self, visits: Visits) -> None:
        chosen, self._own_timeline, self._last_scored = self.settings, None, None
        self.popular = most_popular(visits)
        if not chosen.as_of:
            self.editor, self.page, self.time = visits.editor, visits.page, visits.time
        task, baskets = visits.task, visits.by_editor.like(visits.steps + 1).tail(1).values.sum()
        several = baskets < 0.7 * len(visits) or task.window > 0
        self.reads = np.array([task.exclusion != "history", several, visits.has_times])
        everything, fits = visits, suits(visits)
        if chosen.learn_before:
            visits = visits.take(visits.time < to_time(datetime.fromisoformat(chosen.learn_before)))
            if not len(visits):
                raise InputError(
                    f"No visit is before model.ranker.learn_before, {chosen.learn_before}. "
                    "Choose a later moment, or leave it empty."
                )
        unfitted = Signals(*self.reads.tolist())
        training, earlier = make_training_set(
            visits, unfitted, fits, chosen.queries, chosen.as_of, chosen.seed
        )
        self.signals = fit_signals(everything, earlier) if fits else {}
        trees = boost(training, chosen.trees, chosen.learning_rate, chosen.seed)
        self.features, self.thresholds, self.leaves = trees

    def recommend(self, batch: Batch) -> Ragged:
        return self._lists(batch, self._odds(batch), self.settings.discovery)

    def recommend_both(self, batch: Batch) -> tuple[Ragged, Ragged]:
        odds, balance = self._odds(batch), self.settings.discovery
        return self._lists(batch, odds, balance), self._lists(batch.filtered(), odds, balance)

    def recommend_balances(self, batch: Batch) -> dict[float, Ragged]:
        """The plain lists for each of `BALANCES`. The batch last asked is not scored again."""
        return {balance: self._lists(batch, self._odds(batch), balance) for balance in BALANCES}

    def _odds(self, batch: Batch) -> _Odds:
        """The best k seen pages and the best k new ones, which hold the list of any balance."""
        last = self._last_scored  # Another thread may replace it at any time.
        if last and last[0] is batch:
            return last[1]
        viewed = self._with_view(batch)
        signals = Signals(*self.reads.tolist())._replace(fitted=self.signals)
        if signals.times and (batch.catalogue not in WORDS or len(batch) > PART):
            build_indexes(viewed.view, batch.catalogue)
        pages, *flat = zip(*in_parts(partial(self._score, signals), viewed), strict=True)
        odds = _Odds(Ragged.stack(pages), *map(np.concatenate, flat))
        self._last_scored = batch, odds
        return odds

    def _score(self, signals: Signals, batch: Batch) -> _Odds:
        found = make_candidates(batch, signals)
        scores = Trees(self.features, self.thresholds, self.leaves).predict(found.table())
        odds = Sums(found.pages, np.exp((found.prior + scores).clip(-60, 60)))
        best = join(*(odds.keep(found.is_new == new).top(batch.k).keys for new in (False, True)))
        at = found.pages.find(best)
        return _Odds(best, odds.values[at], found.is_new[at])

    def _lists(self, batch: Batch, odds: _Odds, balance: float) -> Ragged:
        shifted = odds.values * np.where(odds.is_new, np.exp(balance), 1)
        best = Sums(odds.pages, shifted).without(batch.excluded).top(batch.k)
        lists = best.keys.scored(np.log(best.values))
        if (lists.lengths == batch.k).all():
            return lists
        lists = batch.first(join(lists, batch.seen.pages))
        return fill(batch, fill_with_latest(self._with_view(batch), lists), self.popular)

    def _with_view(self, batch: Batch) -> Batch:
        """With the as-of view off, a view of the fit data takes its place."""
        if self.settings.as_of:
            return batch
        if not self._own_timeline:
            self._own_timeline = Timeline(
                Visits(self.editor, self.page, self.time, batch.catalogue)
            )
        return replace(batch, view=batch.view.limited_to(self._own_timeline))
