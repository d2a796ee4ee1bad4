"""Crawling by the rules, and when the wiki or the way to it fails."""

import json
import logging
import socket
import time
from collections import Counter
from contextlib import nullcontext
from itertools import cycle, pairwise

import pytest

from data_lake.lake import Lake
from tasks.crawl import crawl
from tests.wiki.checks import assert_equals_database, stored_rows
from tests.wiki.fixtures import proxy, shared_wiki  # noqa: F401
from tests.wiki.proxy import FAULTS, answering, changing, proxy_to
from tests.wiki.server import CONTACT, settings_for
from wikirecs.errors import InputError
from wikirecs.sources.api import client
from wikirecs.sources.api.contributions import latest_edits
from wikirecs.sources.http import session_for

# ruff: noqa: F811
system = pytest.mark.system

NO_CAP = 10_000
TINY = {"days": 20, "sample_edits": 20}
SECRET = "s3cret.t0ken-of_mine"


@pytest.fixture
def lake(tmp_path):
    return Lake.open(tmp_path / "lake")


@pytest.fixture
def hasty(monkeypatch):
    monkeypatch.setattr(client, "FIRST_PATIENCE", 0.3)


@pytest.fixture
def closed_port():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}/api.php"


def is_reading(request):
    return "ucuserids" in request.parameters


@system
def test_faults_change_nothing(shared_wiki, proxy, lake):
    turns, met = cycle(turn for name in FAULTS for turn in (name, None, None)), Counter()

    def fault(request):
        name = next(turns)
        met[name] += name != "empty but continued" or bool(request.parameters["continue"])
        return FAULTS.get(name)

    proxy.fault = fault
    source = crawl(lake, proxy.settings(), NO_CAP)
    assert all(met[name] for name in FAULTS)
    assert source.crawl.facts["capped"] == 0
    assert_equals_database(shared_wiki, source)


@system
def test_a_batch_that_times_out_is_divided(shared_wiki, proxy, lake):
    timeout = answering(200, {"error": {"code": "internal_api_error_DBQueryTimeoutError"}})

    def fault(request):
        asked = request.parameters
        return timeout if "uccontinue" in asked and asked["ucuserids"].count("|") > 2 else None

    proxy.fault = fault
    source = crawl(lake, proxy.settings(sample_edits=40), NO_CAP)
    assert any(map(fault, proxy.requests))
    assert source.crawl.facts["capped"] == 0
    assert_equals_database(shared_wiki, source)
    rows = stored_rows(source.parts)
    assert len(rows) == len({row["revision"] for row in rows})


@system
def test_what_was_read_before_giving_up_is_kept(shared_wiki, proxy, lake, monkeypatch):
    monkeypatch.setattr(client, "PATIENCE", 0.5)
    proxy.fault = lambda _: FAULTS["502"] if sum(map(is_reading, proxy.requests)) > 2 else None
    settings = proxy.settings(sample_edits=40)
    with pytest.raises(InputError, match=r"keeps failing \(HTTP 502\)"):
        crawl(lake, settings, NO_CAP)
    assert len(stored_rows(lake.outputs("fetch"))) > 900
    proxy.fault = lambda _: None
    assert_equals_database(shared_wiki, crawl(lake, settings, NO_CAP))


@system
def test_a_parameter_that_is_not_understood_is_an_error(proxy, lake):
    proxy.fault = lambda request: changing(ucnamespaec=0) if is_reading(request) else None
    with pytest.raises(InputError, match=r"did not understand.*ucnamespaec"):
        crawl(lake, proxy.settings(**TINY), NO_CAP)
    assert not lake.folders("fetch")


@system
def test_a_deprecation_is_said_once_and_the_crawl_goes_on(shared_wiki, proxy, lake, caplog):
    def deprecated(exchange):
        warning = {
            "warnings": {"main": {"warnings": 'The parameter "rctype" has been deprecated.'}}
        }
        exchange.answer(200, json.loads(exchange.upstream()[1]) | warning)

    proxy.fault = lambda _: deprecated
    assert_equals_database(shared_wiki, crawl(lake, proxy.settings(**TINY), NO_CAP))
    assert caplog.text.count("deprecated") == 1


@system
def test_one_editor_is_read_by_a_normalised_name_and_without_listing_bots(proxy):
    with pytest.raises(InputError, match="no editor named"):
        latest_edits(proxy.settings(), "Ze\u0301ro nobody")
    assert proxy.requests[0].parameters["ususers"] == "Z\xe9ro nobody"
    assert latest_edits(proxy.settings(), " Talbot\n")[0].num_rows
    assert not any("augroup" in request.parameters for request in proxy.requests)


@system
def test_the_pace_counts_rests_but_not_a_slow_download(proxy, monkeypatch):
    def slow(before, during):
        def answer(exchange):
            body = exchange.upstream()[1]
            time.sleep(before)
            exchange.answer(200, b"", {"Content-Length": len(body)})
            time.sleep(during)
            exchange.wfile.write(body)

        proxy.fault = lambda _: answer
        with client.Client(proxy.settings()) as wiki:
            wiki._local = False
            next(wiki.query(meta="siteinfo"))
            return wiki.pace

    monkeypatch.setattr(client, "SLOW", 2)
    monkeypatch.setattr(client, "SLOW_PAUSE", 100)
    assert slow(2.1, 0) > 100 > slow(0, 2.1)


@system
def test_a_crawl_keeps_to_its_minutes_with_fewer_whole_editors(shared_wiki, proxy, lake, tmp_path):
    whole = crawl(Lake.open(tmp_path / "whole"), proxy.settings(), NO_CAP)
    short = crawl(lake, proxy.settings(minutes=1e-6), NO_CAP, texts=3000)
    assert 0 < short.crawl.facts["editors"] < whole.crawl.facts["editors"]
    assert (short.crawl.facts["capped"], short.crawl.facts["most_texts"]) == (0, 50)
    assert_equals_database(shared_wiki, short)


