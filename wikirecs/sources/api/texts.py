"""Reading the wikitext of revisions, and turning it into page versions."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa

from wikirecs.sources.api.client import Client, Json
from wikirecs.sources.api.spans import time_of
from wikirecs.sources.titles import TitleRules
from wikirecs.sources.version_writer import Revision, VersionWriter

PER_REQUEST = 50
# A revision that the wiki has deleted or hidden has a row too, with no text.
SCHEMA = pa.schema(
    {
        "revision": pa.int64(),
        # 0 for a page's first revision.
        "parent": pa.int64(),
        "page_id": pa.string(),
        "page": pa.string(),
        "time": pa.int64(),
        "editor_id": pa.string(),
        "text": pa.large_string(),
    }
)


def title_rules(client: Client) -> TitleRules:
    """Fetch the wiki's namespaces with their aliases, and its rule for capitals."""
    reply = next(client.query(meta="siteinfo", siprop="namespaces|namespacealiases"))
    names = {namespace["name"]: namespace["id"] for namespace in reply["namespaces"].values()}
    names |= {alias["alias"]: alias["id"] for alias in reply["namespacealiases"]}
    return TitleRules(names, reply["namespaces"]["0"]["case"] == "case-sensitive")


def read_texts(client: Client, revisions: Sequence[int]) -> Iterator[list[Json]]:
    """Yield a row for each revision, a request's worth at a time."""
    for first in range(0, len(revisions), PER_REQUEST):
        rows: dict[int, Json] = {n: {"revision": n} for n in revisions[first : first + PER_REQUEST]}
        for page, revision in read_revisions(client, list(rows), "userid|content", rvslots="main"):
            text = revision.get("slots", {}).get("main", {}).get("content")
            rows[revision["revid"]] |= {
                "parent": revision.get("parentid"),
                "page_id": str(page["pageid"]),
                "page": page["title"],
                "time": time_of(revision),
                "editor_id": str(revision["userid"]) if revision.get("userid") else None,
                "text": text if page["ns"] == 0 else None,
            }
        yield list(rows.values())


def read_revisions(
    client: Client, revisions: Sequence[int], properties: str, **more: Any
) -> Iterator[tuple[Json, Json]]:
    """Yield the page and the revision, for those of up to `PER_REQUEST` that the wiki has."""
    ids = "|".join(map(str, revisions))
    for reply in client.query(
        prop="revisions", revids=ids, rvprop=f"ids|timestamp|{properties}", **more
    ):
        for page in reply.get("pages", ()):
            yield from ((page, revision) for revision in page.get("revisions", ()))


def write_versions(
    texts: pa.Table, wanted: Sequence[int], rules: TitleRules, article_url: str, to: Path
) -> None:
    """Write the `wanted` revisions among `texts` as versions. With no text, there is no file.

    A parent says which links its child added. It was read only because of that later edit, so it
    is known only from the child's time.
    """
    row_of = {number: row for row, number in enumerate(texts["revision"].to_pylist())}
    plain, text = texts.drop_columns("text").to_pylist(), texts["text"]
    readable = {number for number, row in row_of.items() if text[row].is_valid}
    own = readable.intersection(wanted)
    with VersionWriter(to, "crawl") as writer:
        writer.rules, writer.article_url = rules, article_url
        rows = (plain[row_of[number]] for number in own)
        for row in sorted(rows, key=lambda row: (row["page_id"], row["time"], row["revision"])):
            parent, page = row["parent"], (row["page_id"], row["page"], None, row["time"])
            if parent in readable and parent not in own:
                writer.add(Revision(*page, None, text[row_of[parent]].as_py()))
            editor = row["editor_id"] if parent == 0 or parent in readable else None
            writer.add(Revision(*page, editor, text[row_of[row["revision"]]].as_py()))


def parents_of(texts: pa.Table, wanted: Sequence[int]) -> list[int]:
    """The revisions just before the `wanted` ones among `texts`, ascending."""
    parents = dict(zip(texts["revision"].to_pylist(), texts["parent"].to_pylist(), strict=True))
    return sorted({parent for number in wanted if (parent := parents.get(number))})
