"""First crawls of a real MediaWiki."""

import logging
import math
import re
import shutil
import subprocess
import sys
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import timedelta

import pytest

from data_lake.lake import Lake
from tasks.crawl import crawl
from tests.support import ROOT
from tests.wiki.checks import assert_equals_database, roster_of, stored_rows, true_visits
from tests.wiki.fixtures import proxy, shared_wiki  # noqa: F401
from tests.wiki.population import BOTS
from wikirecs.errors import InputError
from wikirecs.runtime import progress
from wikirecs.runtime.clock import DAY, to_time
from wikirecs.sources.api.contributions import latest_edits

# ruff: noqa: F811
pytestmark = pytest.mark.system

NO_CAP = 10_000
SMALL = {"days": 40, "sample_edits": 300}


@pytest.fixture
def lake(tmp_path):
    return Lake.open(tmp_path / "lake")


def start_crawl(lake, settings, now, afterwards=""):
    code = f"""if True:
        import datetime, sys
        from data_lake.lake import Lake
        from tasks.crawl import CrawlSettings, crawl
        crawl(Lake.open({str(lake.root)!r}), {settings!r}, {NO_CAP}, now={now!r})
        {afterwards}
    """
    return subprocess.Popen([sys.executable, "-c", code], cwd=ROOT)


def test_edits_equal_the_database_in_a_third_of_the_requests(shared_wiki, proxy, lake, caplog):
    shown = {}

    @contextmanager
    def display(description, total):
        shown[description] = total, (amounts := [])
        yield amounts.append

    caplog.set_level(logging.INFO)
    token = progress.display.set(display)
    source = crawl(lake, proxy.settings(), NO_CAP, now=shared_wiki.end + timedelta(hours=5))
    progress.display.reset(token)

    assert_equals_database(shared_wiki, source)
    rows, roster, end = stored_rows(source.parts), roster_of(source), to_time(shared_wiki.end)
    assert len(rows) == len({row["revision"] for row in rows})
    facts = source.crawl.facts
    days = [(end - facts[name]) / DAY for name in ("start", "dev_start", "test_start", "end")]
    assert days == [365, 14, 7, 0]
    assert facts["article_url"] == proxy.url.replace("api.php", "index.php/$1")
    assert facts["capped"] == 0

    bots = {editor for editor, row in roster.items() if row["bot"]}
    assert {"Unflagged bot"} < {roster[editor]["editor"] for editor in bots} <= set(BOTS)
    per_editor = Counter(row["editor_id"] for row in rows)
    assert not bots & per_editor.keys()
    one_by_one = sum(math.ceil(count / 500) for count in per_editor.values())
    print(f"{len(per_editor)} editors, {len(rows)} edits: {len(proxy.requests)} / {one_by_one}")
    assert len(proxy.requests) < one_by_one / 3

    reading = sum("ucuserids" in request.parameters for request in proxy.requests)
    estimate = int(re.search(r"some (\d+) requests", caplog.text)[1])
    print(f"estimate {estimate} / {reading}")
    assert reading / 2 < estimate < reading * 2
    total, amounts = shown["Reading edits"]
    assert sum(amounts) == pytest.approx(total)


@pytest.mark.parametrize(("sample_from", "days_back"), [("before_dev", 14), ("latest", 0)])
def test_editors_are_those_of_the_last_changes(shared_wiki, lake, sample_from, days_back):
    named = ["zoë_Ünïcode", "A&B + C", "12345"]
    settings = shared_wiki.settings(
        days=15, sample_edits=700, sample_from=sample_from, editors=named
    )
    source = crawl(lake, settings, NO_CAP, now=shared_wiki.end)
    sql = """
        SELECT actor_name FROM recentchanges JOIN actor ON actor_id = rc_actor
        WHERE rc_namespace = 0 AND NOT rc_bot AND NOT rc_deleted & 4 AND actor_user
            AND actor_name NOT LIKE '~%' AND rc_timestamp < ?
        ORDER BY rc_timestamp DESC, rc_this_oldid DESC LIMIT 700
    """
    with shared_wiki.database() as db:
        before = f"{shared_wiki.end - timedelta(days_back):%Y%m%d%H%M%S}"
        sampled = {name for (name,) in db.execute(sql, [before])}
    names = {row["editor"] for row in roster_of(source).values()}
    assert names == sampled | {"Zoë Ünïcode", "A&B + C", "12345"}


def test_a_finished_crawl_is_reused_without_requests(shared_wiki, proxy, lake):
    first = crawl(lake, proxy.settings(**SMALL), NO_CAP, now=shared_wiki.end)
    proxy.count()
    settings = proxy.settings(**SMALL, contact="", requests_per_minute=1)
    later = shared_wiki.end + timedelta(3)
    again = crawl(lake, settings, NO_CAP, now=later)
    assert (again.crawl, again.parts) == (first.crawl, first.parts)
    assert (first.steps[0].cached, again.steps[0].cached) == (False, True)
    assert crawl(lake, settings, NO_CAP, refresh=True, now=shared_wiki.end).crawl == first.crawl
    assert start_crawl(lake, settings, later, "assert 'requests' not in sys.modules").wait() == 0
    assert proxy.count() == 0


