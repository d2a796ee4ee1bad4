"""`wikirecs serve`: a Prefect server, the deployments, and the nightly schedule."""

import json
import os
import signal
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

import tenacity

from data_lake.files import write_atomically
from data_lake.lake import Lake
from flows.job import NoSource, job_of
from flows.launch import SERVER, configured_server
from flows.options import Options
from flows.terminal import say
from pipeline_config.experiment import Experiment
from pipeline_config.loading import experiment_of, read_config
from wikirecs.errors import InputError


def serve(config: str, options: Options, port: int) -> None:
    options = replace(options, config=config)
    try:
        experiment = job_of("run", options).experiment
    except NoSource:
        experiment = job_of("run", options, simulate=True).experiment
    _check_schedule(experiment)
    lake = Lake.open(options.lake_path)
    # Flow runs are child processes, which find the lake and the server by these.
    os.environ["WIKIRECS_LAKE"] = str(lake.root)
    os.environ.setdefault("PREFECT_RUNNER_POLL_FREQUENCY", "3")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with ExitStack() as stack:
        if not stack.enter_context(lake.lock(SERVER, wait=False)):
            raise InputError(f"Another `wikirecs serve` is running on {lake.root}. Stop it first.")
        (lake.root / SERVER).unlink(missing_ok=True)
        url = configured_server() or stack.enter_context(_own_server(lake, port))
        os.environ["PREFECT_API_URL"] = url
        write_atomically(lake.root / SERVER, json.dumps({"api": url}))
        _serve_deployments(lake, experiment, url)


def _check_schedule(experiment: Experiment) -> None:
    from cronsim import CronSim, CronSimError

    try:
        CronSim(experiment.nightly.cron, datetime.now(UTC))
    except CronSimError as error:
        raise InputError(f"Bad setting nightly.cron: {error}. Write it like '0 3 * * *'.") from None


@contextmanager
def _own_server(lake: Lake, port: int) -> Iterator[str]:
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
    say("Starting a Prefect server…", sys.stderr)
    command = [sys.executable, "-m", "flows.server_app", str(port)]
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


def _serve_deployments(lake: Lake, experiment: Experiment, url: str) -> None:
    import prefect
    from prefect.schedules import Cron
    from prefect.types.entrypoint import EntrypointType

    from flows import deployed
    from flows.prefect_engine import require_server

    def deployment(flow: Any, name: str, **more: Any) -> Any:
        return flow.to_deployment(name, entrypoint_type=EntrypointType.MODULE_PATH, **more)

    def form(settings: Experiment) -> dict[str, Any]:
        return {"settings": settings.model_dump(mode="json")}

    require_server()
    _close_dead_runs(lake)
    night, sampled = experiment.nightly, _in_minutes(experiment)
    schedule = Cron(night.cron, timezone=night.timezone, active=experiment.is_live)
    deployments = [
        deployment(deployed.pipeline, "pipeline", parameters=form(sampled)),
        deployment(deployed.nightly, "nightly", parameters=form(experiment), schedule=schedule),
        deployment(deployed.tune, "tune", parameters=form(sampled)),
        *(deployment(stage, stage.fn.__name__) for stage in deployed.STAGES),
    ]
    say(f"The Prefect UI is at {url.removesuffix('/api')}/deployments")
    if experiment.is_live:
        say(f"The nightly run is scheduled for '{night.cron}' ({night.timezone}).")
    else:
        say("The nightly schedule is off until `serve` is given --edits or --wiki.")
    prefect.serve(*deployments, print_starting_message=False)


def _in_minutes(experiment: Experiment) -> Experiment:
    """What an untouched form runs: as served, but crawling no more than the `quick` preset does."""
    quick, crawl = read_config("quick"), experiment.crawl
    if not crawl.wiki or crawl.sample_edits <= quick["crawl"]["sample_edits"]:
        return experiment
    return experiment_of(experiment.changes(), quick, {"crawl": {"wiki": crawl.wiki}})


def _close_dead_runs(lake: Lake) -> None:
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
