"""What a crawl learns from the rights and move logs of a real MediaWiki."""

from collections import Counter
from datetime import timedelta

import pytest

from data_lake.lake import Lake
from tasks.clean import clean
from tasks.crawl import crawl
from tasks.import_files import import_files
from tests.wiki.checks import roster_of, stored_rows
from tests.wiki.fixtures import wiki  # noqa: F401
from wikirecs.cleaning.settings import CleanSettings
from wikirecs.data.visits import Catalogue
from wikirecs.sources.settings import SourceSettings

# ruff: noqa: F811
pytestmark = pytest.mark.system

RETIRED = "Flagged helper"


def crawled(wiki, lake, keep=()):
    settings = wiki.settings(days=40, sample_edits=300, editors=[RETIRED])
    return crawl(lake, settings, 10_000, keep=keep, now=wiki.end)


def catalogue_of(lake, source, **settings):
    return Catalogue.load(clean(lake, source, CleanSettings(**settings), "basket").output.path)


def test_a_retired_bot_is_not_read_unless_the_user_keeps_it(wiki, tmp_path):
    lake = Lake.open(tmp_path / "lake")
    wiki.remove_from_bot_group(RETIRED, wiki.end - timedelta(3))
    source = crawled(wiki, lake)
    assert [row["bot"] for row in roster_of(source).values() if row["editor"] == RETIRED] == [True]
    assert RETIRED not in {row["editor"] for row in stored_rows(source.parts)}

    kept = catalogue_of(lake, crawled(wiki, lake, [RETIRED]), keep_editors=[RETIRED])
    assert RETIRED in kept.editors["name"].to_pylist()


def test_a_crawl_and_an_export_both_give_models_the_title_from_before_a_move(wiki, tmp_path):
    lake = Lake.open(tmp_path / "lake")
    rows = stored_rows(crawled(wiki, Lake.open(tmp_path / "earlier")).parts)
    [(old, _)] = Counter(row["page"] for row in rows).most_common(1)
    wiki.move_page(old, "In between")
    wiki.move_page("In between", "Latest title")
    export = SourceSettings(edits=[str(wiki.dump_xml(tmp_path / "export.xml"))])
    for source in (crawled(wiki, lake), import_files(lake, export, "")):
        catalogue = catalogue_of(lake, source)
        page = catalogue.pages["name"].to_pylist().index("Latest title")
        assert catalogue.with_first_titles.pages["name"][page].as_py() == old
