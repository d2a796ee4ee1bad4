"""What the tasks that read a user's files share."""

from pathlib import Path

from data_lake.files import checksum
from wikirecs.io import compression


def input_checksum(path: Path) -> str:
    """A file's checksum. If it can't be read, the error names it."""
    with compression.wrap_read_errors(path):
        return checksum(path)
