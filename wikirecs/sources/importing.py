"""Writing `edits.parquet` from a file or from a table in memory."""

from collections.abc import Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import closing
from itertools import chain
from pathlib import Path
from threading import Event
from typing import Any

import pyarrow as pa

from wikirecs.data.summary import ImportSummary
from wikirecs.io import compression, parquet
from wikirecs.io.tables import BATCH, Table
from wikirecs.io.workbooks import is_workbook
from wikirecs.sources import READERS, log_table
from wikirecs.sources.base import Batches, ReadContext
from wikirecs.sources.row_filter import selected
from wikirecs.sources.settings import SourceSettings


def import_file(
    path: Path,
    to: Path,
    settings: SourceSettings | None = None,
    stop: Event | None = None,
    versions: Path | None = None,
) -> ImportSummary:
    """Write the edits of any file that a reader recognises to the Parquet file `to`.

    If it is an export with text, its pages' content goes to any file `versions`. Another thread can
    cancel it by setting `stop`.
    """
    reading = ReadContext(settings or SourceSettings(), to.parent, versions)

    def batches() -> Batches:
        with compression.wrap_read_errors(path):
            head = b"" if is_workbook(path) else compression.head(path)
            reader = next(reader for reader in READERS if reader.recognises(head))
            for batch in selected(reader.read(path, reading), reading):
                if stop and stop.is_set():
                    raise CancelledError
                yield batch

    return _write(batches(), to, reading)


def import_table(data: Any, to: Path, settings: SourceSettings | None = None) -> ImportSummary:
    """As `import_file`, for a pandas DataFrame or an Arrow table."""
    reading = ReadContext(settings or SourceSettings(), to.parent)
    return _write(selected(log_table.read_table(Table.of(data), reading), reading), to, reading)


def _write(batches: Batches, to: Path, reading: ReadContext) -> ImportSummary:
    try:
        with closing(batches), ThreadPoolExecutor(1) as pool:
            first = next(batches)
            written = parquet.write_stream(
                to, first.schema, chain([first], _prefetched(batches, pool))
            )
    except BaseException:
        to.unlink(missing_ok=True)
        raise
    return ImportSummary(
        wiki=reading.wiki and reading.settings.kind != "other",
        rows=written + reading.skipped.total(),
        skipped=dict(sorted(reading.skipped.items())),
        **({} if reading.has_times else {"has_times": False}),
        **({"article_url": reading.article_url} if reading.article_url else {}),
    )


def _prefetched(batches: Batches, pool: ThreadPoolExecutor) -> Iterator[pa.RecordBatch]:
    """Read the next few batches while earlier ones are written."""
    pending = [pool.submit(next, batches, None) for _ in range(parquet.ROW_GROUP // BATCH or 1)]
    while (batch := pending.pop(0).result()) is not None:
        pending.append(pool.submit(next, batches, None))
        yield batch
