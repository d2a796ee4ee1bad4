"""Prefect's server with the lake's reports: `python -m flows.runtime.server_app HOST PORT`."""

import logging
import os
import sys
from threading import Thread
from typing import Any

import uvicorn
from prefect.server.api.server import create_app
from starlette.datastructures import Headers
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import ClientDisconnect
from starlette.responses import PlainTextResponse

from flows.runtime.location import lake_path
from flows.runtime.report_server import with_reports


def guarded(inner: Any) -> Any:
    """A run executes the code that its settings name, so only Prefect's own page may start one.

    The host check stops a page whose own name has been pointed at 127.0.0.1, which a browser takes
    for the same origin. The origin check also covers websockets, which CORS does not.
    """
    server = TrustedHostMiddleware(inner, allowed_hosts=["127.0.0.1", "localhost"])

    async def app(scope: Any, receive: Any, send: Any) -> None:
        headers = Headers(scope=scope) if scope["type"] != "lifespan" else Headers()
        own = f"http://{headers.get('host')}"
        if headers.get("origin", own) == own:
            await server(scope, receive, send)
        else:
            await PlainTextResponse("Other pages may not use this server.", 403)(
                scope, receive, send
            )

    return app


def main(host: str, port: int, child: bool) -> None:
    """Serve. A `child` stops when standard input closes, which it does however its parent ends."""
    app = with_reports(create_app(), lake_path(), os.environ["PREFECT_SERVER_API_AUTH_STRING"])
    app = guarded(app) if host == "127.0.0.1" else app
    config = uvicorn.Config(app, host, port, log_level="warning", timeout_graceful_shutdown=5)
    server = uvicorn.Server(config)
    for name in ("uvicorn.error", "prefect.server"):  # A browser that leaves a page is no fault.
        logging.getLogger(name).addFilter(
            lambda line: not (line.exc_info and isinstance(line.exc_info[1], ClientDisconnect))
        )

    def stop_with_parent() -> None:
        sys.stdin.read()
        server.should_exit = True

    if child:
        Thread(target=stop_with_parent, daemon=True).start()
    server.run()


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), "--child" in sys.argv)
