"""The input to a recommender: histories, moments and exclusions, and never a target."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from wikirecs.data.as_of import AsOfView
from wikirecs.data.task import Task
from wikirecs.data.timeline import Timeline
from wikirecs.data.visits import OPTIONAL, Catalogue, Visits
from wikirecs.runtime.ragged import Array, Ragged

_PER_VISIT = ("history", "times", "ratings", "baskets", "edits", "seconds")
_PER_QUERY = ("editors", "moments", "excluded", "view", *_PER_VISIT)


class Seen(NamedTuple):
    """Each history's distinct pages, latest first, with their visit counts and last times.

    Pages are int32. `visits` and `last_time` are int64, in the shape of `pages.values`.
    """

    pages: Ragged
    visits: Array
    last_time: Array


@dataclass(frozen=True, eq=False)
class Batch:
    """Queries to answer together. Row `i` of each field is query `i`.

    Only built-in models get several queries of one editor.
    """

    editors: Array  # int32, shape (queries,)
    moments: Array  # int64 microseconds, shape (queries,)
    history: Ragged  # int32 pages, oldest first
    times: Ragged  # int64 microseconds, in the shape of `history`
    ratings: Ragged | None  # float64, in the shape of `history`
    excluded: Ragged  # int32 pages that must not be recommended
    k: int  # the longest list wanted
    view: AsOfView
    # It can be larger than the catalogue at fit time, when a history comes straight from a wiki.
    catalogue: Catalogue
    # int32 basket numbers, ascending, in the shape of `history`. None if no visits are tied.
    baskets: Ragged | None = None
    # int32, in that shape too: as in `Visits`. Under `window`, the last visit counts as one edit.
    edits: Ragged | None = None
    seconds: Ragged | None = None

    @staticmethod
    def of(
        known: Visits,
        editors: Array,
        ends: Array,
        moments: Array,
        task: Task,
        k: int,
        timeline: Timeline,
    ) -> "Batch":
        """Build a batch. Query `i`'s history is the visits of `editors[i]` before row `ends[i]`.

        `editors`, `ends` and `moments` have shape (queries,).
        """
        rows = Ragged.spans(known.by_editor.offsets[editors], ends)
        excluded = history = rows.like(known.page[rows.values])
        if task.exclusion != "history":
            # A basket of several pages has no current one, and a burst may have ended.
            has_current = (rows.lengths > 0) & (task.exclusion == "current")
            last = ends[has_current] - 1
            in_burst = moments[has_current] - known.time[last] < task.burst_gap
            has_current[has_current] = in_burst & (known.basket_starts(last) == last)
            excluded = history.tail(has_current)
        ratings, baskets, edits, seconds = (
            rows.like(known.optional[name][rows.values]) if name in known.optional else None
            for name in OPTIONAL
        )
        if task.window and edits is not None and seconds is not None:
            hide_last_bursts(edits, seconds)
        times, view = rows.like(known.time[rows.values]), AsOfView(timeline, moments)
        return Batch(
            editors,
            moments,
            history,
            times,
            ratings,
            excluded,
            k,
            view,
            known.catalogue,
            baskets,
            edits,
            seconds,
        )

    def __len__(self) -> int:
        return len(self.editors)

    def take(self, queries: Array) -> "Batch":
        """The queries at these indices."""
        parts = {name: getattr(self, name) for name in _PER_QUERY}
        return replace(self, **{n: p.take(queries) for n, p in parts.items() if p is not None})

    def latest(self, count: int) -> "Batch":
        """The same queries, with only the last `count` visits of each history."""
        if self.history.lengths.max(initial=0) <= count:
            return self
        cells = self.history.like(np.arange(len(self.history.values))).tail(count)
        parts = {name: getattr(self, name) for name in _PER_VISIT}
        return replace(self, **{n: p.select(cells) for n, p in parts.items() if p is not None})

    @cached_property
    def steps_back(self) -> Array:
        """How many baskets each visit is before the last: int64, shape of `history.values`."""
        history = self.history
        steps = history.positions if self.baskets is None else self.baskets.values.astype(np.int64)
        return history.like(steps).below_last()

    def filtered(self) -> "Batch":
        """The same queries, with the whole history excluded."""
        return replace(self, excluded=self.history)

    @cached_property
    def seen(self) -> Seen:
        """Each history's distinct pages, latest first, with their visit counts and last times."""
        offsets, owners = self.history.offsets, self.history.owners
        cells = np.arange(len(owners))
        backwards = (offsets[:-1] + offsets[1:] - 1)[owners] - cells
        pages = self.history.like(self.history.values[backwards])
        latest = pages.find(pages)
        distinct = latest == cells
        visits = np.bincount(latest, minlength=len(cells))[distinct]
        return Seen(pages.keep(distinct), visits, self.times.values[backwards[distinct]])

    def first(self, candidates: Ragged | Iterable[ArrayLike]) -> Ragged:
        """Each query's first k candidates, skipping exclusions and repeats: int32, a row each."""
        pages = Ragged.of(candidates)
        return pages.keep(~self.excluded.holds(pages) & ~pages.repeats()).head(self.k)

    def best(self, candidates: Ragged | Iterable[ArrayLike], scores: ArrayLike) -> Ragged:
        """Each query's k best candidates, skipping exclusions and repeats: int32, a row each.

        `scores` is one flat array, with a score for each candidate of each query.
        """
        return self.first(Ragged.of(candidates).best_first(scores))


def hide_last_bursts(edits: Ragged, seconds: Ragged) -> None:
    """Make each row's last visit one edit, since its burst may have gone on past a cut."""
    last = edits.offsets[1:][edits.lengths > 0] - 1
    edits.values[last], seconds.values[last] = 1, 0
