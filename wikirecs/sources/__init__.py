"""Where edits come from."""

from wikirecs.sources import log_table
from wikirecs.sources.base import Reader

# The first that recognises a file reads it.
READERS: list[Reader] = [
    log_table,
]
