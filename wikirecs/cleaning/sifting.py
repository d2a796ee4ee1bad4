"""Rules 1 to 3, numbering and ordering: the part of cleaning that may not fit in memory."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pyarrow as pa

from wikirecs.cleaning import rules
from wikirecs.cleaning.log_view import latest_names, open_log
from wikirecs.database import identifier
from wikirecs.edits import EXTRA, EditLog
from wikirecs.parquet import ROW_GROUP

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_DETAILS = {"rating", "propensity", "minor", "size_change"}


class Sifted:
    """The edits that pass rules 1 to 3, with their editors and pages numbered in hash order."""

    def __init__(self, database: "DuckDBPyConnection", log: EditLog) -> None:
        self._database = database
        self._present = open_log(database, log)
        # The columns that stay with a visit, from its first edit.
        self.details = [n for n in self._present if n in _DETAILS or n.startswith(EXTRA)]
        self._flag_edits(log.wiki)
        self._flag_editors(log.wiki)
        self._number_pages()
        # How many edits each rule removed, and how many were `kept`.
        self.counts: dict[str, int] = dict(
            database.execute("""
                SELECT CASE
                    WHEN fault IN ('repeat', 'namespace') THEN fault
                    WHEN key IS NULL THEN 'anonymous'
                    ELSE coalesce(editors.kind, fault, 'kept')
                END, sum(edits)::BIGINT
                FROM editor_tally LEFT JOIN editors USING (key) GROUP BY ALL
            """).fetchall()
        )

    def _flag_edits(self, wiki: bool) -> None:
        self._database.execute("SET VARIABLE tool_summary = ?", [rules.TOOL_SUMMARY])
        self._database.execute("SET VARIABLE tool_tags = ?", [sorted(rules.TOOL_TAGS)])
        self._database.execute(f"""
            CREATE VIEW flagged AS SELECT *, CASE
                WHEN repeat THEN 'repeat'
                WHEN {wiki} AND namespace != 0 THEN 'namespace'
                WHEN {wiki} AND (
                    list_has_any(tags, getvariable('tool_tags'))
                    OR regexp_matches(summary, getvariable('tool_summary'))
                ) THEN 'tool'
            END AS fault FROM edits
        """)

    def _flag_editors(self, wiki: bool) -> None:
        self._database.execute("""
            CREATE TABLE editor_tally AS
            SELECT editor_key AS key, editor AS name, fault,
                count(*) AS edits, max(recency) AS recency, bool_or(bot) AS bot
            FROM flagged GROUP BY ALL;
            CREATE TABLE editor_names AS SELECT key, name, max(recency) AS recency
            FROM editor_tally WHERE key IS NOT NULL GROUP BY ALL
        """)
        names = latest_names(self._database, "editor_names", self._present, "editor")
        self._database.execute(
            f"""
            CREATE TABLE editors AS
            SELECT {_NUMBER} AS number, key, coalesce(roster.editor, name) AS label,
                coalesce(capped, false) AS capped,
                CASE
                    WHEN {wiki} AND regexp_matches(coalesce(label, key), ?) THEN 'anonymous'
                    WHEN roster.bot OR key IN (SELECT key FROM editor_tally WHERE bot)
                        OR {wiki} AND regexp_matches(label, ?) THEN 'bot'
                END AS kind
            FROM {names} LEFT JOIN roster ON key = roster.editor_id
            """,
            [rules.ANONYMOUS_NAME, rules.BOT_NAME],
        )

    def _number_pages(self) -> None:
        # Pages of dropped edits are numbered too, which saves testing every edit once more.
        self._database.execute("""
            CREATE TABLE page_names AS
            SELECT page_key AS key, page AS name, max(recency) AS recency FROM rows GROUP BY ALL
        """)
        names = latest_names(self._database, "page_names", self._present, "page")
        self._database.execute(f"""
            CREATE TABLE pages AS SELECT {_NUMBER} AS number, key, name AS label FROM {names};
            DROP TABLE page_names
        """)

    def size(self, table: str) -> int:
        return int(self._database.execute(f"SELECT count(*) FROM {table}").fetchall()[0][0])

    def capped_editors(self) -> list[int]:
        rows = self._database.execute("SELECT number FROM editors WHERE capped").fetchall()
        return [number for (number,) in rows]

    def edits(self) -> Iterator[pa.RecordBatch]:
        """`editor`, `page`, `time` and the details, editor by editor in the order made."""
        details = "".join(f", {identifier(name)}" for name in self.details)
        order = "revision, position" if "revision" in self._present else "position"
        yield from self._database.sql(f"""
            SELECT editors.number AS editor, pages.number AS page, epoch_us(timestamp) AS time
                {details}
            FROM flagged
            JOIN editors ON editor_key = editors.key JOIN pages ON page_key = pages.key
            WHERE fault IS NULL AND kind IS NULL
            ORDER BY 1, 3, {order}
        """).to_arrow_reader(ROW_GROUP)

    def names(self, kind: str) -> Iterator[pa.RecordBatch]:
        """The `id` and `name` of every editor or page, by number."""
        has_ids = f"{kind}_id" in self._present
        yield from self._database.sql(f"""
            SELECT CASE WHEN {has_ids} AND NOT starts_with(key, chr(10)) THEN key END AS id,
                label AS name
            FROM {kind}s ORDER BY number
        """).to_arrow_reader(ROW_GROUP)


# MD5, unlike DuckDB's own hash, is the same in every release.
_NUMBER = "(row_number() OVER (ORDER BY md5_number(key)) - 1)::INTEGER"
