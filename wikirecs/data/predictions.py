"""A model's recommendation lists and predicted ratings, in memory and on disk."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from wikirecs.io.parquet import read_table, write_table
from wikirecs.runtime.ragged import Array, Ragged, Scored


@dataclass(frozen=True, eq=False)
class Predictions:
    """A model's lists and predicted ratings for a split, with a row for each query."""

    # int32: each query's pages, best first, with any scores. None if it only predicts ratings.
    lists: Ragged | None
    # float64: each query's predicted rating of each of its targets.
    ratings: Ragged | None = None
    # Each listed page's rank, where the ranks have gaps.
    gapped_ranks: Array | None = None
    # For a model that can trade resurfacing for discovery: its lists at each balance.
    balances: dict[str, Ragged] = field(default_factory=dict)
    # What the model says of how it was fitted.
    note: str = ""

    @property
    def ranks(self) -> Array:
        """Each listed page's rank, from 1, in the shape of `lists.values`."""
        assert self.lists is not None
        return self.lists.positions + 1 if self.gapped_ranks is None else self.gapped_ranks

    def head(self, k: int) -> "Predictions":
        """With the lists cut off at rank k."""
        if self.lists is None or (kept := self.ranks <= k).all():
            return self
        ranks = None if self.gapped_ranks is None else self.gapped_ranks[kept]
        balances = {name: lists.head(k) for name, lists in self.balances.items()}
        return replace(self, lists=self.lists.keep(kept), gapped_ranks=ranks, balances=balances)

    def save(self, path: Path) -> None:
        """Write a Parquet file with one row per query, so that empty lists are kept too."""
        columns = {"page": self.lists, "rating": self.ratings, **self.balances}
        if self.lists is not None and self.gapped_ranks is not None:
            columns["rank"] = self.lists.like(self.gapped_ranks)
        if isinstance(self.lists, Scored):
            columns["score"] = self.lists.like(self.lists.scores)
        arrays = {
            name: pa.LargeListArray.from_arrays(rows.offsets, rows.values)
            for name, rows in columns.items()
            if rows is not None
        }
        write_table(path, pa.table(arrays, metadata={"note": self.note} if self.note else None))

    @staticmethod
    def load(shards: Sequence[Path]) -> "Predictions":
        """Read the files that `save` wrote, and concatenate their queries in order."""
        table = pa.concat_tables(map(read_table, shards), promote_options="default")
        arrays = {name: table[name].combine_chunks() for name in table.column_names}
        rows = {name: Ragged(np.array(a.offsets), np.array(a.values)) for name, a in arrays.items()}
        if (scores := rows.pop("score", None)) is not None and len(scores.values) == len(
            rows["page"].values
        ):
            rows["page"] = rows["page"].scored(scores.values)
        ranks = rows.pop("rank").values if "rank" in rows else None
        note = (table.schema.metadata or {}).get(b"note", b"").decode()
        return Predictions(rows.pop("page", None), rows.pop("rating", None), ranks, rows, note)
