"""docker-compose.yml: validated, and its services' own commands run as plain processes."""

import json
import os
import shutil
import signal
import subprocess
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
import requests

from tests.commands import environment, in_new_process
from tests.services import (
    BIN,
    client_of,
    deployments_of,
    eventually,
    finished,
    free_port,
    is_listening,
    started,
)  # fmt: skip
from tests.support import ROOT, need, simulated_frame

pytestmark = pytest.mark.system

SECRETS = {"WIKIRECS_LOGIN": "admin:for-this-test", "POSTGRES_PASSWORD": "forthistest"}


def config(**variables):
    need(shutil.which("docker-compose"), "docker-compose")
    command = [
        "docker-compose",
        "--env-file",
        os.devnull,
        "--profile",
        "cluster",
        "config",
        "--format",
        "json",
    ]
    return subprocess.run(
        command, cwd=ROOT, env=environment(**variables), capture_output=True, text=True
    )


def test_it_needs_secrets_and_publishes_only_the_ui_on_loopback():
    assert config().returncode
    services = json.loads(config(**SECRETS).stdout)["services"]
    published = {(name, p["host_ip"]) for name, s in services.items() for p in s.get("ports", ())}
    assert published == {("prefect", "127.0.0.1")}


def test_its_services_work_together(tmp_path):
    postgres_bin = max(Path("/usr/lib/postgresql").glob("*/bin"), default=None)
    need(postgres_bin, "postgresql")
    simulated_frame().to_csv(tmp_path / "log.csv", index=False)
    (tmp_path / "run.toml").write_text('models = ["recent", "bm25"]\nsource.edits = ["log.csv"]')
    text = config(
        **SECRETS, WIKIRECS_CONFIG="/files/run.toml", WIKIRECS_CLUSTER="tcp://scheduler:8786"
    ).stdout
    # What Docker would provide: the hosts, the ports and the volumes.
    database, ui, dask = (free_port() for _ in range(3))
    for inside, here in {
        "postgres:5432": f"127.0.0.1:{database}", "//prefect:4200": f"//127.0.0.1:{ui}",
        "scheduler:8786": f"127.0.0.1:{dask}", '"4200"': f'"{ui}"', '"8786"': f'"{dask}"',
        "0.0.0.0": "127.0.0.1", '"/lake"': f'"{tmp_path}/lake"', "/files/": f"{tmp_path}/",
        "/home/wikirecs": str(tmp_path),
    }.items():  # fmt: skip
        assert inside in text
        text = text.replace(inside, here)
    services = json.loads(text)["services"]

    with ExitStack() as stack:

        def start(name, *more):
            service, home = services[name], str(tmp_path / f"{name}-home")
            command = [*service["command"], *more]
            stack.enter_context(
                started(
                    command, tmp_path / f"{name}.log", PREFECT_HOME=home, **service["environment"]
                )
            )

        _start_postgres(stack, postgres_bin, database, services["postgres"]["environment"])
        start("prefect")
        check = [BIN / "python", *services["prefect"]["healthcheck"]["test"][2:]]
        eventually(lambda: is_listening(ui) and not subprocess.run(check).returncode)
        start("scheduler")
        start("worker", "--host", "127.0.0.1")
        start("runner")
        url = f"http://127.0.0.1:{ui}"
        assert requests.get(f"{url}/api/admin/version").status_code == 401
        client = client_of(url, auth_string=SECRETS["WIKIRECS_LOGIN"])
        nightly = eventually(lambda: deployments_of(client).get("nightly"))
        run = finished(client, client.create_flow_run_from_deployment(nightly.id))
        assert run.state_name == "Completed"
        login = tuple(SECRETS["WIKIRECS_LOGIN"].split(":"))
        assert "<title>log.csv" in requests.get(f"{url}/reports/latest", auth=login).text
    assert "rank bm25" in (tmp_path / "worker.log").read_text()
    assert not list(tmp_path.rglob("prefect.db"))
    assert in_new_process("lake", "verify", "--lake", tmp_path / "lake")["checked"] > 8


def _start_postgres(stack, programs, port, settings):
    """As the image's entry point does. PostgreSQL refuses to run as root."""
    user = "postgres" if os.geteuid() == 0 else None
    folder = Path(stack.enter_context(TemporaryDirectory()))
    if user:
        shutil.chown(folder, user)
    (folder / "password").write_text(settings["POSTGRES_PASSWORD"])
    name = ["--username", settings["POSTGRES_USER"]]
    initdb = [
        programs / "initdb",
        "data",
        *name,
        "--pwfile=password",
        "--auth=scram-sha-256",
        "-EUTF8",
    ]
    subprocess.run(initdb, cwd=folder, user=user, check=True, capture_output=True)
    server = [programs / "postgres", "-D", "data", "-h", "127.0.0.1", "-p", port, "-k", folder]
    stack.enter_context(started(server, folder / "postgres.log", user, signal.SIGINT))
    create = [
        programs / "createdb",
        "-h",
        "127.0.0.1",
        "-p",
        str(port),
        *name,
        settings["POSTGRES_DB"],
    ]
    password = environment(PGPASSWORD=settings["POSTGRES_PASSWORD"])
    eventually(lambda: not subprocess.run(create, env=password, capture_output=True).returncode, 60)
