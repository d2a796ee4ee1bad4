"""Comparing a crawl with the wiki's database."""

from collections import Counter
from itertools import groupby

from wikirecs.cleaning.tools import is_tool_edit
from wikirecs.data import edits
from wikirecs.io import parquet
from wikirecs.runtime.clock import to_time


def roster_of(source):
    return {row["editor_id"]: row for row in parquet.read_table(source.log.roster).to_pylist()}


def stored_rows(parts):
    return [row for part in parts for row in parquet.read_table(part.path / edits.FILE).to_pylist()]


def crawled(source):
    """The edits of the editors who were read in full, as the contract of `EditLog` gives them."""
    log, roster = source.log, roster_of(source)
    rows = [
        row
        for row in stored_rows(source.parts)
        if row["editor_id"] in roster and log.start <= to_time(row["timestamp"]) < log.end
    ]
    titles = {row["page_id"]: row["page"] for row in rows}
    latest = {
        row["revision"]: row | {"editor": editor["editor"], "page": titles[row["page_id"]]}
        for row in rows
        if not ((editor := roster[row["editor_id"]])["bot"] or editor["capped"])
    }
    return [latest[revision] for revision in sorted(latest)]


def expected(wiki, source):
    whole = {e for e, row in roster_of(source).items() if not (row["bot"] or row["capped"])}
    return [
        row for row in wiki.edits(source.log.start, source.log.end) if row["editor_id"] in whole
    ]


def assert_equals_database(wiki, source):
    ours, theirs = crawled(source), expected(wiki, source)
    assert theirs
    # One row at a time, since pytest takes minutes to show how two long lists differ.
    for row, right in zip(ours, theirs, strict=True):
        assert row == right, f"{row} is not {right}"
    if capped := [editor for editor, row in roster_of(source).items() if row["capped"]]:
        visits, cap = true_visits(wiki, source), source.crawl.manifest.settings["max_visits"]
        assert min(visits[editor] for editor in capped) > cap, "an editor was cut short"


def true_visits(wiki, source):
    rows = wiki.edits(source.log.start, source.log.end)
    by_hand = [row for row in rows if not is_tool_edit(row["tags"], row["summary"])]
    by_hand.sort(key=lambda row: (row["editor_id"], row["timestamp"], row["revision"]))
    runs = groupby(by_hand, lambda row: (row["editor_id"], row["page_id"]))
    return Counter(editor for (editor, _), _ in runs)
