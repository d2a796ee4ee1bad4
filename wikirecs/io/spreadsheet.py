"""Writing CSV that is safe from formula injection, and that reads back unchanged."""

from collections.abc import Iterable
from contextlib import suppress
from itertools import chain
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from wikirecs.runtime.machine import threaded_map

# A cell that could start a formula gets an apostrophe in front. So does such a cell that has
# apostrophes already, which makes the guard reversible; `'Til Death` needs none.
_FORMULA = r"('*(?:\s*[=+\-@＝＋－＠]|[\t\r\n]))"


def guard(column: pa.Array) -> pa.Array:
    """Escape the cells that a spreadsheet could run as formulas, with a leading apostrophe."""
    # Searching is several times faster than rewriting, and few cells need it.
    risky = pc.match_substring_regex(column, f"^{_FORMULA}").fill_null(False)
    if not risky.true_count:
        return column
    guarded = pc.replace_substring_regex(column.filter(risky), f"^{_FORMULA}", r"'\1")
    return pc.replace_with_mask(column, risky, guarded)


def unguard(column: pa.Array) -> pa.Array:
    """Remove the apostrophes that `guard` added."""
    if not pc.any(pc.starts_with(column, "'")).as_py():
        return column
    return pc.replace_substring_regex(column, f"^'{_FORMULA}", r"\1")


def write_csv(path: Path, rows: pa.Table | Iterable[pa.Table | pa.RecordBatch]) -> int:
    """Write a table, or a stream of at least one batch, and return the number of rows.

    Times are in ISO 8601 and UTC, and lists are joined by `|`.
    """
    from pyarrow import csv

    if isinstance(rows, pa.Table):
        rows = rows.to_batches(1 << 17) or [rows]
    elif isinstance(rows, pa.RecordBatchReader):
        rows = chain(rows, [rows.schema.empty_table()])
    count = 0
    with path.open("wb") as file:
        for number, cells in enumerate(threaded_map(_as_cells, rows)):
            csv.write_csv(cells, file, csv.WriteOptions(include_header=number == 0))
            count += cells.num_rows
    return count


def _as_cells(batch: pa.Table | pa.RecordBatch) -> pa.Table:
    names = guard(pa.array(batch.schema.names, pa.string())).to_pylist()
    whole = (c.combine_chunks() if isinstance(c, pa.ChunkedArray) else c for c in batch.columns)
    return pa.table(list(map(_cells, whole)), names=names)


def _cells(column: pa.Array) -> pa.Array:
    kind = column.type
    if pa.types.is_dictionary(kind):
        return _cells(column.cast(kind.value_type))
    if pa.types.is_timestamp(kind):
        with suppress(pa.ArrowInvalid):  # Whole seconds, as most logs have, need no search.
            written = column.cast(pa.timestamp("s")).cast(pa.string())
            return pc.binary_replace_slice(
                pc.binary_replace_slice(written, 10, 11, "T"), 19, 19, "Z"
            )
        written = column.cast(pa.timestamp(kind.unit)).cast(pa.string())
        return pc.replace_substring_regex(written, r"^(\S+) (\S+?)(?:\.0+)?$", r"\1T\2Z")
    if pa.types.is_nested(kind):
        return guard(pc.binary_join(column.cast(pa.list_(pa.string())), "|"))
    if pa.types.is_primitive(kind) or pa.types.is_decimal(kind):
        return column
    return guard(column.cast(pa.string()))
