"""Keeping a crawl of a real MediaWiki current."""

from datetime import timedelta

import pyarrow as pa
import pytest

from data_lake.lake import Lake
from data_lake.outputs import Recipe
from tasks.crawl import crawl
from tests.wiki.checks import assert_equals_database, crawled, roster_of, stored_rows
from tests.wiki.fixtures import wiki  # noqa: F401
from tests.wiki.proxy import proxy_to
from wikirecs.cleaning.clean import clean
from wikirecs.cleaning.settings import CleanSettings
from wikirecs.data import edits, visit_files
from wikirecs.errors import InputError
from wikirecs.io import parquet
from wikirecs.runtime.clock import DAY, to_time

# ruff: noqa: F811
pytestmark = pytest.mark.system

NO_CAP = 10_000
HOUR = timedelta(hours=1)


@pytest.fixture
def lake(tmp_path):
    return Lake.open(tmp_path / "lake")


@pytest.fixture
def proxy(wiki):
    with proxy_to(wiki.url) as served:
        yield served


def night(wiki, lake, settings, days_ago, max_visits=NO_CAP, base=()):
    now = wiki.end - timedelta(days_ago) + HOUR
    wiki.show_until(now)
    source = crawl(lake, settings, max_visits, refresh=True, base=base, now=now)
    assert source.log.end == to_time(now - HOUR)
    return source


def cleaned(source, folder):
    folder.mkdir()
    clean(source.log, CleanSettings(), folder)
    names = (visit_files.VISITS, "editors.parquet", "pages.parquet")
    return [parquet.read_table(folder / name) for name in names]


def imported(lake, rows):
    def make(folder):
        parquet.write_table(folder / edits.FILE, table)

    table = pa.Table.from_pylist(rows, pa.schema(map(edits.SCHEMA.field, rows[0])))
    return lake.build(Recipe("import", {"first": str(rows[0])}), make).output


def test_three_nights_equal_a_fresh_crawl(wiki, proxy, lake, tmp_path):
    settings = proxy.settings(editors=["Talbot", "Sleeper"])
    before = wiki.end - timedelta(3)
    wiki.show_until(before + HOUR)
    for number in range(6):
        wiki.add_edit("Sleeper", f"Quiet page {number}", before - timedelta(100 + number))
    tagged = wiki.add_edit("Talbot", "Article 2", before - HOUR)
    first = night(wiki, lake, settings, 3)
    proxy.count()

    # Neither this editor nor this page is edited again, so no new edit carries the new name.
    wiki.rename_editor("Sleeper", "Sleeper renamed")
    wiki.move_page("Quiet page 0", "Quiet page, moved")
    late = wiki.add_edit("Talbot", "Article 3", before - 2 * HOUR)
    wiki.add_tag(tagged, "AWB")
    requests = []
    for days_ago in (2, 1, 0):
        wiki.add_edit("Talbot", f"New page {days_ago}", wiki.end - timedelta(days_ago) - HOUR)
        source = night(wiki, lake, settings, days_ago)
        requests.append(proxy.count())
        assert_equals_database(wiki, source)
        if days_ago == 1:
            wiki.move_page("Article 1", "Article one")

    ours = crawled(source)
    assert {"Quiet page, moved", "Article one", "New page 0"} < {row["page"] for row in ours}
    assert "Sleeper renamed" in {row["editor"] for row in ours}
    assert late in {row["revision"] for row in ours}
    assert roster_of(source).keys() - roster_of(first).keys()

    settings = proxy.settings(editors=["Talbot", "Sleeper renamed"])
    fresh = night(wiki, Lake.open(tmp_path / "fresh"), settings, 0)
    print(f"requests: {requests} / {len(proxy.requests)}")
    assert max(requests) < proxy.count() / 4
    assert roster_of(source) == roster_of(fresh)
    assert cleaned(source, tmp_path / "a") == cleaned(fresh, tmp_path / "b")

    # Only a changed edit is stored twice.
    rows = [(row["revision"], row["page"], *row["tags"]) for row in stored_rows(source.parts)]
    assert len(rows) == len(set(rows))


def test_catching_up_after_recent_changes_are_gone(wiki, lake):
    settings = wiki.settings(days=100, sample_edits=200)
    first = night(wiki, lake, settings, 45)
    wiki.move_page("Article 1", "Article one")
    source = night(wiki, lake, settings, 0)
    assert source.parts[0] == first.parts[0]
    assert_equals_database(wiki, source)
    assert crawl(lake, settings, NO_CAP).crawl == source.crawl


def test_a_month_of_nights_stores_no_edit_twice(wiki, lake):
    settings = wiki.settings(days=60, sample_edits=300)
    night(wiki, lake, settings, 30)
    before = set(lake.outputs())
    for days_ago in reversed(range(30)):
        source = night(wiki, lake, settings, days_ago)
    assert_equals_database(wiki, source)
    rows = stored_rows(lake.outputs("fetch"))
    assert len(rows) == len({row["revision"] for row in rows})
    added = set(lake.outputs()) - before
    grown = sum(file.stat().st_size for output in added for file in output.path.iterdir())
    new = sum(output.manifest.files.get(edits.FILE, {}).get("bytes", 0) for output in added)
    print(f"grown {grown} / {new}")
    assert grown < 3 * new


def test_a_capped_editor_costs_nothing_until_back_under_the_cap(wiki, proxy, lake):
    for number in range(1_200):
        moment = wiki.end - timedelta(days=21, seconds=number + 1)
        wiki.add_edit("Sprinter", f"Lap {number % 2}", moment)
    wiki.add_edit("Sprinter", "Cool down", wiki.end - timedelta(3))
    settings = proxy.settings(days=20, sample_edits=0, editors=["Sprinter"])
    assert night(wiki, lake, settings, 5, max_visits=100).crawl.facts["capped"] == 1
    proxy.count()
    assert night(wiki, lake, settings, 2, max_visits=100).crawl.facts["capped"] == 1
    assert not any("ucuserids" in request.parameters for request in proxy.requests)
    source = night(wiki, lake, settings, 0, max_visits=100)
    assert [row["page"] for row in crawled(source)] == ["Cool down"]


def test_a_dump_is_the_first_load(wiki, proxy, lake):
    end = to_time(wiki.end)
    months = [(end - 400 * DAY, end - 70 * DAY), (end - 50 * DAY, end - 20 * DAY)]
    base = tuple(imported(lake, wiki.edits(*span)) for span in months)
    wiki.move_page("Article 1", "Article one")
    settings = proxy.settings(sample_edits=300)
    source = night(wiki, lake, settings, 1, base=base)
    assert source.parts[:2] == base
    assert_equals_database(wiki, source)
    fetched = [row for row in stored_rows(source.parts[2:]) if row["page"] != "Article one"]
    assert not any(a <= to_time(r["timestamp"]) < b - DAY for r in fetched for a, b in months)
    asked = [
        request.parameters["ucend"] for request in proxy.requests if "ucend" in request.parameters
    ]
    assert min(asked) > (wiki.end - timedelta(72)).isoformat()

    source = night(wiki, lake, settings, 0, base=base)
    assert_equals_database(wiki, source)
    assert crawl(lake, settings, NO_CAP, base=base).parts == source.parts
    # What only the dump held is a gap without it.
    assert_equals_database(wiki, crawl(lake, settings, NO_CAP))

    names_only = imported(lake, [{"editor": "Talbot", "page": "A", "timestamp": wiki.end}])
    with pytest.raises(InputError, match="ids of editors"):
        crawl(lake, settings, NO_CAP, base=(names_only,))
