"""Serving the runs' reports, and nothing else of the lake, behind Prefect's login."""

import hmac
import re
from base64 import b64encode
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import Any

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import FileResponse, PlainTextResponse, Response

from data_lake import runs
from data_lake.errors import LakeError
from data_lake.lake import Lake

PREFIX = "/reports/"
# It tells this server from one that answers every address with its UI.
OWN_HEADER = "x-wikirecs-reports"
_HEADERS = {
    # A report then has an origin of its own, and can't reach the login that the UI stores.
    "content-security-policy": "sandbox allow-scripts allow-popups allow-popups-to-escape-sandbox "
    "allow-modals",
    OWN_HEADER: "1",
    "cache-control": "no-store",
}


def with_reports(prefect: Any, lake: Path, login: str) -> Any:
    """Add `/reports/RUN` and `/reports/latest` to an ASGI app.

    The UI sends its login only to the API. Those replies set a cookie that opens reports alone.
    """
    basic = b"Basic " + b64encode(login.encode())
    token = hmac.new(basic, b"reports", "sha256").hexdigest()
    # Cookies ignore the port, so each server's has its own name.
    cookie = f"wikirecs-{token[:8]}"

    async def app(scope: Any, receive: Any, send: Any) -> None:
        if scope["type"] != "http":
            await prefect(scope, receive, send)
            return
        request = HTTPConnection(scope)
        logged_in = hmac.compare_digest(request.headers.get("authorization", "").encode(), basic)

        async def send_with_cookie(message: Any) -> None:
            if logged_in and message["type"] == "http.response.start":
                value = f"{cookie}={token}; Path={PREFIX}; HttpOnly; SameSite=Lax"
                MutableHeaders(scope=message).append("set-cookie", value)
            await send(message)

        if not scope["path"].startswith(PREFIX):
            reply = prefect
        elif logged_in or hmac.compare_digest(
            request.cookies.get(cookie, "").encode(), token.encode()
        ):
            reply = await run_in_threadpool(_report, lake, scope["path"].removeprefix(PREFIX))
        else:
            reply = PlainTextResponse(
                "Log in.", 401, {"www-authenticate": 'Basic realm="WikiRecs"'}
            )
        await reply(scope, receive, send_with_cookie)

    return app


def _report(path: Path, run: str) -> Response:
    with suppress(LakeError):
        lake = Lake.open(path, create=False)
        if run == "latest":
            records = _newest_first(lake)
        else:
            records = [runs.find(lake, run)] if re.fullmatch(r"[\w-]+", run) else []
        for record in records:
            for output in filter(None, map(lake.get, record.outputs("report"))):
                return FileResponse(output.path / "report.html", headers=_HEADERS)
    message = "There is no such report. Its run may still be working, or it has been removed."
    return PlainTextResponse(message, 404, _HEADERS)


def _newest_first(lake: Lake) -> list[runs.Record]:
    """The latest run, unless a night has failed since. Work on an older run comes after those."""
    latest, records = runs.latest(lake), runs.history(lake)[::-1]
    nights = takewhile(lambda record: record != latest, records)
    return [*(r for r in nights if r.kind == "nightly"), *filter(None, [latest]), *records]
