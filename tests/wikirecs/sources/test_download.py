import bz2
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from data_lake.lake import Lake
from tasks.import_files import import_files
from tests.wikirecs.sources.test_dumps import ROW
from wikirecs.errors import InputError
from wikirecs.sources import download
from wikirecs.sources.settings import DumpSettings, SourceSettings

CONTACT = "operator@example.org"


class Dumps(BaseHTTPRequestHandler):
    """A listing and files with ranges. Each request for a file takes the next fault."""

    def do_GET(self):
        server, name = self.server, self.path.removeprefix("/2026-09/enwiki/")
        server.requests.append((name, self.headers["Range"], self.headers["User-Agent"]))
        if not name:
            return self.reply(200, "".join(f'<a href="{n}">{n}</a>' for n in server.files).encode())
        if name not in server.files:
            return self.reply(404)
        fault, body = server.faults.pop(0) if server.faults else "", server.files[name]
        start = int((self.headers["Range"] or "bytes=0-")[6:-1])
        if fault == "busy":
            return self.reply(503, headers={"Retry-After": "0.01"})
        if fault == "blocked":
            return self.reply(403)
        if fault == "page":
            return self.reply(200, b"<html>Sign in", {"Content-Type": "text/html"})
        if not start or fault == "no ranges":
            return self.reply(200, body, cut=fault == "cut")
        if start >= len(body):
            return self.reply(416, headers={"Content-Range": f"bytes */{len(body)}"})
        span = f"bytes {start}-{len(body) - 1}/{len(body)}"
        return self.reply(206, body[start:], {"Content-Range": span}, cut=fault == "cut")

    def do_HEAD(self):
        size = len(self.server.files[self.path.rpartition("/")[2]])
        self.reply(200, headers={"Content-Length": size})

    def reply(self, status, body=b"", headers=None, cut=False):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body[:100_000] if cut else body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    for retried in (download._list, download._fetch_more):
        monkeypatch.setattr(retried.retry, "sleep", lambda _seconds: None)
    with ThreadingHTTPServer(("127.0.0.1", 0), Dumps) as server:
        server.files, server.faults, server.requests = {}, [], []
        url = f"http://127.0.0.1:{server.server_port}"
        server.dump = DumpSettings(wiki="enwiki", snapshot="2026-09", url=url, folder=str(tmp_path))
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def fetch(server, contact=CONTACT, **changes):
    return download.download(server.dump.model_copy(update=changes), contact)


def name(span):
    return f"2026-09.enwiki.{span}.tsv.bz2"


BODY = b"".join(n.to_bytes(4) for n in range(250_000))


@pytest.mark.parametrize(
    ("spans", "months", "chosen"),
    [
        (["2025-12", "2026-01", "2026-02"], ["2026-02", "2025-12"], ["2025-12", "2026-02"]),
        (["2025-12", "2026-01", "2026-02"], ["2026"], ["2026-01", "2026-02"]),
        (["2025", "2026"], ["2026-01", "2026-02"], ["2026"]),
        (["2025", "2026"], [], ["2025", "2026"]),
        (["2026-08", "2026-09", "2026-10"], ["2026"], ["2026-08", "2026-09"]),
        (["all-time"], ["2026-01"], ["all-time"]),
    ],
)
def test_months_choose_the_files_that_hold_them(server, spans, months, chosen):
    server.files = {name(span): span.encode() for span in spans}
    assert [path.read_text() for path in fetch(server, months=months)] == chosen


def test_downloaded_dumps_are_imported_and_never_asked_for_again(server, tmp_path):
    server.files = {name(n): bz2.compress(ROW.encode() * (n - 2024)) for n in (2025, 2026)}
    lake, settings = Lake.open(tmp_path / "lake"), SourceSettings(dump=server.dump)
    for _ in range(2):
        assert [part.facts["rows"] for part in import_files(lake, settings, CONTACT).parts] == [
            1,
            2,
        ]
        assert [CONTACT in agent for _, _, agent in server.requests] == [True] * 3


@pytest.mark.parametrize("faults", [["cut"] * 9, ["cut", "busy", "page"], ["cut", "no ranges"]])
def test_faults_change_nothing(server, faults):
    server.files, server.faults = {name(2026): BODY}, list(faults)
    assert fetch(server)[0].read_bytes() == BODY
    assert not server.faults


def test_a_later_run_resumes_where_a_failed_one_stopped(server):
    server.files, server.faults = {name(2026): BODY}, ["cut"] + ["busy"] * 6
    with pytest.raises(InputError, match=r"HTTP 503.*resumes"):
        fetch(server)
    (part,) = download.folder_of(server.dump).glob("*.part")
    had = part.stat().st_size
    assert fetch(server)[0].read_bytes() == BODY
    assert had and server.requests[-1][1] == f"bytes={had}-"


@pytest.mark.parametrize("left", [BODY, BODY + b"more"], ids=["whole", "too long"])
def test_an_unfinished_file_that_needs_nothing_more(server, left):
    server.files = {name(2026): BODY}
    download.folder_of(server.dump).mkdir(parents=True)
    (download.folder_of(server.dump) / f"{name(2026)}.part").write_bytes(left)
    assert fetch(server)[0].read_bytes() == BODY


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"snapshot": "2020-01"}, "last two snapshots"),
        ({"months": ["2019-05"]}, "no file for 2019-05"),
        ({"months": ["2026-10"]}, "the first hours of 2026-10"),
        ({"contact": ""}, "--contact"),
    ],
)
def test_what_cannot_be_had_is_named(server, changes, message):
    server.files = {name(2026): BODY}
    with pytest.raises(InputError, match=message):
        fetch(server, **changes)


def test_the_size_is_stated_first_and_a_refusal_is_named(server, caplog):
    caplog.set_level("INFO", "wikirecs")
    server.files, server.faults = {name(2025): BODY, name(2026): BODY}, ["blocked"]
    with pytest.raises(InputError, match=r"HTTP 403.*blocked"):
        fetch(server)
    assert "Downloading 2.0 MB, in 2 of" in caplog.text
