"""DuckDB, set up to stay offline and within bounded memory."""

from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from wikirecs.runtime.containers import free_memory
from wikirecs.runtime.machine import threads

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection


@contextmanager
def connect(gigabytes: float = 2) -> Iterator["DuckDBPyConnection"]:
    """A connection that spills what exceeds `gigabytes` into a temporary folder."""
    import duckdb

    with (
        TemporaryDirectory() as spill,
        duckdb.connect(
            config={
                "autoinstall_known_extensions": False,
                "autoload_known_extensions": False,
                "memory_limit": f"{min(gigabytes, max(free_memory() / 2e9, 0.25))}GB",
                "temp_directory": spill,
                "threads": threads(),
            }
        ) as database,
    ):
        database.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
        yield database
