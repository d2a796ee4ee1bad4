"""A log's files as one SQL view, whichever columns they have."""

from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from wikirecs.database import identifier
from wikirecs.edits import SCHEMA, EditLog
from wikirecs.parquet import read_batches

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection


def open_log(database: "DuckDBPyConnection", log: EditLog) -> list[str]:
    """Create the views `edits` and `roster`, and return the columns that the files really have.

    `edits` has every column of the schema, and `editor_key`, `page_key`, `position`, `repeat`, and
    `recency`, which is greatest on the row whose name or title is the newest.
    """
    present = list(dict.fromkeys(n for file in log.files for n in pq.read_schema(file).names))
    database.execute("SET VARIABLE files = ?", [[str(file) for file in log.files]])
    database.register("absent", SCHEMA.empty_table())
    types = {name: kind for name, kind, *_ in database.execute("DESCRIBE absent").fetchall()}
    columns = [identifier(name) for name in present]
    columns += [f"NULL::{kind} AS {name}" for name, kind in types.items() if name not in present]
    conditions = ["true"]
    if log.start is not None and log.end is not None:
        conditions.append(f"epoch_us(timestamp) BETWEEN {log.start} AND {log.end - 1}")
    if log.roster:
        database.read_parquet(str(log.roster)).create_view("roster")
        conditions.append("editor_id IN (SELECT editor_id FROM roster)")
    else:
        database.execute(
            "CREATE VIEW roster AS SELECT '' editor_id, '' editor, false bot, false capped LIMIT 0"
        )
    database.execute(f"""
        CREATE VIEW rows AS
        SELECT {", ".join(columns)},
            {_key("editor", present)} AS editor_key,
            {_key("page", present)} AS page_key,
            (file_index::BIGINT << 40) + file_row_number AS position,
            (file_index::BIGINT << 40) + epoch_us(timestamp) // 1000000 AS recency
        FROM read_parquet(getvariable('files'), union_by_name = true, hive_partitioning = false)
        WHERE {" AND ".join(conditions)}
    """)
    database.execute(f"CREATE VIEW edits AS SELECT *, {_repeat(database, log)} AS repeat FROM rows")
    return present


def _key(kind: str, present: list[str]) -> str:
    """Identity is the id where there is one, else the name. No id starts with a line break."""
    return f"coalesce({kind}_id, chr(10) || {kind})" if f"{kind}_id" in present else kind


def _repeat(database: "DuckDBPyConnection", log: EditLog) -> str:
    """SQL that is true of every copy of a revision but the last."""
    # Sorting finds the few repeats several times faster than grouping every revision does.
    files = [file for file in log.files if "revision" in pq.read_schema(file).names]
    revisions, filled = np.empty(sum(pq.read_metadata(f).num_rows for f in files), np.int64), 0
    for file in files:
        for batch in read_batches(file, ["revision"]):
            known = batch["revision"].drop_null().to_numpy()
            revisions[filled : (filled := filled + len(known))] = known
    revisions = revisions[:filled]
    revisions.sort()
    repeated = revisions[1:][revisions[1:] == revisions[:-1]]
    if not len(repeated):
        return "false"
    database.register("repeated", pa.table({"revision": repeated}))
    database.execute("""
        CREATE TABLE superseded AS SELECT position FROM rows SEMI JOIN repeated USING (revision)
        QUALIFY position < max(position) OVER (PARTITION BY revision)
    """)
    return "position IN (SELECT position FROM superseded)"


def latest_names(database: "DuckDBPyConnection", table: str, present: list[str], kind: str) -> str:
    """SQL for the rows of `table` (`key`, `name`, `recency`) that hold each key's newest name."""
    if not {kind, f"{kind}_id"} <= set(present):
        return table
    database.execute(f"""
        CREATE TABLE outdated_{table} AS SELECT key, name FROM {table}
        WHERE key IN (SELECT key FROM {table} GROUP BY key HAVING count(*) > 1)
        QUALIFY row_number() OVER (PARTITION BY key ORDER BY name IS NULL, recency DESC, name) > 1
    """)
    return f"""(
        SELECT * FROM {table} t ANTI JOIN outdated_{table} o
        ON t.key = o.key AND t.name IS NOT DISTINCT FROM o.name
    )"""
