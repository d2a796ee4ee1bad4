"""The as-of view: what everyone did before each query's moment, and nothing from then on."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from wikirecs.ragged import Array
from wikirecs.visits import Visits


class Events(NamedTuple):
    """Visits in time order."""

    editor: Array
    page: Array
    time: Array


@dataclass(frozen=True, eq=False)
class Timeline:
    """The indexes behind the views of one split. Each is built when a model first needs it."""

    visits: Visits

    @cached_property
    def events(self) -> Events:
        order = np.argsort(self.visits.time, kind="stable")
        return Events(self.visits.editor[order], self.visits.page[order], self.visits.time[order])


class AsOfView:
    """Every method answers for a query of the batch, and hides all from its moment on."""

    def __init__(self, timeline: Timeline, moments: Array) -> None:
        self._timeline = timeline
        self._moments = moments

    def before(self, query: int) -> Events:
        """Everyone's visits before the moment of the batch's query number `query`."""
        events = self._timeline.events
        stop = np.searchsorted(events.time, self._moments[query])
        return Events(*(column[:stop] for column in events))
