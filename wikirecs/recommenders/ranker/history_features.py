"""Features from the editor's own history. Times are in hours."""

from collections.abc import Iterable

import numpy as np

from wikirecs.data.batch import Batch
from wikirecs.recommenders.baselines.decay import ages
from wikirecs.recommenders.signals.base import Sums, totals
from wikirecs.runtime.ragged import Array, Ragged

Features = dict[str, Array]

# A longer pause than this ends a session.
_SESSION_GAP = 1.0
# Stands for the pause before an editor's first visit.
_FOREVER = 1e6
# Keeps ratios of times finite.
_INSTANT = 0.01


def relative(features: Features, names: Iterable[str], pages: Ragged, is_new: Array) -> Features:
    """Each named feature over that of the query's best new page, as `NAME_to_best`."""
    filled, shares = pages.lengths > 0, {}
    for name in names:
        best = np.maximum.reduceat(features[name] * is_new, pages.offsets[:-1][filled])
        shares[f"{name}_to_best"] = features[name] / np.repeat(
            best.clip(1e-9), pages.lengths[filled]
        )
    return shares


class HistoryFeatures:
    """Computes history features. Its arrays have the shape of `batch.history.values`."""

    def __init__(self, batch: Batch) -> None:
        self.history, self.seen = batch.history, batch.seen
        cells = np.arange(len(self.history.values))
        # The page, as its place in `seen.pages.values`.
        self.page = self.seen.pages.find(self.history)
        # The last visit of the same history, whose basket is 1 step from the moment.
        self.current = self.history.offsets[1:][self.history.owners] - 1
        self.is_last, self.steps = self.current == cells, batch.steps_back + 1
        self.weight = self.steps**-0.5
        self.places = self.history.positions
        self.age, none = ages(batch), np.zeros(len(cells))
        self.edits = none + 1 if batch.edits is None else batch.edits.values
        self.duration = none if batch.seconds is None else batch.seconds.values / 3600
        self.pause_before = np.where(self.places, np.roll(self.age, 1) - self.age, _FOREVER)
        self.pause_after = self.age - np.where(self.is_last, 0, np.roll(self.age, -1))
        # From 0 to 1: how like the present pause the one before the visit was.
        ratio = (self.pause_before + _INSTANT) / (self.age[self.current] + _INSTANT)
        self.pause_similarity = np.exp(-(np.log(ratio) ** 2) / 2)

        by_page, bounds = np.argsort(self.page, kind="stable"), np.cumsum(self.seen.visits)
        # Each page's first and last visit.
        self.first, self.last = by_page[bounds - self.seen.visits], by_page[bounds - 1]
        # Steps since the previous visit to the same page, or 0.
        self.stride = np.empty_like(cells)
        self.stride[by_page] = by_page - np.roll(by_page, 1)
        self.stride[self.first] = 0

    def of_queries(self) -> Features:
        """Features of the editor's state and repeat rates, each of shape (queries,)."""
        history, stride, is_current = self.history, self.stride, self.is_last
        lately = totals(history, 1 / self.steps) + 0.5
        alike = self.pause_similarity * self.steps**-0.3
        moves = history.like(self.steps).keep(stride != 1).tail(1)
        return {
            "run": totals(moves, moves.values),
            "stays": (totals(history, alike * (stride == 1)) + 0.25)
            / (totals(history, alike) + 0.5),
            "idle": totals(history, is_current * self.age),
            "idle_since_edit": totals(history, is_current * (self.age - self.duration)),
            "current_edits": totals(history, is_current * self.edits),
            "last_pause": totals(history, is_current * self.pause_before),
            "session": totals(history, self.age < _SESSION_GAP),
            "history": history.lengths,
            "stride": totals(history, is_current * stride),
            "returns": totals(history, stride > 0) / (history.lengths + 1),
            "returns_lately": totals(history, (stride > 0) * _power(0.8, self.steps)),
            "repeats": totals(history, (stride == 1) / self.steps) / lately,
            "bounces": totals(history, (stride == 2) / self.steps) / lately,
        }

    def of_pages(self) -> Features:
        """Features of each history page, in the shape of `batch.seen.pages.values`."""
        return self._frequency() | self._timing() | self._sequence() | self._effort()

    def _frequency(self) -> Features:
        """Visit counts, under several kinds of decay."""
        visits, steps = self.seen.visits, self.steps
        # The pages of one basket share a rank.
        pages, ranks = self.seen.pages, np.cumsum(np.diff(steps[self.last], prepend=0) != 0)
        by_hours = (1 + self.age) ** -0.5
        # A visit is timed at its first edit, so the pause after it shows how long the work took.
        work = np.log1p(60 * np.minimum(self.pause_after, _SESSION_GAP / 2))
        return {
            "recency": ranks - ranks[pages.offsets[pages.owners]] + 1,
            "visits": visits,
            "first_place": self.places[self.first],
            "density": visits / (steps[self.first] + 1),
            "by_few_steps": self._total(_power(0.7, steps)),
            "by_many_steps": self._total(_power(0.95, steps)),
            "by_steps": self._share(1 / steps),
            "by_minutes": self._share(1 / (2 * _INSTANT + self.age)),
            "by_hours": self._share(by_hours),
            "by_work": self._share(work * by_hours),
            "lead_by_steps": self._lead(self._total(1 / steps)),
            "lead_by_visits": self._lead(visits),
        }

    def _timing(self) -> Features:
        """Time since the page's visits, against the editor's pauses and sessions."""
        age, last, weight = self.age, self.last, self.weight
        idle, opens = age[self.current], self.pause_before > _SESSION_GAP
        session = np.cumsum(opens)
        sessions_ago = session[self.current] - session + (idle > _SESSION_GAP)
        previous = np.arange(len(age)) - self.stride
        first_in_session = (session != session[previous]) | (self.stride == 0)
        usual_wait = (age[self.first] - age[last]) / np.maximum(self.seen.visits - 1, 1)
        return {
            "age": age[last],
            "age_when_idle": age[last] - idle[last],
            "age_in_idles": (age[last] + _INSTANT) / (idle[last] + _INSTANT),
            "overdue": (age[last] + _INSTANT) / (usual_wait + _INSTANT),
            "pause_before": self.pause_before[last],
            "pause_after": self.pause_after[last],
            "sessions_ago": sessions_ago[last],
            "by_sessions": self._total(first_in_session * _power(0.7, sessions_ago)),
            "share_of_sessions": self._total(first_in_session * _power(0.93, sessions_ago))
            / totals(self.history, opens * _power(0.93, sessions_ago))[self.seen.pages.owners],
            "opens_sessions": self._share(opens * weight),
            "after_like_pauses": self._share(self.pause_similarity * weight),
        }

    def _sequence(self) -> Features:
        """How often the page followed or preceded the current one."""
        cells, weight = np.arange(len(self.page)), self.weight
        at_current = self.page == self.page[self.current]
        # Steps since the history was last on its current page, or 0.
        since = cells - np.maximum.accumulate(np.where(at_current, cells, -1))
        since[since > self.places] = 0
        follows = np.roll(at_current, 1) & (self.places > 0)
        at_previous = self.page == self.page[self.current - 1]
        follows_both = follows & np.roll(at_previous, 2) & (self.places > 1)
        strides = Sums.of(self.history.like(self.stride.astype(np.int32)), weight)
        return {
            "follows": self._share(follows * weight),
            "follows_both": self._total(follows_both * weight),
            "follows_soon": self._share((since > 0) * weight / np.maximum(since, 1)),
            "precedes": self._total(np.roll(at_current, -1) * (self.steps > 2) * weight),
            "usual_stride": strides.at(
                self.seen.pages.like(self.steps[self.last].astype(np.int32))
            ),
        }

    def _effort(self) -> Features:
        """How many edits the page's visits had, and how long they took."""
        edits, duration, last = self.edits, self.duration, self.last
        return {
            "edits": self._total(edits),
            "edits_per_visit": self._total(edits) / self.seen.visits,
            "first_edits": edits[self.first],
            "last_edits": edits[last],
            "edits_by_hours": self._share(np.log1p(edits) / np.sqrt(1 + self.age)),
            "edits_by_steps": self._share(edits / self.steps),
            "hours_worked": self._total(np.minimum(duration, _SESSION_GAP)),
            "last_duration": duration[last],
            "age_of_edit": self.age[last] - duration[last],
            "pause_after_edit": self.pause_after[last] - duration[last],
        }

    def _total(self, values: Array) -> Array:
        return np.bincount(self.page, values, len(self.first))

    def _share(self, values: Array) -> Array:
        whole = totals(self.history, values)[self.seen.pages.owners]
        return np.divide(self._total(values), np.maximum(whole, 1e-30))

    def _lead(self, values: Array) -> Array:
        """Each page's value, over the best of its history's apart from the current page."""
        pages, best = self.seen.pages, np.full(len(self.history), 1e-30)
        values = np.where(pages.positions, values, 0.0)
        np.maximum.at(best, pages.owners, values)
        lead: Array = values / best[pages.owners]
        return lead


def _power(base: float, counts: Array) -> Array:
    """Through a table, since powers that underflow are slow."""
    powers: Array = base ** np.arange(counts.max(initial=0) + 1)
    return powers.take(counts)
