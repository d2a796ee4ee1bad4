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
from secrets import token_hex
from typing import Any

import tenacity
from dotenv import dotenv_values

from data_lake.lake import Lake
from wikirecs.errors import InputError

log = logging.getLogger("wikirecs.server")

# While `serve` holds the lock of this name, the file of this name gives its server's address.
SERVER = ".server"
# In a folder that only its owner can open.
_LOGIN = ".prefect/login"
_CLIENT_LOGIN, _SERVER_LOGIN = "PREFECT_API_AUTH_STRING", "PREFECT_SERVER_API_AUTH_STRING"


def configured_server() -> str:
    """Prefect's API address, found as Prefect finds it but without the 2 s of importing it."""

    def read(file: Path | str) -> dict[str, Any]:
        with suppress(OSError, ValueError):  # Prefect itself reports a bad file.
            return tomllib.loads(Path(file).read_text(encoding="utf-8"))
        return {}

    name, home = "PREFECT_API_URL", Path(os.environ.get("PREFECT_HOME", "~/.prefect")).expanduser()
    profiles = read(os.environ.get("PREFECT_PROFILES_PATH", home / "profiles.toml"))
    profile = os.environ.get("PREFECT_PROFILE", profiles.get("active"))
    found = (
        os.environ.get(name),
        dotenv_values(".env").get(name),
        read("prefect.toml").get("api", {}).get("url"),
        read("pyproject.toml").get("tool", {}).get("prefect", {}).get("api", {}).get("url"),
        profiles.get("profiles", {}).get(profile, {}).get(name),
    )
    return next((str(url) for url in found if url is not None), "")


def find_server(path: Path) -> str:
    """The configured server's API address, or else that of the `serve` that is running on a lake.

    For that one, its owner's login is put in the environment. Other users run without it.
    """
    configured = configured_server()
    served: dict[str, Any] = {}
    if (path / SERVER).exists():
        with Lake.open(path).lock(SERVER, wait=False) as stopped:
            served = {} if stopped else json.loads((path / SERVER).read_bytes())
    url = configured or str(served.get("api", ""))
    if served.get("own") and url.replace("localhost", "127.0.0.1").rstrip("/") == served["api"]:
        with suppress(PermissionError):
            os.environ.setdefault(_CLIENT_LOGIN, (path / _LOGIN).read_text(encoding="utf-8"))
        return url if configured or _CLIENT_LOGIN in os.environ else ""
    return url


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
    home.chmod(0o700)
    os.environ.setdefault("PREFECT_HOME", str(home))
    defaults = {
        "PREFECT_SERVER_API_CSRF_PROTECTION_ENABLED": "true",
        "PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS": origin,
        "PREFECT_SERVER_UI_API_URL": "/api",
        "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(home / "ui"),
    }
    os.environ[_SERVER_LOGIN] = os.environ[_CLIENT_LOGIN] = _login(lake.root / _LOGIN)
    log.info("Starting a Prefect server…")
    command = [sys.executable, "-m", "flows.runtime.server_app", "127.0.0.1", str(port), "--child"]
    # In its own session, Ctrl-C leaves it up until the runner has signed off. Its input tells it
    # when this process is gone.
    with subprocess.Popen(
        command, env=defaults | os.environ, stdin=subprocess.PIPE, start_new_session=True
    ) as server:
        _wait_for(server, port)
        yield f"{origin}/api"


def _login(file: Path) -> str:
    """The operator's own login, or else the stored one, or else a new secret."""
    file.touch(0o600)
    login = os.environ.get(_SERVER_LOGIN) or file.read_text("utf-8") or f"admin:{token_hex(16)}"
    file.write_text(login, encoding="utf-8")
    return login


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
