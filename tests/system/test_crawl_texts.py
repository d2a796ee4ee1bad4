"""Reading pages' text from a real MediaWiki."""

import re
from datetime import UTC, datetime, timedelta

import numpy as np
import pyarrow as pa
import pytest

from tests.commands import computed, sets
from tests.exports import export, random_history
from tests.wiki.fixtures import wiki  # noqa: F401
from tests.wiki.proxy import answering, proxy_to
from tests.wiki.server import empty_wiki
from wikirecs.sources.api.client import Client
from wikirecs.sources.api.texts import title_rules
from wikirecs.sources.wikitext import parse

pytestmark = pytest.mark.system

MODELS = "--models", "links_filtered,categories_filtered,text_filtered"


def source(url, **more):
    return [
        "--wiki",
        url,
        "--contact",
        "me@example.org",
        *sets(crawl__requests_per_minute=60_000, **more),
    ]


def text_requests(proxy):
    asked = [request.parameters for request in proxy.requests]
    return [p["revids"].split("|") for p in asked if "content" in p.get("rvprop", "")]


def test_links_and_categories_equal_mediawiki_s_own(wiki):  # noqa: F811
    text = """[[river]]s [[ Salt_ mine |x]] [[A#b]] [[#c]] [[:B]] [[Caf%C3%A9]] [[AT&amp;T]]
    [[A&nbsp;b]] [[\u200eC\u3000d]] [[élan]] [[ǆx]] [[CSI: Miami]] [[image:c.png|[[In]]]]
    <!-- [[No]] --><nowiki>[[No]]</nowiki><pre>[[No]]</pre> [[No]x]] [[user talk:No]] [[a<b]]
    [[..]]
    [[category: dogs|key]] [[:Category:No]] [[wikipedia:No]] [[TestWiki:No]] [[O&#39;Neill]]"""
    with Client(wiki.settings()) as client:
        ours = parse(pa.array([text]), np.zeros(1, bool), title_rules(client))
        asked = {"action": "parse", "text": text, "contentmodel": "wikitext", "format": "json"}
        theirs = client._session.get(wiki.url, params=asked).json()["parse"]
    assert {*ours["links"][0].as_py()} == {link["*"] for link in theirs["links"] if not link["ns"]}
    # MediaWiki adds a tracking category for the missing image.
    written = [c["*"] for c in theirs["categories"] if c["*"] != "Pages_with_broken_file_links"]
    assert ours["categories"][0].as_py() == written == ["Dogs"]


def test_a_crawl_of_every_text_scores_as_the_wiki_s_export_does(cli, tmp_path):
    end = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
    (tmp_path / "wiki").mkdir()
    small = empty_wiki(tmp_path / "wiki", end)
    for r in random_history(0, size=600, pages=80):
        if len(r.editor) == 1:
            text = r.text.replace("Categorie", "Category")
            small.add_edit(r.editor, r.title, end - timedelta(hours=601 - r.hour), text=text)
    small.dump_xml(tmp_path / "dump.xml", stub=False)
    cuts = sets(
        split__dev_start=f"{end - timedelta(8):%F}", split__test_start=f"{end - timedelta(1):%F}"
    )
    # Small replies, so that the wiki cuts each short and continues it.
    with (small.folder / "LocalSettings.php").open("a") as settings:
        settings.write("$wgAPIMaxResultSize = 4000; $wgMaxArticleSize = 1;\n")
    with small.serving(), proxy_to(small.url) as proxy:
        run = cli("run", *source(proxy.url, catalogue__texts=1000), *MODELS, *cuts)
    assert len(text_requests(proxy)) > 600 / 50
    exported = cli("run", "--edits", "dump.xml", *MODELS, *cuts)
    assert run["scores"] == exported["scores"]
    assert run["scores"][0]["value"] > 0.1


def test_texts_come_50_at_a_time_within_the_announced_requests_and_resume(cli, wiki):  # noqa: F811
    with proxy_to(wiki.url) as proxy:
        options = source(proxy.url, catalogue__texts=500)
        status, _, said = cli.call("crawl", *options, "--lake", "whole")
        whole = text_requests(proxy)
        assert (status, [len(ids) for ids in whole[:10]]) == (0, [50] * 10)
        announced = re.search(r"latest texts is likely .*some (\d+) requests", said)
        reading = [r for r in proxy.requests if r.parameters.get("list") != "recentchanges"]
        assert len(whole) <= 20
        assert len(reading) < 1.3 * int(announced[1])

        proxy.count()
        proxy.fault = lambda _: answering(403) if len(text_requests(proxy)) > 4 else None
        assert "refused" in cli.error("crawl", *options)
        proxy.count()
        proxy.fault = lambda _: None
        resumed = cli("catalogue", *options)
        assert text_requests(proxy) == whole[4:]
        proxy.count()
        assert computed(cli("catalogue")) == []
        assert resumed["catalogue"] == cli("catalogue", "--lake", "whole")["catalogue"]
        assert proxy.count() == 0


@pytest.mark.parametrize("texts", [0, 200])
def test_a_live_recommendation_knows_the_links_just_added(cli, wiki, texts):  # noqa: F811
    cli("fit", *source(wiki.url, catalogue__texts=texts), "--models", "ranker")
    now = datetime.now(UTC)
    wiki.add_edit("Other", "Brand new", now - timedelta(minutes=9), text="[[Article 1]]")
    wiki.add_edit("Admin", "Brand new", now - timedelta(minutes=5), text="[[Article 1]] [[Next]]")
    rows = cli("recommend", "Admin", "--models", "links,ranker", "--k", "1000")["lists"]
    reasons = {
        "Next": "you linked to it from Brand new",
        "Article 1": "linked from Brand new, which you edited",
    }
    assert {r["page"]: r["reason"] for r in rows if r["model"] == "links"} == reasons
    # On this wiki nobody follows links, so the ranker learns to put it low.
    assert "Next" in [row["page"] for row in rows if row["model"] == "ranker"]


def test_a_dump_of_another_wiki_is_refused_as_a_first_load(cli, wiki, tmp_path):  # noqa: F811
    dump = export(tmp_path / "other.xml", random_history(0))
    assert "other.xml is not a dump of" in cli.error("run", "--edits", dump, *source(wiki.url))
    assert {path.parent.name for path in cli.lake.glob("[a-z]*/*/")} == {"import"}
