"""Finding a Prefect server, or starting one on loopback."""

import json
import logging
import os
import socket
import subprocess
import sys
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import tenacity

from data_lake.lake import Lake
from wikirecs.errors import InputError

log = logging.getLogger("wikirecs.server")

# While `serve` holds the lock of this name, the file of this name gives its server's address.
SERVER = ".server"


def configured_server() -> str:
    """Prefect's API address, found as Prefect finds it but without the 2 s of importing it."""
    home = Path(os.environ.get("PREFECT_HOME", "~/.prefect")).expanduser()
    file = Path(os.environ.get("PREFECT_PROFILES_PATH", home / "profiles.toml"))
    config = tomllib.loads(file.read_text(encoding="utf-8")) if file.is_file() else {}
    profile = config.get("profiles", {}).get(
        os.environ.get("PREFECT_PROFILE", config.get("active")), {}
    )
    return str(os.environ.get("PREFECT_API_URL", profile.get("PREFECT_API_URL", "")))


def server_on(path: Path) -> str:
    """The API address of the `serve` that is running on a lake, if one is."""
    if not (path / SERVER).exists():
        return ""
    with Lake.open(path).lock(SERVER, wait=False) as stopped:
        return "" if stopped else str(json.loads((path / SERVER).read_bytes())["api"])


def require_server() -> None:
    """Fail with a clear message if the configured server does not answer."""
    from prefect.client.orchestration import get_client
    from prefect.settings import get_current_settings

    if url := get_current_settings().api.url:
        try:
            with get_client(sync_client=True) as client:
                client.read_flows(limit=1)
        except Exception as error:
            raise InputError(
                f"The Prefect server at {url} can't be used ({str(error).splitlines()[0]}). Start "
                "it, check PREFECT_API_AUTH_STRING, or unset PREFECT_API_URL to run in process."
            ) from None


@contextmanager
def own_server(lake: Lake, port: int) -> Iterator[str]:
    """Run a Prefect server whose database is in the lake. Yields its API address."""
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except (OSError, OverflowError) as error:
        raise InputError(
            f"Port {port} can't be used ({error}). Choose another with --port."
        ) from None
    origin, home = f"http://127.0.0.1:{port}", lake.root / ".prefect"
    home.mkdir(exist_ok=True)
    os.environ.setdefault("PREFECT_HOME", str(home))
    defaults = {
        "PREFECT_SERVER_API_CSRF_PROTECTION_ENABLED": "true",
        "PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS": origin,
        "PREFECT_SERVER_UI_API_URL": "/api",
        "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(home / "ui"),
    }
    if login := os.environ.get("PREFECT_SERVER_API_AUTH_STRING"):
        os.environ.setdefault("PREFECT_API_AUTH_STRING", login)
    log.info("Starting a Prefect server…")
    command = [sys.executable, "-m", "flows.runtime.server_app", str(port)]
    # In its own session, Ctrl-C leaves it up until the runner has signed off. Its input tells it
    # when this process is gone.
    with subprocess.Popen(
        command, env=defaults | os.environ, stdin=subprocess.PIPE, start_new_session=True
    ) as server:
        _wait_for(server, port)
        yield f"{origin}/api"


@tenacity.retry(
    retry=tenacity.retry_if_exception_type(ConnectionError),
    wait=tenacity.wait_fixed(0.2),
    stop=tenacity.stop_after_delay(300),
    reraise=True,
)
def _wait_for(server: subprocess.Popen[bytes], port: int) -> None:
    if server.poll() is not None:
        raise InputError("The Prefect server stopped while starting. Its own message is above.")
    socket.create_connection(("127.0.0.1", port)).close()


def close_dead_runs(lake: Lake) -> None:
    """A run whose runner was killed with it would otherwise show as running for good."""
    from prefect.client.orchestration import get_client
    from prefect.exceptions import ObjectNotFound
    from prefect.states import Crashed

    with get_client(sync_client=True) as client:
        for run in lake.abandoned_locks("flow."):
            with suppress(ObjectNotFound):
                client.set_flow_run_state(
                    run, Crashed(message="Its process was killed."), force=True
                )
