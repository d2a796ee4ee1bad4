"""Real servers and a real browser, on loopback."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import requests

from tests.commands import environment
from tests.support import need

BIN = Path(sys.executable).parent


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def eventually(found, seconds=180):
    """The first true result of `found()`."""
    deadline = time.monotonic() + seconds
    while not (result := found()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.1)
    return result


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def started(command, log, user=None, stop=signal.SIGTERM, **variables):
    """A process that is stopped afterwards, with its children. Its output shows on a failure."""
    with log.open("a") as output:
        process = subprocess.Popen(
            list(map(str, command)),
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            cwd=log.parent,
            env=environment(**{"PATH": f"{BIN}:{os.environ['PATH']}"} | variables),
            start_new_session=True,
            user=user,
        )
    try:
        yield process
    finally:
        process.send_signal(stop)
        with suppress(subprocess.TimeoutExpired):
            process.wait(30)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        print(log.name, log.read_text()[-3000:], sep="\n")


def client_of(url, **options):
    from prefect.client.orchestration import SyncPrefectClient

    return SyncPrefectClient(f"{url}/api", **options)


def deployments_of(client):
    return {deployment.name: deployment for deployment in client.read_deployments()}


def finished(client, run):
    return eventually(lambda: (now := client.read_flow_run(run.id)).state.is_final() and now)


def tasks_of(client, run):
    return [task for task in client.read_task_runs() if task.flow_run_id == run.id]


@contextmanager
def browser(allowed, width=1280):
    """A page in headless Chromium that may only ask for addresses that start with `allowed`."""
    need(shutil.which("chromium"), "chromium")
    from playwright.sync_api import sync_playwright

    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)
        page, faults = chromium.new_page(viewport={"width": width, "height": 900}), []

        def refuse(route):
            faults.append(route.request.url)
            route.abort()

        page.set_default_timeout(60_000)
        page.route(lambda url: not url.startswith(allowed), refuse)
        page.on("dialog", lambda dialog: faults.append(dialog.message) or dialog.dismiss())
        if allowed.startswith("file:"):  # Our own pages must also run without a complaint.
            page.on("pageerror", lambda error: faults.append(str(error)))
            page.on("console", lambda message: faults.append(message.text))
        yield page
        chromium.close()
    assert not faults


@contextmanager
def firefox(downloads):
    """Yield a function that sends a WebDriver command to headless Firefox."""
    need(shutil.which("firefox-esr") and shutil.which("geckodriver"), "firefox-esr and geckodriver")
    port = free_port()
    with (
        started(["geckodriver", "--port", port, "--websocket-port", 0], downloads / "driver.log"),
        socket.socket() as closed,
        requests.Session() as http,
    ):
        closed.bind(("127.0.0.1", 0))
        # Whatever Firefox asks of the network by itself goes to a closed port.
        proxy = f"127.0.0.1:{closed.getsockname()[1]}"
        options = {
            "binary": str(Path(shutil.which("firefox-esr")).resolve()),
            "args": ["-headless"],
            "prefs": {
                "browser.download.dir": str(downloads),
                "browser.download.folderList": 2,
                "network.proxy.failover_direct": False,
                "network.proxy.allow_bypass": False,
            },
        }
        wanted = {
            "moz:firefoxOptions": options,
            "proxy": {"proxyType": "manual", "httpProxy": proxy, "sslProxy": proxy},
        }
        http.trust_env, url = False, f"http://127.0.0.1:{port}/session"

        def send(command, **body):
            reply = http.post(f"{url}/{command}".rstrip("/"), json=body)
            assert reply.ok, reply.text
            return reply.json()["value"]

        eventually(lambda: is_listening(port))
        url += "/" + send("", capabilities={"alwaysMatch": wanted})["sessionId"]
        yield send
        http.delete(url)
