"""Starting a job: through Prefect when a server is at hand, and otherwise in this process."""

import json
import os
import tomllib
from pathlib import Path

from data_lake.lake import Lake
from data_lake.runs import Record
from flows.job import Job
from flows.nightly import nightly
from flows.pipeline import pipeline
from flows.run import Engine, InProcess, running
from flows.tuning import tune

# While `serve` holds the lock of this name, the file of this name gives its server's address.
SERVER = ".server"


def launch(job: Job) -> Record:
    url = configured_server() or _server_on(job.lake)
    # prefect-dask needs a server, so a cluster without one gets a temporary one.
    if not (url or job.experiment.cluster.address):
        return execute(job, InProcess())
    if url:
        os.environ["PREFECT_API_URL"] = url
    os.environ.setdefault("PREFECT_SERVER_EPHEMERAL_ENABLED", str(not url))
    os.environ.setdefault("PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS", "120")
    # The terminal has our own messages. The UI still gets Prefect's.
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    from flows.prefect_engine import run_as_flow

    return run_as_flow(job, execute)


def execute(job: Job, engine: Engine) -> Record:
    with running(job, engine) as run:
        {"nightly": nightly, "tune": tune}.get(job.kind, pipeline)(run)
    return run.record


def configured_server() -> str:
    """Prefect's API address, found as Prefect finds it but without the 2 s of importing it."""
    home = Path(os.environ.get("PREFECT_HOME", "~/.prefect")).expanduser()
    file = Path(os.environ.get("PREFECT_PROFILES_PATH", home / "profiles.toml"))
    config = tomllib.loads(file.read_text(encoding="utf-8")) if file.is_file() else {}
    profile = config.get("profiles", {}).get(
        os.environ.get("PREFECT_PROFILE", config.get("active")), {}
    )
    return str(os.environ.get("PREFECT_API_URL", profile.get("PREFECT_API_URL", "")))


def _server_on(path: Path) -> str:
    if not (path / SERVER).exists():
        return ""
    with Lake.open(path).lock(SERVER, wait=False) as stopped:
        return "" if stopped else str(json.loads((path / SERVER).read_bytes())["api"])