@system
def test_repeated_429s_name_the_contact(proxy, lake, caplog):
    proxy.fault = lambda _: FAULTS["429"] if len(proxy.requests) in (2, 3, 4) else None
    crawl(lake, proxy.settings(**TINY), NO_CAP)
    assert repr(CONTACT) in caplog.text


@pytest.mark.parametrize(
    ("contact", "refusal"),
    [
        ("jane@uni.test", ""),
        ("https://uni.test/jane", ""),
        ("[[User:Zoë B]]", ""),
        ("(wikipedia:en; User:Jane)", ""),
        ("uni.test/me", "not recognise"),
        ("User:Jane", "not recognise"),
        ("jane@163.com", "not recognise"),
        ("https://wiki.test/wiki/User:Jane", "not recognise"),
        ("you@example.org", "only an example"),
    ],
)
def test_wikimedia_s_hosts_need_a_contact_that_they_recognise(contact, refusal):
    """Making a session sends nothing."""
    assert session_for("https://wiki.invalid/api.php", contact)
    with pytest.raises(InputError, match=refusal) if refusal else nullcontext():
        assert session_for("https://de.wikipedia.org/w/api.php", contact)


@system
def test_the_rules_are_followed(proxy, lake):
    busy = answering(429, b"Slow down", {"Retry-After": 1.5, "Set-Cookie": "class=known"})
    proxy.fault = lambda _: busy if len(proxy.requests) == 2 else None
    crawl(lake, proxy.settings(**TINY, requests_per_minute=120), NO_CAP)
    waits = [later.time - earlier.time for earlier, later in pairwise(proxy.requests)]
    assert waits[1] >= 1.5
    assert min(waits) > 0.4
    for request in proxy.requests:
        assert request.parameters["maxlag"] == "5"
        assert request.headers["User-Agent"].startswith("WikiRecs/")
        assert f" ({CONTACT}) python-requests/" in request.headers["User-Agent"]
        assert "gzip" in request.headers["Accept-Encoding"]
    assert proxy.requests[-1].headers["Cookie"] == "class=known"


@system
def test_the_token_is_sent_and_kept_nowhere(shared_wiki, proxy, lake, monkeypatch, caplog):
    monkeypatch.setenv("WIKIRECS_TOKEN", f"{SECRET}\n")
    caplog.set_level(logging.DEBUG)
    proxy.fault = lambda _: FAULTS["cut short"] if len(proxy.requests) == 3 else None
    source = crawl(lake, proxy.settings(), NO_CAP)
    assert {request.headers["Authorization"] for request in proxy.requests} == {f"Bearer {SECRET}"}
    assert SECRET not in caplog.text
    files = [path for path in lake.root.rglob("*") if path.is_file()]
    assert not any(SECRET.encode() in path.read_bytes() for path in files)
    # This wiki gives any token high limits.
    assert len(proxy.requests) < 20
    assert_equals_database(shared_wiki, source)


@system
def test_the_token_does_not_follow_a_redirect(shared_wiki, proxy, monkeypatch):
    monkeypatch.setenv("WIKIRECS_TOKEN", SECRET)
    with proxy_to(shared_wiki.url) as elsewhere:
        there = f"http://localhost:{elsewhere.server_port}"
        proxy.fault = lambda _: lambda it: it.answer(302, b"", {"Location": there + it.path})
        assert latest_edits(proxy.settings(), "Talbot")[0].num_rows
    assert "Authorization" in proxy.requests[0].headers
    assert elsewhere.requests
    assert not any("Authorization" in request.headers for request in elsewhere.requests)


@pytest.mark.parametrize(
    ("url", "token", "cause"),
    [
        ("http://wiki.invalid/api.php", SECRET, "clear text"),
        ("https://wiki.invalid/api.php", f"{SECRET}\n{SECRET}", "Copy the token again"),
        (f"https://me:{SECRET}@wiki.invalid/api.php", "", "no name or password"),
    ],
)
def test_a_secret_at_risk_is_refused_before_connecting(monkeypatch, url, token, cause):
    monkeypatch.setenv("WIKIRECS_TOKEN", token)
    with pytest.raises(InputError, match=cause) as refusal:
        client.Client(settings_for(url))
    assert SECRET not in str(refusal.value)


def test_a_missing_contact_is_refused(lake, closed_port):
    with pytest.raises(InputError, match="--contact"):
        crawl(lake, settings_for(closed_port, contact=" "), NO_CAP)
    assert not lake.folders()


def test_an_unreachable_wiki_is_reported(lake, closed_port, hasty):
    with pytest.raises(InputError, match=r"No MediaWiki API answers.*connection failed"):
        crawl(lake, settings_for(closed_port), NO_CAP)
    assert not lake.folders()


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (answering(404), r"No MediaWiki API answers.*404"),
        (answering(200, b"<html>A shop</html>"), r"No MediaWiki API answers.*not JSON"),
        (answering(200, {"status": "ok"}), r"No MediaWiki API answers.*not MediaWiki's"),
        (answering(403), "refused the request"),
        (answering(200, {"error": {"code": "readapidenied"}}), "wants a login"),
    ],
)
def test_what_is_not_an_open_wiki_is_reported(lake, closed_port, hasty, answer, cause):
    with proxy_to(closed_port) as server, pytest.raises(InputError, match=cause):
        server.fault = lambda _: answer
        crawl(lake, server.settings(contact="Zoë 山田\r\n<z@example.org>"), NO_CAP)
    assert not lake.folders()
    assert "%0D%0A<z@example.org>)" in server.requests[0].headers["User-Agent"]
