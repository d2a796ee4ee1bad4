"""Writing a file for the user: whole or not at all, and never over one that is not ours."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any
from uuid import uuid4

import pyarrow as pa

from data_lake.files import checksum, digest, write_atomically
from wikirecs.errors import InputError
from wikirecs.io.parquet import write_stream
from wikirecs.io.spreadsheet import write_csv


def check_destination(
    to: Path, lake: Path, settings: Mapping[str, Any], folder: bool = False
) -> None:
    """Never over a run's own inputs, nor where the next run would take it for edits."""
    if (to.is_file() if folder else to.is_dir()) or not to.parent.is_dir():
        raise InputError(
            f"{to} can't be written. Give a {'folder' if folder else 'file'} "
            "in a folder that exists."
        )
    inputs = [*settings.get("source", {}).get("edits", ()), *settings.get("lists", ())]
    inputs += settings.get("catalogue", {}).get("pages", ())
    for path in [lake, *inputs]:
        if to.resolve().is_relative_to(path):
            raise InputError(f"{to} would change {path}, which this run reads. Give another place.")


@dataclass(frozen=True)
class Destination:
    """A file that a command may write. The lake remembers the checksum of what it last wrote."""

    path: Path
    _note: Path

    @staticmethod
    def of(
        to: Path, command: str, lake: Path, settings: Mapping[str, Any], force: bool
    ) -> "Destination":
        """Check a destination, before any work."""
        check_destination(to, lake, settings)
        note = lake / ".written" / digest([command, str(to.resolve())])
        if to.exists() and not to.is_file():
            raise InputError(f"{to} is not an ordinary file. Give --to another.")
        if (
            to.exists()
            and to.stat().st_size
            and not force
            and not (note.exists() and note.read_text() == checksum(to))
        ):
            raise InputError(
                f"{to} exists, and is not as `wikirecs {command}` wrote it. Give another --to, "
                "or add --force to replace it."
            )
        return Destination(to.resolve(), note)

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """A draft, which replaces the file unless writing it fails."""
        draft = self.path.with_name(f".{uuid4().hex[:8]}.part")
        try:
            yield draft
            written = checksum(draft)
            draft.replace(self.path)
        finally:
            draft.unlink(missing_ok=True)
        with suppress(OSError):  # The lake may be read-only.
            write_atomically(self._note, written)


def write_rows(path: Path, chunks: Iterator[pa.Table], ending: str) -> int:
    """Write at least one table as `.csv`, or else as Parquet. Returns the number of rows."""
    first = next(chunks)
    rest = chain([first], chunks)
    if ending.lower() == ".csv":
        return write_csv(path, rest)
    return write_stream(path, first.schema, rest, portable=True)