def test_a_killed_crawl_resumes_with_its_bounds(shared_wiki, proxy, lake):
    saved = threading.Event()

    def watch(request):
        if lake.folders("fetch"):
            saved.set()

    proxy.fault = watch
    process = start_crawl(lake, proxy.settings(requests_per_minute=600), shared_wiki.end)
    try:
        assert saved.wait(60)
    finally:
        process.kill()
        process.wait()
    kept = lake.outputs("fetch")
    assert not lake.folders("crawl")
    proxy.count()

    source = crawl(lake, proxy.settings(), NO_CAP, now=shared_wiki.end + timedelta(2))
    assert source.log.end == to_time(shared_wiki.end)
    assert source.crawl.facts["capped"] == 0
    assert_equals_database(shared_wiki, source)
    assert stored_rows(kept)
    assert set(kept) < set(source.parts)
    rows = stored_rows(source.parts)
    assert len(rows) == len({row["revision"] for row in rows})
    assert not any("rcstart" in request.parameters for request in proxy.requests)


@pytest.mark.parametrize("harm", ["delete", "damage"])
def test_a_lost_fetch_is_fetched_again(shared_wiki, lake, harm):
    crawl(lake, shared_wiki.settings(**SMALL), NO_CAP, now=shared_wiki.end)
    settings = shared_wiki.settings(**SMALL | {"days": 80})
    lost, *others = crawl(lake, settings, NO_CAP).parts
    if harm == "delete":
        shutil.rmtree(lost.path)
    else:
        (lost.path / "edits.parquet").write_bytes(b"PAR1")
    source = crawl(lake, settings, NO_CAP)
    assert_equals_database(shared_wiki, source)
    assert source.parts[: len(others)] == tuple(others)
    assert crawl(lake, settings, NO_CAP).steps[0].cached


def test_racing_crawls_fetch_once(shared_wiki, lake):
    settings = shared_wiki.settings(**SMALL)
    with ThreadPoolExecutor() as pool:
        one, other = pool.map(lambda _: crawl(lake, settings, NO_CAP, now=shared_wiki.end), "ab")
    assert one.parts == other.parts == tuple(lake.outputs("fetch"))
    assert one.steps[0].cached != other.steps[0].cached
    assert_equals_database(shared_wiki, one)


def test_only_editors_past_the_cap_are_cut_short(shared_wiki, lake):
    settings = shared_wiki.settings(sample_edits=100)
    source = crawl(lake, settings, 50, now=shared_wiki.end)
    visits, roster = true_visits(shared_wiki, source), roster_of(source)
    assert source.crawl.facts["capped"]
    assert_equals_database(shared_wiki, source)
    heaviest = max((e for e in roster if not roster[e]["bot"]), key=visits.get)
    read = sum(row["editor_id"] == heaviest for row in stored_rows(source.parts))
    assert read < 600 < visits[heaviest]

    # With exactly as many visits as the cap allows, the heaviest editor stays.
    source = crawl(lake, settings, visits[heaviest])
    assert source.crawl.facts["capped"] == 0
    assert_equals_database(shared_wiki, source)
    rows = stored_rows(source.parts)
    assert len(rows) == len({row["revision"] for row in rows})


def test_tool_edits_and_bursts_do_not_count_towards_the_cap(shared_wiki, tmp_path):
    names = {row["editor_id"]: row["editor"] for row in shared_wiki.edits(0, 2 * 10**16)}
    probe = crawl(Lake.open(tmp_path / "probe"), shared_wiki.settings(sample_edits=1), NO_CAP)
    ((editor, visits),) = true_visits(shared_wiki, probe).most_common(1)
    settings = shared_wiki.settings(sample_edits=0, editors=[names[editor]])
    source = crawl(Lake.open(tmp_path / "lake"), settings, visits)
    assert len(stored_rows(source.parts)) > visits * 1.1
    assert_equals_database(shared_wiki, source)


@pytest.mark.parametrize("name", ["Nobody at all", "192.0.2.7", "Talbot|NaN", "a#b", ""])
def test_an_unknown_editor_is_named(shared_wiki, lake, name):
    message = re.escape(f"no editor named {name!r}")
    with pytest.raises(InputError, match=message):
        crawl(lake, shared_wiki.settings(editors=["Talbot", name]), NO_CAP)
    assert not lake.folders()
    with pytest.raises(InputError, match=message):
        latest_edits(shared_wiki.settings(), name)


def test_a_wiki_without_recent_changes_leaves_nothing(shared_wiki, lake):
    with pytest.raises(InputError, match="lists no article edits"):
        crawl(lake, shared_wiki.settings(), NO_CAP, now=shared_wiki.end + timedelta(100))
    assert not lake.folders()


def test_latest_edits_of_one_editor(shared_wiki, proxy):
    rows = shared_wiki.edits(0, to_time(shared_wiki.end))
    ((name, count),) = Counter(row["editor"] for row in rows).most_common(1)
    rows = sorted((r for r in rows if r["editor"] == name), key=lambda row: row["timestamp"])
    assert count > 1_000
    assert latest_edits(proxy.settings(), name)[0].to_pylist() == rows[-1_000:]
    assert proxy.count() == 4
    assert latest_edits(proxy.settings(), "admin")[0].num_rows == 0
