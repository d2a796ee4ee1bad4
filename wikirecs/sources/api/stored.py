"""SQL queries over the edits that are already on disk."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

import pyarrow as pa

from wikirecs.cleaning.tools import TOOL_SUMMARY, TOOL_TAGS
from wikirecs.data.edits import EditLog
from wikirecs.errors import InputError
from wikirecs.io import database
from wikirecs.io.parquet import read_table
from wikirecs.runtime.clock import SECOND
from wikirecs.sources.api.client import Json
from wikirecs.sources.api.contributions import SCHEMA
from wikirecs.sources.api.plan import Job
from wikirecs.sources.api.spans import Span

# Article edits, with every column even where a dump lacks some. A later file has a higher `part`.
_STORED = """
    WITH stored AS NOT MATERIALIZED (
        SELECT * REPLACE (epoch_us(timestamp) AS timestamp, coalesce(tags, []) AS tags)
        FROM (
            SELECT *, file_index AS part FROM read_parquet($files, union_by_name = true)
            UNION ALL BY NAME FROM no_edits
        )
        WHERE coalesce(namespace, 0) = 0
    )
"""


def span_of(file: Path) -> Span:
    """The whole seconds of which a dump holds every edit. Its last second may be cut short."""
    sql = """
        SELECT min(timestamp) AS first, max(timestamp) AS last,
            count(editor_id) > 0 AND count(page_id) > 0 AND count(revision) > 0 AS has_ids
        FROM stored
    """
    (row,) = _select([file], sql)
    if not row["has_ids"]:
        raise InputError(
            "A file that a crawl is to continue has no article edits with ids of editors, pages "
            "and revisions. Use a mediawiki_history or XML dump, or leave out --wiki."
        )
    return Span(row["first"] // SECOND * SECOND, row["last"] // SECOND * SECOND)


def over_cap(files: Sequence[Path], editors: Collection[str], span: Span, cap: int) -> set[str]:
    """The editors whose stored edits in `span` already make more than `cap` visits."""
    sql = f"""
        , theirs AS NOT MATERIALIZED (
            FROM stored SEMI JOIN editors USING (editor_id)
            WHERE timestamp >= {span.start} AND timestamp < {span.end}
        )
        , busy AS MATERIALIZED (
            SELECT editor_id, page_id, timestamp, revision, part, summary,
                list_has_any(tags, {sorted(TOOL_TAGS)}) AS tagged
            FROM theirs
            WHERE editor_id IN (SELECT editor_id FROM theirs GROUP BY ALL HAVING count(*) > {cap})
        ), signed AS (
            FROM (SELECT DISTINCT summary FROM busy) WHERE regexp_matches(summary, '{TOOL_SUMMARY}')
        ), visits AS (
            SELECT editor_id FROM busy ANTI JOIN signed USING (summary)
            SEMI JOIN (SELECT revision, max(part) AS part FROM busy GROUP BY ALL)
                USING (revision, part)
            WHERE NOT tagged
            QUALIFY page_id IS DISTINCT FROM
                lag(page_id) OVER (PARTITION BY editor_id ORDER BY timestamp, revision)
        )
        SELECT editor_id FROM visits GROUP BY ALL HAVING count(*) > {cap}
    """
    asked = [{"editor_id": editor} for editor in editors]
    return {row["editor_id"] for row in _select(files, sql, editors=asked)}


def tags_in_overlap(files: Sequence[Path], jobs: Sequence[Job]) -> dict[int, list[str]]:
    """The stored tags, by revision, of the edits that these jobs will read again."""
    sql = """
        SELECT revision, list_sort(arg_max(tags, part)) AS tags
        FROM stored JOIN overlaps_ USING (editor_id)
        WHERE timestamp >= since AND timestamp < until GROUP BY revision
    """
    overlaps = [
        {"editor_id": job.editor_id, "since": job.asked.start, "until": job.gap.start}
        for job in jobs
    ]
    return {row["revision"]: row["tags"] for row in _select(files, sql, overlaps_=overlaps)}


def retitled(files: Sequence[Path], titles: Mapping[str, str]) -> list[Json]:
    """Rows that record page moves: each editor's last edit of a moved page, under its new title.

    Only edits that are stored under an old title are returned.

    The page then has its title whichever of them are sampled, for as long as it is in the log.
    """
    sql = f"""
        SELECT {", ".join("title AS page" if name == "page" else name for name in SCHEMA.names)}
        FROM stored JOIN titles USING (page_id) WHERE editor_id IS NOT NULL
        QUALIFY page IS DISTINCT FROM title AND 1 = row_number() OVER (
            PARTITION BY page_id, editor_id ORDER BY timestamp DESC, revision DESC, part DESC
        )
        ORDER BY revision
    """
    moves = [{"page_id": page_id, "title": title} for page_id, title in titles.items()]
    return list(_select(files, sql, titles=moves))


def latest_revisions(log: EditLog, count: int) -> list[int]:
    """`count` revisions of a crawl's editors, ascending: everyone's latest, then their second..."""
    assert log.roster
    people = [
        row for row in read_table(log.roster).to_pylist() if not (row["bot"] or row["capped"])
    ]
    sql = f"""
        , theirs AS (
            SELECT DISTINCT editor_id, timestamp, revision
            FROM stored SEMI JOIN people USING (editor_id)
            WHERE timestamp >= {log.start} AND timestamp < {log.end}
        )
        SELECT revision FROM theirs ORDER BY
            row_number() OVER (PARTITION BY editor_id ORDER BY timestamp DESC, revision DESC),
            revision DESC
        LIMIT {count}
    """
    return sorted(row["revision"] for row in _select(log.files, sql, people=people))


def sample_revisions(file: Path, count: int) -> dict[int, int]:
    """The times of up to `count` revisions from all over a dump."""
    sql = f"""
        SELECT revision, timestamp FROM stored WHERE revision IS NOT NULL
        ORDER BY hash(revision) LIMIT {count}
    """
    return {row["revision"]: row["timestamp"] for row in _select([file], sql)}


def _select(files: Sequence[Path], sql: str, **tables: list[Json]) -> Iterator[Json]:
    if not files or not all(tables.values()):
        return
    with database.connect() as db:
        db.register("no_edits", SCHEMA.empty_table())
        for name, rows in tables.items():
            db.register(name, pa.Table.from_pylist(rows))
        result = db.sql(_STORED + sql, params={"files": [str(file) for file in files]})
        for batch in result.to_arrow_reader(50_000):
            yield from batch.to_pylist()
