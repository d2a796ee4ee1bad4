"""The schema of edits, which every source writes and cleaning reads."""

from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from wikirecs.io.parquet import TIMESTAMP

FILE = "edits.parquet"

# A source writes only the columns that it has: `timestamp`, and an id or a name for both the
# editor and the page. An edit by a hidden editor has neither id nor name; an IP has no id.
SCHEMA = pa.schema(
    {
        "editor_id": pa.string(),
        "editor": pa.string(),
        "page_id": pa.string(),
        "page": pa.string(),
        # A title that the page had at or before this edit, where the source gives one.
        "former_page": pa.string(),
        "timestamp": TIMESTAMP,
        "revision": pa.int64(),
        # The true order of an editor's rows with equal times.
        "sequence": pa.int64(),
        "namespace": pa.int32(),
        "size_change": pa.int64(),
        "minor": pa.bool_(),
        "tags": pa.list_(pa.string()),
        "summary": pa.string(),
        "bot": pa.bool_(),
        # Whether the page was deleted, or a redirect, when the source was written.
        "page_gone": pa.bool_(),
        "rating": pa.float64(),
        "propensity": pa.float64(),
    }
)

# Any further column of a log is kept as text, under this prefix.
EXTRA = "extra."


@dataclass(frozen=True)
class EditLog:
    """Files of edits, and which of their rows belong to the log.

    Where files repeat a revision or rename something, the later file is right.
    """

    files: tuple[Path, ...]
    # Whether the rules that only make sense on a wiki apply.
    wiki: bool = True
    # With a roster, only edits from `start` up to, but not including, `end` belong.
    start: int = 0
    end: int = 0
    # A Parquet file of the editors who belong: `editor_id`, their present name as `editor`, `bot`,
    # and `capped` for those whose reading stopped because they had too many visits.
    roster: Path | None = None
    # A Parquet file of renamed pages: `id`, and the title before the renaming as `first_name`.
    former_titles: Path | None = None
