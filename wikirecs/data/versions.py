"""The schema of page versions, which sources write and the catalogue is built from."""

from pathlib import Path
from typing import Literal, Self

import pyarrow as pa
import pyarrow.parquet as pq

from wikirecs.data.summary import Summary
from wikirecs.io.parquet import TIMESTAMP

FILE = "versions.parquet"

# A row is a page's content from one time on. A null in one of the last four columns means that it
# is as in the row above.
SCHEMA = pa.schema(
    {
        "page_id": pa.string(),
        # The page's title when the source was made.
        "page": pa.string(),
        # On the revision that moved the page to that title: the title that it started with.
        "former_page": pa.string(),
        # Null for an item that has always been known.
        "timestamp": TIMESTAMP,
        # The id or else the name of whoever made it from the version before, if that is known.
        "editor": pa.string(),
        "size": pa.int32(),
        "links": pa.list_(pa.string()),
        # The one title that it redirects to, or none.
        "redirect": pa.list_(pa.string()),
        "categories": pa.list_(pa.string()),
        # The start of its text, without markup.
        "opening": pa.string(),
    }
)


def open_writer(path: Path) -> pq.ParquetWriter:
    """Start a file of versions. `VersionsSummary.attach` completes it."""
    return pq.ParquetWriter(path, SCHEMA, write_statistics=False)


class VersionsSummary(Summary):
    """Where a file of versions came from. It is stored in the file's metadata."""

    origin: Literal["export", "crawl", "items"]
    article_url: str = ""
    # Whether a title may start with a small letter.
    case_sensitive: bool = False
    # Whether any page has several versions.
    has_history: bool = False

    def attach(self, writer: pq.ParquetWriter) -> None:
        """Add this to the metadata of a file that is being written."""
        writer.add_key_value_metadata({"wikirecs": self.model_dump_json()})

    @classmethod
    def of(cls, path: Path) -> Self:
        """Read it from a file of versions."""
        return cls.model_validate_json(pq.read_metadata(path).metadata[b"wikirecs"])
