"""The tables that scoring produces."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pyarrow as pa

from wikirecs.io.parquet import read_table, write_table
from wikirecs.scoring.terms import in_terms

Row = dict[str, Any]


@dataclass(frozen=True)
class Results:
    """Tidy tables, each a list of rows."""

    # model, split, subset, metric, k, value, low, high, queries, editors; and, where a model has
    # several seeds, their number and the standard deviation of its value: seeds, spread
    scores: list[Row] = field(default_factory=list)
    # The same at any smaller cut-offs.
    cutoffs: list[Row] = field(default_factory=list)
    # model, subset, recall: a list, for 1 to k
    curves: list[Row] = field(default_factory=list)
    # model, balance, and the recall of discovery and of resurfacing
    balances: list[Row] = field(default_factory=list)
    # model, subset, metric, fold, value
    folds: list[Row] = field(default_factory=list)
    # model, reference, kind, subset, metric, and the fields of `statistics.Difference`
    comparisons: list[Row] = field(default_factory=list)
    # slice, group, model, metric, value, low, high, queries, editors
    slices: list[Row] = field(default_factory=list)
    # model, pages ("new" or "seen"), listed, coverage, novelty, gini, popularity, diversity
    views: list[Row] = field(default_factory=list)
    # model, other, pages, overlap
    overlaps: list[Row] = field(default_factory=list)
    # name, value: the ceiling, and the like
    figures: list[Row] = field(default_factory=list)
    # text: what a reader should know of the protocol or of a model
    notes: list[Row] = field(default_factory=list)
    # check, faults
    checks: list[Row] = field(default_factory=list)
    # Whether the log is a wiki's, which only affects words. It is no table, and is not saved.
    wiki: bool = True

    def say(self, text: str) -> str:
        """Our own text, in the words that suit the log."""
        return in_terms(text, self.wiki)

    @property
    def tables(self) -> dict[str, list[Row]]:
        """Every table, by name."""
        return {name: rows for name, rows in vars(self).items() if name != "wiki"}

    @property
    def models(self) -> list[str]:
        """The scored contenders, in order."""
        return list(dict.fromkeys(row["model"] for row in self.scores))

    @property
    def all_scores(self) -> list[Row]:
        """The scores at every cut-off, the largest first."""
        return [*self.scores, *self.cutoffs]

    def score(self, model: str, subset: str, metric: str) -> Row | None:
        """One row of `scores`, if there is one."""
        return next(iter(select(self.scores, model=model, subset=subset, metric=metric)), None)

    def figure(self, name: str) -> float | None:
        """One value of `figures`, if there is one."""
        return next((row["value"] for row in select(self.figures, name=name)), None)

    def save(self, folder: Path) -> None:
        """Write each table that has rows as a Parquet file in `folder`."""
        for name, rows in self.tables.items():
            if rows:
                write_table(folder / f"{name}.parquet", pa.Table.from_pylist(rows))

    @staticmethod
    def load(folder: Path, wiki: bool = True) -> "Results":
        """Read the tables that `save` wrote."""
        paths = {name: folder / f"{name}.parquet" for name in Results().tables}
        read = {name: read_table(path).to_pylist() for name, path in paths.items() if path.exists()}
        return Results(**read, wiki=wiki)


def select(rows: list[Row], **wanted: Any) -> list[Row]:
    """The rows that have all the given values.

    >>> select([{"k": 1}, {"k": 2}], k=2)
    [{'k': 2}]
    """
    return [row for row in rows if all(row[name] == value for name, value in wanted.items())]
