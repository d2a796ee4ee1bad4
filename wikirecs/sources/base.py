"""The interface of a file reader."""

from collections import Counter
from collections.abc import Generator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

import pyarrow as pa
import pyarrow.compute as pc

from wikirecs.sources.settings import SourceSettings

Batches = Generator[pa.RecordBatch, None, None]


@dataclass
class ReadContext:
    """The state of one file's import: the reader's settings, and the metadata that it finds."""

    settings: SourceSettings
    scratch: Path
    # Where to write page versions, if the file has any and they are wanted.
    versions: Path | None = None
    # Whether Wikipedia's cleaning rules make sense.
    wiki: bool = True
    has_times: bool = True
    # Whether the file has underscores in titles, which are read as spaces.
    underscores: bool = False
    # The address of an article, with `$1` for the title.
    article_url: str = ""
    # Our name for each of a table's columns.
    columns: dict[str, str] = field(default_factory=dict)
    skipped: Counter[str] = field(default_factory=Counter)

    def keep(self, batch: pa.RecordBatch, wanted: pa.Array, reason: str) -> pa.RecordBatch:
        """Filter a batch to the wanted rows, and count the others as skipped under `reason`."""
        if dropped := batch.num_rows - wanted.true_count:
            self.skipped[reason] += dropped
            return batch.filter(wanted)
        return batch

    def keep_filled(self, batch: pa.RecordBatch, names: list[str], reason: str) -> pa.RecordBatch:
        """As `keep`, for the rows that have a value in any of the named columns."""
        filled = pc.is_valid(pa.nulls(batch.num_rows))
        for name in {*names} & {*batch.schema.names}:
            filled = pc.or_(filled, pc.is_valid(batch[name]))
        return self.keep(batch, filled, reason)


class Reader(Protocol):
    """A module that reads one kind of file."""

    def recognises(self, head: bytes) -> bool:
        """Whether a file whose decompressed bytes start with `head` is of this kind."""

    def read(self, path: Path, reading: ReadContext) -> Batches:
        """Yield the file's edits: at least one batch, each with the same `edits.SCHEMA` columns."""
