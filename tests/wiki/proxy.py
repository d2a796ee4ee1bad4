"""A proxy in front of the wiki that records requests and injects faults."""

import json
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

from tests.wiki.server import settings_for


@dataclass
class Request:
    time: float
    parameters: dict
    headers: dict


class Proxy(ThreadingHTTPServer):
    """`fault(request)` returns None to pass a request on, or a function that answers it."""

    def __init__(self, upstream):
        super().__init__(("127.0.0.1", 0), Exchange)
        self.upstream, self.requests, self.fault = urlsplit(upstream), [], lambda request: None
        self.url = f"http://127.0.0.1:{self.server_port}/api.php"

    def settings(self, **changes):
        return settings_for(self.url, **changes)

    def count(self):
        """The number of requests since the last count."""
        requests, self.requests = self.requests, []
        return len(requests)


class Exchange(BaseHTTPRequestHandler):
    def do_GET(self):
        parameters = dict(parse_qsl(urlsplit(self.path).query, keep_blank_values=True))
        self.asked = Request(time.monotonic(), parameters, dict(self.headers))
        self.server.requests.append(self.asked)
        with suppress(ConnectionError):
            (self.server.fault(self.asked) or passed_on)(self)

    def upstream(self, **changes):
        connection = HTTPConnection(self.server.upstream.netloc)
        query = urlencode(self.asked.parameters | changes)
        headers = self.asked.headers | {"Accept-Encoding": "identity"}
        connection.request("GET", f"{urlsplit(self.path).path}?{query}", headers=headers)
        with connection.getresponse() as response:
            return response.status, response.read()

    def answer(self, status, body, headers=()):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **dict(headers)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def passed_on(exchange):
    exchange.answer(*exchange.upstream())


def answering(status, body=b"", headers=()):
    return lambda exchange: exchange.answer(status, body, headers)


def changing(**parameters):
    return lambda exchange: exchange.answer(*exchange.upstream(**parameters))


def lagged(exchange):
    """MediaWiki's own maxlag error, with a shorter wait."""
    exchange.answer(*exchange.upstream(maxlag=-1), {"Retry-After": 0.1})


def cut_short(exchange):
    status, body = exchange.upstream()
    exchange.answer(status, body[: len(body) // 2], {"Content-Length": len(body)})


def empty_but_continued(exchange):
    asked = exchange.asked.parameters
    onward = {name: value for name, value in asked.items() if name.endswith("continue")}
    if not onward.get("continue"):
        return passed_on(exchange)
    empty = {asked["list"].split("|")[0]: []}
    return exchange.answer(200, {"batchcomplete": True, "continue": onward, "query": empty})


FAULTS = {
    "429": answering(429, b"Too many requests", {"Retry-After": 0.1}),
    "503": answering(503, b"<html>Service unavailable</html>", {"Retry-After": 0.1}),
    "502": answering(502, b"<html>Bad gateway</html>"),
    "maxlag": lagged,
    "error page": answering(200, b"<html>Our servers are under maintenance</html>"),
    "no answer": lambda exchange: None,
    "cut short": cut_short,
    "empty but continued": empty_but_continued,
}


@contextmanager
def proxy_to(upstream):
    with Proxy(upstream) as proxy:
        threading.Thread(target=proxy.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield proxy
        finally:
            proxy.shutdown()
