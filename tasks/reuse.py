"""Starting from outputs that the lake already holds."""

from collections.abc import Sequence

from data_lake import runs
from data_lake.lake import Built, Lake


def reuse(lake: Lake, keys: Sequence[str]) -> list[Built]:
    return [Built(runs.require(lake, key), True, 0) for key in keys]
