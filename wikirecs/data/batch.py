"""What a recommender is asked: histories, moments and exclusions, and never a target."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from wikirecs.data.as_of import AsOfView
from wikirecs.data.timeline import Timeline
from wikirecs.data.visits import Catalogue, Visits
from wikirecs.runtime.clock import FOREVER
from wikirecs.runtime.ragged import Array, Ragged

Exclusion = Literal["nothing", "current", "history"]


class Seen(NamedTuple):
    """Each history's distinct pages, latest first. The arrays line up with `pages.values`."""

    pages: Ragged
    visits: Array
    last_time: Array


@dataclass(frozen=True, eq=False)
class Batch:
    """Queries to answer together, at most one per editor. Row `i` of each field is query `i`."""

    editors: Array
    moments: Array
    history: Ragged  # pages, oldest first
    times: Ragged
    ratings: Ragged | None
    excluded: Ragged
    k: int
    view: AsOfView
    # It can run on past the fit's catalogue, when a history comes straight from a wiki.
    catalogue: Catalogue

    @staticmethod
    def of(
        known: Visits,
        editors: Array,
        ends: Array,
        moments: Array,
        exclusion: Exclusion,
        k: int,
        timeline: Timeline,
        burst_gap: int = FOREVER,
    ) -> "Batch":
        """Query `i` has as its history the visits of `editors[i]` before row `ends[i]`."""
        rows = Ragged.spans(known.by_editor.offsets[editors], ends)
        excluded = history = rows.like(known.page[rows.values])
        if exclusion != "history":
            # A basket of several pages has no current one, and a burst may have ended.
            has_current = (rows.lengths > 0) & (exclusion == "current")
            last = ends[has_current] - 1
            in_burst = moments[has_current] - known.time[last] < burst_gap
            has_current[has_current] = in_burst & (known.basket_starts(last) == last)
            excluded = history.tail(has_current)
        return Batch(
            editors,
            moments,
            history,
            rows.like(known.time[rows.values]),
            None if known.rating is None else rows.like(known.rating[rows.values]),
            excluded,
            k,
            AsOfView(timeline, moments),
            known.catalogue,
        )

    def __len__(self) -> int:
        return len(self.editors)

    def filtered(self) -> "Batch":
        """The same queries, with the whole history excluded."""
        return replace(self, excluded=self.history)

    @cached_property
    def seen(self) -> Seen:
        offsets, owners = self.history.offsets, self.history.owners
        cells = np.arange(len(owners))
        backwards = (offsets[:-1] + offsets[1:] - 1)[owners] - cells
        pages = self.history.like(self.history.values[backwards])
        latest = pages.find(pages)
        distinct = latest == cells
        visits = np.bincount(latest, minlength=len(cells))[distinct]
        return Seen(pages.keep(distinct), visits, self.times.values[backwards[distinct]])

    def first(self, candidates: Ragged | Iterable[ArrayLike]) -> Ragged:
        """Lists of each query's first k candidates, skipping exclusions and repeats."""
        pages = Ragged.of(candidates)
        return pages.keep(~self.excluded.holds(pages) & ~pages.repeats()).head(self.k)

    def best(self, candidates: Ragged | Iterable[ArrayLike], scores: ArrayLike) -> Ragged:
        """Lists of each query's k best candidates, given one flat array of their scores."""
        return self.first(Ragged.of(candidates).best_first(scores))
