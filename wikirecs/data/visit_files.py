"""Visits on disk, as cleaning writes them."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from wikirecs.data.visits import OPTIONAL, Catalogue, Visits
from wikirecs.errors import InputError
from wikirecs.io.parquet import TIMESTAMP, read_batches, read_table, where
from wikirecs.runtime.machine import in_chunks
from wikirecs.runtime.ragged import Array

VISITS = "visits.parquet"
# The log's extra columns, row for row with the visits. Absent if there are none.
DETAILS = "details.parquet"


def as_table(editor: Array, page: Array, time: Array, **more: Array) -> pa.Table:
    """An Arrow table of visits, from arrays of shape (visits,). `time` becomes `timestamp`."""
    return pa.table(
        {"editor": editor, "page": page, "timestamp": pa.array(time, TIMESTAMP), **more}
    )


def read_into(path: Path, columns: dict[str, Array]) -> None:
    """Fill arrays from a file's columns: at the rows in its `visit` column, or else in order."""
    metadata = pq.read_metadata(path)
    sizes = [metadata.row_group(group).num_rows for group in range(metadata.num_row_groups)]

    def read(first: int, stop: int) -> None:
        with pq.ParquetFile(path, metadata=metadata) as file:
            rows = file.read_row_groups(range(first, stop), use_threads=False)
        own = slice(sum(sizes[:first]), sum(sizes[:stop]))
        at = rows["visit"].to_numpy() if "visit" in rows.column_names else own
        for name, array in columns.items():
            array[at] = rows[name].to_numpy().view(array.dtype)

    in_chunks(read, len(sizes), 1)


def empty_columns(path: Path, rows: int) -> dict[str, Array]:
    """An uninitialised array of shape (rows,) for each column of `Visits` that the file has."""
    kinds: dict[str, type] = {"editor": np.int32, "page": np.int32, "timestamp": np.int64}
    kinds |= {"rating": np.float64, "basket": np.int32, "edits": np.int32, "seconds": np.int32}
    return {n: np.empty(rows, kinds[n]) for n in pq.read_schema(path).names if n in kinds}


def from_columns(columns: dict[str, Array], folder: Path) -> Visits:
    """`Visits` from filled `empty_columns`, with the catalogue in `folder`."""
    editor, page, time, *_ = columns.values()
    rating, basket, edits, seconds = map(columns.get, OPTIONAL)
    return Visits(editor, page, time, Catalogue.load(folder), rating, basket, edits, seconds)


def read_visits(folder: Path) -> Visits:
    """Read the visits that cleaning wrote into `folder`, with any ratings."""
    columns = empty_columns(folder / VISITS, pq.read_metadata(folder / VISITS).num_rows)
    read_into(folder / VISITS, columns)
    return replace(from_columns(columns, folder), rating=_ratings(folder))


def detail_names(folder: Path) -> list[str]:
    """The names of the log's extra columns, which are stored beside the visits."""
    return pq.read_schema(folder / DETAILS).names if (folder / DETAILS).exists() else []


def read_details(folder: Path, rows: Array) -> dict[str, pa.ChunkedArray]:
    """The extra columns of the visits at `rows`."""
    if not detail_names(folder):
        return {}
    wanted = np.zeros(pq.read_metadata(folder / DETAILS).num_rows, bool)
    wanted[rows] = True
    table = pa.Table.from_batches(where(read_batches(folder / DETAILS), wanted))
    table = table.take(np.searchsorted(np.flatnonzero(wanted), rows))
    return dict(zip(table.column_names, table.columns, strict=True))


def _ratings(folder: Path) -> Array | None:
    if "rating" not in detail_names(folder):
        return None
    ratings = read_table(folder / DETAILS, ["rating"])["rating"]
    if 0 < ratings.null_count < len(ratings):
        raise InputError(
            f"{ratings.null_count:,} of {len(ratings):,} visits have no rating. "
            "Fill them in, remove those rows, or remove the rating column."
        )
    return None if ratings.null_count else np.array(ratings.to_numpy())
