"""Parquet files whose bytes depend on their rows alone, so that a rebuild can be compared."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

ROW_GROUP = 1 << 19
TIMESTAMP = pa.timestamp("us", tz="UTC")

# Columns that mostly count upwards.
_RISING = {"timestamp", "revision", "visit", "query", "basket"}


def write_stream(
    path: Path,
    schema: pa.Schema,
    chunks: Iterable[pa.Table | pa.RecordBatch],
    portable: bool = False,
) -> int:
    """Write `chunks` in bounded memory, and return the number of rows.

    A `portable` file keeps to the encodings that every Parquet reader knows.
    """
    rising = {
        name: "DELTA_BINARY_PACKED" for name in schema.names if name in _RISING and not portable
    }
    repeating = [field.name for field in schema if field.name not in {*rising, "page", "page_id"}]
    rows, buffered = 0, pa.Table.from_batches([], schema)
    with pq.ParquetWriter(
        path,
        schema,
        use_dictionary=[*repeating, "tags.list.element"],
        column_encoding=rising,
        write_statistics=list(rising),
    ) as writer:
        for chunk in chunks:
            rows += chunk.num_rows
            table = chunk if isinstance(chunk, pa.Table) else pa.Table.from_batches([chunk])
            buffered = pa.concat_tables([buffered, table.cast(schema)])
            while buffered.num_rows >= ROW_GROUP:
                writer.write_table(buffered.slice(0, ROW_GROUP).combine_chunks())
                buffered = buffered.slice(ROW_GROUP)
        if buffered.num_rows:
            writer.write_table(buffered.combine_chunks())
    return rows


def write_table(path: Path, table: pa.Table) -> int:
    """Write a table to a Parquet file, and return the number of rows."""
    return write_stream(path, table.schema, [table])


def read_table(path: Path, columns: list[str] | None = None) -> pa.Table:
    """Read a Parquet file, or some of its columns, into memory."""
    with pq.ParquetFile(path) as file:
        return file.read(columns)


def read_batches(path: Path, columns: list[str] | None = None) -> Iterator[pa.RecordBatch]:
    """Stream a Parquet file, or some of its columns, in batches of up to `ROW_GROUP` rows."""
    with pq.ParquetFile(path) as file:
        yield from file.iter_batches(ROW_GROUP, columns=columns)


def where(batches: Iterable[pa.RecordBatch], mask: Any) -> Iterator[pa.RecordBatch]:
    """Filter a stream of batches by one boolean mask of shape (total rows,)."""
    start = 0
    for batch in batches:
        yield batch.filter(mask[start : (start := start + batch.num_rows)])
