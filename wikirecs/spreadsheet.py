"""CSV that a spreadsheet cannot run as formulas, and that reads back unchanged."""

from collections.abc import Iterable
from itertools import chain
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

# A cell that could start a formula gets an apostrophe in front. So does such a cell that has
# apostrophes already, which makes the guard reversible; `'Til Death` needs none.
_FORMULA = r"('*(?:\s*[=+\-@＝＋－＠]|[\t\r\n]))"


def guard(column: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(column, f"^{_FORMULA}", r"'\1")


def unguard(column: pa.Array) -> pa.Array:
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
        for number, batch in enumerate(rows):
            names = guard(pa.array(batch.schema.names, pa.string())).to_pylist()
            cells = pa.table([_cells(column) for column in batch.columns], names=names)
            csv.write_csv(cells, file, csv.WriteOptions(include_header=number == 0))
            count += batch.num_rows
    return count


def _cells(column: pa.Array) -> pa.Array:
    kind = column.type
    if pa.types.is_dictionary(kind):
        return _cells(column.cast(kind.value_type))
    if pa.types.is_timestamp(kind):
        written = column.cast(pa.timestamp(kind.unit)).cast(pa.string())
        return pc.replace_substring_regex(written, r"^(\S+) (\S+?)(?:\.0+)?$", r"\1T\2Z")
    if pa.types.is_nested(kind):
        return guard(pc.binary_join(column.cast(pa.list_(pa.string())), "|"))
    if pa.types.is_primitive(kind) or pa.types.is_decimal(kind):
        return column
    return guard(column.cast(pa.string()))
