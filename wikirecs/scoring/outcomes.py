"""Each target's rank under each model, pooled over folds. All scores are computed from this."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from wikirecs.data.predictions import Predictions
from wikirecs.metrics import METRICS
from wikirecs.metrics.hits import Hits
from wikirecs.runtime.ragged import Array, Ragged
from wikirecs.scoring.statistics import Sample
from wikirecs.splits.split import Split

SUBSETS = ("all", "discovery", "resurfacing")
BALANCE = "hit at balance "
# Follows a model's name for each of its seeds after the first, as in `als#2`.
_SEED = re.compile(r"#\d+(?=(@\w+)?$)")


@dataclass(frozen=True, eq=False)
class Fold:
    """One split, with every contender's predictions."""

    split: Split
    predictions: Mapping[str, Predictions]
    # Where only some queries are scored: each query's weight, which is 0 for the others.
    weight: Array | None = None
    # For a contender with several seeds, the lists of those after the first.
    repeats: Mapping[str, Sequence[Ragged]] = field(default_factory=dict)

    @staticmethod
    def of(
        split: Split, predictions: Mapping[str, Predictions], weight: Array | None = None
    ) -> "Fold":
        """From predictions among which a model's further seeds have names such as `als#2`."""
        firsts: dict[str, Predictions] = {}
        repeats: dict[str, list[Ragged]] = {}
        for name, made in predictions.items():
            if (
                (first := _SEED.sub("", name)) in firsts
                and first != name
                and made.lists is not None
            ):
                repeats.setdefault(first, []).append(made.lists)
            else:
                firsts[name] = made
        return Fold(split, firsts, weight, repeats)

    @property
    def weights(self) -> Array:
        """Each query's weight: float64, shape (queries,)."""
        return self.split.queries.weight if self.weight is None else self.weight

    @cached_property
    def lists(self) -> dict[str, Ragged]:
        """The lists of each contender that has any."""
        return {name: a.lists for name, a in self.predictions.items() if a.lists is not None}

    @cached_property
    def listed_is_seen(self) -> dict[str, Array]:
        """For each contender's listed pages, whether the query's history holds them."""
        return {name: self.split.seen(lists) for name, lists in self.lists.items()}


@dataclass(frozen=True, eq=False)
class Outcomes:
    """Columns with a row per target, query by query.

    A model's columns are `(model, "rank")`, `(model, "seen")` and `(model, "rating")`.
    """

    columns: dict[str | tuple[str, str], Array]
    average: str = "editor"

    @staticmethod
    def of(fold: Fold, average: str = "editor") -> "Outcomes":
        """Compute one fold's outcomes. `average` is `editor` or `query`."""
        split, queries, targets = fold.split, fold.split.queries, fold.split.targets
        query = targets.owners
        columns: dict[str | tuple[str, str], Array] = {
            "fold": np.full(len(query), split.snapshot.rules.fold),
            "query": query,
            "target": np.arange(len(query)),
            "editor": queries.editor[query],
            "moment": queries.moment[query],
            "weight": fold.weights[query],
            "page": targets.values,
            "relevance": np.ones(len(query)) if split.ratings is None else split.ratings,
            "seen": split.seen(targets),
            "knowable": split.knowable(targets),
            "fitted": split.fit.editors_per_page[targets.values] > 0,
        }
        if split.content:
            columns["visited"] = split.knowable(targets, catalogue=False)
        if split.ratings is not None and split.fit.rating is not None:
            ends = np.append(split.ratings, [split.fit.rating.min(), split.fit.rating.max()])
            columns["lowest_rating"] = np.full(len(query), ends.min())
            columns["highest_rating"] = np.full(len(query), ends.max())
        for name, lists in fold.lists.items():
            # A miss is found at -1, which is the infinite rank.
            columns[name, "rank"] = np.append(fold.predictions[name].ranks, np.inf)[
                lists.find(targets)
            ]
            seen = np.bincount(lists.owners, fold.listed_is_seen[name], len(lists))
            columns[name, "seen"] = (seen / np.maximum(lists.lengths, 1))[query]
        for name, repeats in fold.repeats.items():
            ranks = [
                np.append(lists.positions + 1, np.inf)[lists.find(targets)] for lists in repeats
            ]
            columns[name, "further ranks"] = np.column_stack(ranks)
        for name, predictions in fold.predictions.items():
            if predictions.ratings is not None:
                columns[name, "rating"] = predictions.ratings.values
            for balance, lists in predictions.balances.items():
                columns[name, f"{BALANCE}{balance}"] = lists.holds(targets)
        return Outcomes(columns, average)

    @staticmethod
    def pool(folds: "Sequence[Outcomes]") -> "Outcomes":
        """The scored targets of all folds."""
        first = folds[0]
        columns = {name: np.concatenate([fold[name] for fold in folds]) for name in first.columns}
        return replace(first, columns=columns).where(columns["weight"] > 0)

    def __len__(self) -> int:
        return len(self["query"])

    def __getitem__(self, column: str | tuple[str, str]) -> Array:
        return self.columns[column]

    def models(self, column: str = "rank") -> list[str]:
        """The contenders that have this column."""
        return [key[0] for key in self.columns if isinstance(key, tuple) and key[1] == column]

    def where(self, mask: Array) -> "Outcomes":
        """Filter the targets by a boolean mask of shape (targets,)."""
        rows = np.flatnonzero(mask)
        return replace(self, columns={name: values[rows] for name, values in self.columns.items()})

    @cached_property
    def subsets(self) -> "dict[str, Outcomes]":
        """The outcomes of `all`, `discovery` and `resurfacing` targets."""
        parts = self, self.where(~self["seen"]), self.where(self["seen"])
        return dict(zip(SUBSETS, parts, strict=True))

    @cached_property
    def starts(self) -> Array:
        """The row at which each query starts: int64, shape (queries,)."""
        return np.flatnonzero(np.diff((self["fold"] << 40) + self["query"], prepend=-1))

    @cached_property
    def sample(self) -> Sample:
        """The queries, weighted as they are to be averaged."""
        editor, weight = self["editor"][self.starts], self["weight"][self.starts]
        return (Sample.by_editor if self.average == "editor" else Sample)(editor, weight)

    @cached_property
    def target_weights(self) -> Array:
        """Each query's weight, shared among its targets: float64, shape (targets,)."""
        targets = np.diff(self.starts, append=len(self))
        return np.repeat(self.sample.weight / targets, targets)

    @property
    def size(self) -> dict[str, int]:
        """The numbers of queries and of editors."""
        return {"queries": len(self.starts), "editors": self.sample.editors if len(self) else 0}

    def hits(self, model: str, k: int) -> Hits:
        """One model's ranks, as the input to a metric."""
        offsets = np.append(self.starts, len(self))
        return Hits(Ragged(offsets, self[model, "rank"]), self["relevance"], k)

    def measure(self, model: str, metric: str, k: int) -> Array:
        """A metric for each of a model's seeds and each query: float64, shape (seeds, queries)."""
        hits, further = (
            self.hits(model, k),
            self.columns.get((model, "further ranks"), np.empty((0, 0))),
        )
        seeds = [hits, *(replace(hits, ranks=hits.ranks.like(ranks)) for ranks in further.T)]
        return np.array([METRICS[metric].measure(one) for one in seeds], np.float64)
