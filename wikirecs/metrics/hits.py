"""The input to a ranking metric, and the type of a metric."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from wikirecs.runtime.ragged import Array, Ragged


@dataclass(frozen=True, eq=False)
class Hits:
    """The rank of each query's targets in its list, with their relevance and the cutoff k.

    Every query has at least one target.
    """

    # Floats, a row per query: from 1, and infinite for a target that is not listed.
    ranks: Ragged
    # Shape (targets,), lined up with `ranks.values`.
    relevance: Array
    k: int

    @cached_property
    def rank(self) -> Array:
        """Each target's rank, which is infinite past k: float, shape (targets,)."""
        return np.where(self.ranks.values <= self.k, self.ranks.values, np.inf)

    @cached_property
    def count(self) -> Array:
        """Each query's number of hits in the top k: float64, shape (queries,)."""
        return self.total(np.isfinite(self.rank))

    def total(self, values: Array) -> Array:
        """Sum `values`, shape (targets,), within each query: float64, shape (queries,)."""
        return np.bincount(self.ranks.owners, values, len(self.ranks))

    def place(self, keys: Array) -> Array:
        """Each target's position in its query by ascending key, from 1: float64, (targets,)."""
        places = np.empty(len(keys))
        places[np.lexsort((keys, self.ranks.owners))] = self.ranks.positions + 1
        return places


class Metric(NamedTuple):
    """A ranking metric: its display name, its function, and the queries that it suits."""

    label: str
    # Returns a value between 0 and 1 for each query: float, shape (queries,).
    measure: Callable[[Hits], Array]
    # Whether it is informative when queries have one target, and when they have several.
    single: bool = True
    several: bool = True
