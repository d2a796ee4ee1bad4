"""What a ranking metric is computed from."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from wikirecs.runtime.ragged import Array, Ragged


@dataclass(frozen=True, eq=False)
class Hits:
    """Where each query's list put each of its targets. Every query has at least one."""

    # From 1, and infinite for a target that is not listed.
    ranks: Ragged
    relevance: Array
    k: int

    @cached_property
    def rank(self) -> Array:
        """Each target's rank, which is infinite past k."""
        return np.where(self.ranks.values <= self.k, self.ranks.values, np.inf)

    @cached_property
    def count(self) -> Array:
        """Each query's number of hits."""
        return self.total(np.isfinite(self.rank))

    def total(self, values: Array) -> Array:
        """For each query, the sum of a value per target."""
        return np.bincount(self.ranks.owners, values, len(self.ranks))

    def place(self, keys: Array) -> Array:
        """Each target's place among its query's, from 1, by ascending key."""
        places = np.empty(len(keys))
        places[np.lexsort((keys, self.ranks.owners))] = self.ranks.positions + 1
        return places


class Metric(NamedTuple):
    label: str
    # A value between 0 and 1 for each query.
    measure: Callable[[Hits], Array]
    # Whether it tells anything when queries have one target, and when they have several.
    single: bool = True
    several: bool = True
