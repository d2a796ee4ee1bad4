"""Starting from outputs that the lake already holds."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from data_lake.errors import LakeError
from data_lake.lake import Lake
from tasks.clean import CleanedLog
from tasks.split import StoredSnapshot
from tasks.support.source import Source
from tasks.support.task import task

T = TypeVar("T")


@task(name="reuse edits", retries=1)
def reuse_edits(lake: Lake, keys: Sequence[str], required: bool) -> Source | None:
    """Stored imports, or a stored crawl. None if one is damaged and they are not `required`."""
    return _if_sound(lambda: Source.load(lake, keys), required)


@task(name="reuse visits", retries=1)
def reuse_visits(lake: Lake, key: str) -> CleanedLog:
    """Stored visits."""
    return CleanedLog.load(lake, key)


@task(name="reuse snapshot", retries=1)
def reuse_snapshots(lake: Lake, keys: Sequence[str], required: bool) -> list[StoredSnapshot] | None:
    """A stored snapshot's folds. None if one is damaged and they are not `required`."""
    return _if_sound(lambda: [StoredSnapshot.load(lake, key) for key in keys], required)


def _if_sound(load: Callable[[], T], required: bool) -> T | None:
    try:
        return load()
    except LakeError:
        if required:
            raise
        return None
