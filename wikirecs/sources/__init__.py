"""Sources of edits: file readers, the MediaWiki API's client, and the simulator."""

from wikirecs.sources import history, log_table, sequences, xml_export
from wikirecs.sources.base import Reader

# The first that recognises a file reads it. `log_table` takes whatever is left.
READERS: list[Reader] = [
    history,
    xml_export,
    sequences,
    log_table,
]
