"""Whether a column names the items beside it, or describes each row, as a review's title does."""

from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa

from wikirecs.io import database, parquet, values
from wikirecs.io.columns import plain

# Beginnings of the names of columns that hold a review or a post, to which a title may belong.
_REVIEW_WORDS = ("text", "body", "review", "helpful", "verified")
# Where hardly any item has two rows, the header decides. It counts as this many items.
_HEADER_WEIGHT = 2

_AGREEMENT = """
    WITH pairs AS MATERIALIZED (
        SELECT item, label, count(*)::DOUBLE AS n FROM rows
        WHERE item IS NOT NULL AND label IS NOT NULL GROUP BY ALL
    ),
    items AS (SELECT sum(n) AS n, sum(n * n) AS alike FROM pairs GROUP BY item),
    labels AS (SELECT sum(n) AS n FROM pairs GROUP BY label)
    SELECT
        count(*) FILTER (n > 1),
        coalesce(sum((alike - n) / (n * n - n)) FILTER (n > 1), 0),
        coalesce(
            ((SELECT sum(n * n) FROM labels) - sum(alike)) / nullif(sum(n) ** 2 - sum(n * n), 0), 0
        )
    FROM items
"""


def names_items(batches: Iterable[pa.RecordBatch], header: list[str]) -> bool:
    """Whether two rows of one item share a label much more often than two rows of different items.

    `batches` hold the items' ids and then the labels.
    """
    schema = pa.schema({"item": pa.string(), "label": pa.string()})
    rows = (pa.record_batch(list(map(values.text, batch.columns)), schema) for batch in batches)
    with TemporaryDirectory() as folder, database.connect(gigabytes=1) as db:
        # On disk, so that memory doesn't grow with the file.
        parquet.write_stream(path := Path(folder, "rows"), schema, rows)
        db.read_parquet(str(path)).create_view("rows")
        [(repeated, agreeing, between)] = db.sql(_AGREEMENT).fetchall()
    expected = not any(plain(name).startswith(_REVIEW_WORDS) for name in header)
    within = (agreeing + expected * _HEADER_WEIGHT) / (repeated + _HEADER_WEIGHT)
    return bool(within - between >= 0.5)
