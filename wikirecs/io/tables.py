"""Any user's table as a stream of batches: CSV, TSV, JSON, Parquet, Feather or a workbook."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.parquet as pq

from wikirecs.errors import InputError
from wikirecs.io import compression, database, delimited, spreadsheet, values, workbooks
from wikirecs.io.columns import Wanted
from wikirecs.io.compression import MAX_LINE
from wikirecs.io.encodings import as_utf8
from wikirecs.io.settings import TableSettings

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

BATCH = 1 << 17


@dataclass(frozen=True)
class Table:
    """An open table of any format: its column names, and a function that streams its rows."""

    names: list[str]
    # Reads the columns at these positions from the first row. Several reads may be under way.
    read: Callable[[list[int]], Iterable[pa.RecordBatch]]
    # Describes a row's location for error messages, given its index.
    locate: Callable[[int], str] = lambda row: f"Row {row + 1}"
    # Whether cells that look like formulas may have been guarded by `spreadsheet`.
    guarded: bool = False
    # Lines taken for a title where there is no header, so that they may have been broken rows.
    skipped_lines: int = 0

    @staticmethod
    def of(data: Any) -> "Table":
        """From a pandas DataFrame or an Arrow table."""
        table = (_from_pandas(data) if hasattr(data, "iloc") else pa.table(data)).combine_chunks()
        return Table(table.column_names, lambda places: table.select(places).to_batches(BATCH))

    def column(self, place: int) -> Iterator[pa.Array]:
        """Stream the column at this position, from its first row."""
        return (batch[0] for batch in self.read([place]))

    def parsed(
        self, found: Mapping[str, int], parsers: Mapping[str, values.Parse]
    ) -> Iterator[pa.RecordBatch]:
        """Yield at least one batch of the columns at these positions, parsed and renamed."""
        batches, start = iter(self.read(list(range(len(self.names))))), 0
        empty = pa.record_batch([pa.nulls(0, pa.string())] * len(self.names), self.names)
        for batch in chain([next(batches, empty)], batches):
            columns = {}
            for ours, place in found.items():
                theirs, cells = self.names[place], batch[place]
                # Only a column with our own name can have come from our own export.
                if self.guarded and theirs == ours:
                    cells = spreadsheet.unguard(cells)
                try:
                    columns[ours] = parsers[ours](cells)
                except values.BadValue as bad:
                    raise InputError(
                        f"{self.locate(start + bad.index)} has {str(cells[bad.index])[:60]!r} in "
                        f"the column {theirs!r}, which {bad}"
                    ) from bad
                except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
                    raise InputError(
                        f"The column {theirs!r} holds {cells.type} that cannot be read ({error}). "
                        "Save it as text, or leave it out."
                    ) from error
            start += batch.num_rows
            yield pa.record_batch(columns)


def read_columns(
    path: Path, aliases: Mapping[str, Sequence[str]], required: Sequence[str] = ()
) -> pa.Table:
    """Read the columns that `aliases` names from any table file, as text and under those names.

    Cells are read as a log's names are, so the two match. Empty cells are null, empty rows are left
    out, and so is a column that is absent and not `required`.
    """
    wanted = Wanted(aliases, [[name] for name in required])
    with compression.wrap_read_errors(path), open_table(path, wanted) as table:
        found = wanted.match(table.names)
        parsers = {ours: values.name_parser(table.names[place]) for ours, place in found.items()}
        read = pa.Table.from_batches(list(table.parsed(found, parsers)))
    return read.filter(values.any_filled(read.columns)) if found else read


@contextmanager
def open_table(
    path: Path, wanted: Wanted, form: TableSettings | None = None, scratch: Path | None = None
) -> Iterator[Table]:
    """Open a table file, detecting its compression, its format and what `form` leaves empty."""
    form = form or TableSettings()
    separator, quote = form.separator, form.quote
    with ExitStack() as stack:
        file = path
        if not workbooks.is_workbook(file):
            file = stack.enter_context(compression.unpacked(path, scratch))
        if workbooks.is_workbook(file):
            file = stack.enter_context(workbooks.as_csv(file, form.sheet, scratch))
            separator, quote = ",", '"'
        elif not compression.head(file).startswith((b"PAR1", b"ARROW1")):
            file = stack.enter_context(as_utf8(file, form.encoding, scratch))
        head = compression.head(file)
        if head.startswith(b"PAR1"):
            opened = _parquet(file)
        elif head.startswith(b"ARROW1"):
            opened = _feather(file)
        elif re.match(rb'(?s)\s*\{\s*"(meta"\s*:\s*\{.*?\}\s*,\s*")?headers"\s*:\s*\[', head):
            opened = _quarry_json(file)
        elif re.match(rb'\s*(\[\s*)?\{\s*"', head):
            opened = _json(file)
        else:
            prepared = delimited.prepared(file, wanted, separator, quote, scratch)
            opened = _csv(*stack.enter_context(prepared))
        yield stack.enter_context(opened)


def _from_pandas(frame: Any) -> pa.Table:
    if any(frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    columns = []
    for _, column in frame.items():
        try:
            columns.append(pa.array(column))
        except (pa.ArrowInvalid, pa.ArrowTypeError):  # such as the number 1984 among titles
            columns.append(pa.array(column.astype("string")))
    return pa.table(columns, names=[str(name) for name in frame.columns])


@contextmanager
def _parquet(path: Path) -> Iterator[Table]:
    def read(places: list[int]) -> Iterator[pa.RecordBatch]:
        with pq.ParquetFile(path, pre_buffer=False, buffer_size=1 << 20) as file:
            yield from (batch.select(places) for batch in file.iter_batches(BATCH))

    with pq.ParquetFile(path) as file:
        yield Table(file.schema_arrow.names, read)


@contextmanager
def _feather(path: Path) -> Iterator[Table]:
    with pa.OSFile(str(path)) as stream:
        file = pa.ipc.open_file(stream)
        batches = range(file.num_record_batches)
        yield Table(file.schema.names, lambda at: (file.get_batch(n).select(at) for n in batches))


@contextmanager
def _json(path: Path) -> Iterator[Table]:
    with _database(path, "Each line must be one JSON object.") as (db, file):
        file += f", format = 'auto', maximum_object_size = {MAX_LINE}"
        # A key may first appear in the last row.
        keys = db.sql(f"SELECT DISTINCT unnest(json_keys(json)) FROM read_json_objects({file})")
        names = sorted(key for (key,) in keys.fetchall() if key)
        if len({name.lower() for name in names}) < len(names):
            raise InputError(f"Some keys differ only in case: {', '.join(names)}. Rename them.")
        rows = f"read_json({file}, records = true, columns = {_as_text(names)})"
        yield Table(names, partial(_select, db, rows))


@contextmanager
def _quarry_json(path: Path) -> Iterator[Table]:
    """One object, with a list of `headers` and a list of `rows`."""
    try:
        result = json.loads(path.read_bytes())
        rows = [[cell if cell is None else str(cell) for cell in row] for row in result["rows"]]
        columns = [
            pa.array(cells[1:], pa.string()) for cells in zip(result["headers"], *rows, strict=True)
        ]
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"It is not a whole result of Quarry ({error}). Download it again."
        ) from error
    yield Table.of(pa.table(columns, result["headers"]))


@contextmanager
def _csv(path: Path, layout: delimited.Layout) -> Iterator[Table]:
    columns = _as_text([f"c{place}" for place in range(len(layout.names))])
    options = f"""
        auto_detect = false, header = false, skip = {layout.skip}, columns = {columns},
        delim = {_literal(layout.separator)}, quote = {_literal(layout.quote)},
        escape = {_literal(layout.quote)}, strict_mode = true, max_line_size = {MAX_LINE}
    """
    remedy = "Mend that line, or set source.separator or source.quote (`none` for no quoting)."
    with _database(path, remedy) as (db, file):

        def locate(row: int) -> str:
            return f"Line {delimited.line_of(path, layout, row)}"

        skipped_lines = 0 if layout.header else layout.above
        read = partial(_select, db, f"read_csv({file}, {options})")
        yield Table(layout.names, read, locate, guarded=True, skipped_lines=skipped_lines)


def _select(db: "DuckDBPyConnection", rows: str, places: list[int]) -> Iterator[pa.RecordBatch]:
    columns = ", ".join(f"#{place + 1}" for place in places)
    # A connection streams one result at a time.
    with db.cursor() as cursor:
        cursor.execute("SET enable_progress_bar = false")
        yield from cursor.sql(f"SELECT {columns} FROM {rows}").to_arrow_reader(BATCH)


@contextmanager
def _database(path: Path, remedy: str) -> Iterator[tuple["DuckDBPyConnection", str]]:
    """A connection, and the arguments that name the file to one of its readers."""
    import duckdb

    try:
        with TemporaryDirectory() as folder, database.connect(gigabytes=1) as db:
            # DuckDB would take the file's own name for a pattern, and read meaning into its parts.
            link = Path(folder, "table")
            link.symlink_to(path.resolve())
            yield db, f"{_literal(str(link))}, hive_partitioning = false"
    except (duckdb.Error, OSError, pa.ArrowException) as error:
        # An error in the middle of a stream arrives as Arrow's, with DuckDB's text.
        message = re.search(r"(?s)(?:Input|Binder) Error: (.*?)(Possible |Try |$)", str(error))
        if not message:
            raise
        lines = re.sub(r' (in|while reading) file ".*?"', "", message[1]).strip().splitlines()
        cause = ". ".join(line.strip(" .")[:200] for line in lines[:2] + lines[2:][-1:])
        raise InputError(f"{cause}. {remedy}") from error


def _literal(text: str) -> str:
    # Bound parameters would make DuckDB import pandas.
    return "'" + text.replace("'", "''") + "'"


def _as_text(names: list[str]) -> str:
    return "{" + ", ".join(f"{_literal(name)}: 'VARCHAR'" for name in names) + "}"
