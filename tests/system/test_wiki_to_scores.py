"""The command line against a real MediaWiki."""

import re
from datetime import timedelta
from html import unescape

import pandas as pd
import pyarrow as pa
import pytest
import requests

from tests.commands import computed, score, sets
from tests.wiki.fixtures import wiki  # noqa: F401
from wikirecs.prediction import wikitext
from wikirecs.runtime.clock import DAY, to_time

pytestmark = pytest.mark.system


def test_from_a_crawl_to_scores_and_a_list_for_a_newcomer(cli, wiki):  # noqa: F811
    source = [
        "--wiki",
        wiki.url,
        "--contact",
        "me@example.org",
        *sets(crawl__requests_per_minute=60_000),
    ]
    run = cli("run", *source, "--models", "recent,bm25,ranker")
    assert score(run, "recent", "resurfacing")["value"] > 0
    assert "me@example.org" not in "".join(p.read_text() for p in cli.lake.glob("report/*/r*"))

    cli("export", "edits", "--to", "edits.parquet")
    edits, (start, end) = pd.read_parquet("edits.parquet"), _bounds(cli)
    truth = pd.DataFrame(wiki.edits(start, end)).query("editor in @edits.editor")
    columns = ["revision", "editor", "page", "timestamp"]
    assert sorted(edits[columns].values.tolist()) == sorted(truth[columns].values.tolist())
    cli("export", "queries", "--to", "queries.parquet")
    moments = pd.read_parquet("queries.parquet")["timestamp"]
    assert end - 14 * DAY <= to_time(moments.min()) < to_time(moments.max()) < end - 7 * DAY

    assert computed(cli("run")) == []
    assert cli("crawl", "--force")["stages"][0]["matched"]
    wiki.add_tag(int(edits["revision"][0]), "added later")
    assert not cli("crawl", "--force")["stages"][0]["matched"]

    for hours, title in ((30, "Brand new"), (5, "Article 1"), (4, "Article 2")):
        wiki.add_edit(
            "Admin", title, pd.Timestamp.now("UTC").to_pydatetime() - timedelta(hours=hours)
        )
    rows = cli("recommend", "Admin", "--models", "recent,ranker")["lists"]
    assert [(row["page"], row["reason"]) for row in rows[:2]] == [
        ("Article 1", "you edited this 5 hours ago"),
        ("Brand new", "you edited this 1 day ago"),
    ]
    assert rows[1]["url"].endswith("Brand_new")
    assert "Article 1" in [row["page"] for row in rows if row["model"] == "ranker"]


def _bounds(cli):
    (version,) = (o["version"] for o in cli("lake", "list")["outputs"] if o["stage"] == "crawl")
    facts = cli("lake", "show", version)["facts"]
    return facts["start"], facts["end"]


def test_a_dump_as_the_first_load_of_a_nightly_run(cli, wiki, tmp_path):  # noqa: F811
    with wiki.database() as database:
        database.execute("DELETE FROM change_tag")  # An export has no tags.
    wiki.show_until(wiki.end - timedelta(days=20))
    wiki.dump_xml(tmp_path / "dump.xml")
    wiki.show_until(wiki.end)
    options = ["--wiki", wiki.url, "--contact", "me@example.org", "--models", "frequent"]
    options += sets(crawl__requests_per_minute=60_000, nightly__min_volume=0)
    continued = cli("nightly", "--edits", "dump.xml", *options)
    assert not cli("nightly")["failure"]
    assert cli("nightly", *options, "--lake", "fresh")["scores"] == continued["scores"]
    fetched = [
        sum(
            o["bytes"]
            for o in cli("lake", "list", "--lake", lake)["outputs"]
            if o["stage"] == "fetch"
        )
        for lake in ("lake", "fresh")
    ]
    assert fetched[0] < fetched[1] / 3


def test_mediawiki_shows_titles_and_names_as_text(wiki):  # noqa: F811
    titles = [
        "Salt mine",
        "Category:A",
        "File:A.png",
        "de:Salz",
        "It''s",
        "a]] {{B}} [[c",
        "<b>x</b>",
    ]
    titles += [
        "~~~~",
        "ISBN 0123456789",
        "A &amp; B",
        "__TOC__",
        "</nowiki>[[x]]",
        "/Sub",
        "a\n== b ==",
    ]
    rows = [
        {"editor": "{{A}} =", "editor_id": None, "model": "m", "page": t, "reason": t, "needs": ""}
        for t in titles
    ]
    text = "".join(wikitext.lines([pa.Table.from_pylist(rows)], "The end"))
    asked = {"action": "parse", "text": text, "pst": 1, "title": "Talk:X", "format": "json"}
    with requests.Session() as session:
        session.trust_env = False
        page = session.post(wiki.url, asked | {"formatversion": 2}).json()["parse"]
    items = [
        unescape(re.sub("<.*?>", "", item)) for item in re.findall("<li>(.*?)</li>", page["text"])
    ]
    assert items == [f"{title} – {title}." for title in (" ".join(t.split()) for t in titles)]
    assert page["categories"] == page["templates"] == page["images"] == page["langlinks"] == []
    assert len(page["sections"]) == 1
