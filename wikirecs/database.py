"""DuckDB, set up to stay offline and within bounded memory."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from wikirecs.machine import threads

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection


@contextmanager
def connect(scratch: Path | None = None, gigabytes: float = 2) -> Iterator["DuckDBPyConnection"]:
    """A connection that spills what exceeds `gigabytes` into a folder inside `scratch`."""
    import duckdb

    with (
        TemporaryDirectory(dir=scratch) as spill,
        duckdb.connect(
            config={
                "autoinstall_known_extensions": False,
                "autoload_known_extensions": False,
                "memory_limit": f"{gigabytes}GB",
                "temp_directory": spill,
                "threads": threads(),
            }
        ) as database,
    ):
        database.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
        yield database
