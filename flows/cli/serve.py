"""`wikirecs serve`"""

import json
import os
import signal
from contextlib import ExitStack
from dataclasses import replace
from datetime import UTC, datetime

from cronsim import CronSim, CronSimError

from data_lake.files import write_atomically
from data_lake.lake import Lake
from flows.cli.options import START, Config, StartOptions
from flows.cli.start import settings_of
from flows.cli.terminal import say
from flows.runtime.inheritance import NoSource
from flows.runtime.server import SERVER, configured_server, own_server, require_server
from pipeline_config.experiment import Experiment
from wikirecs.errors import InputError


def command(config: Config = "", /, *, port: int = 4200, options: StartOptions = START) -> None:
    """
    Parameters
    ----------
    port
        The port on 127.0.0.1, unless PREFECT_API_URL names a server to join.
    """
    try:
        resolved = settings_of("run", config, options)
    except NoSource:
        resolved = settings_of(
            "run", config, replace(options, set=["simulate=true", *(options.set or ())])
        )
    resolved.log_inherited()
    _check_schedule(resolved.settings)
    lake = Lake.open(options.lake_path)
    # Flow runs are child processes, which find the lake and the server by these.
    os.environ["WIKIRECS_LAKE"] = str(lake.root)
    os.environ.setdefault("PREFECT_RUNNER_POLL_FREQUENCY", "3")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with ExitStack() as stack:
        if not stack.enter_context(lake.lock(SERVER, wait=False)):
            raise InputError(f"Another `wikirecs serve` is running on {lake.root}. Stop it first.")
        (lake.root / SERVER).unlink(missing_ok=True)
        joined = configured_server()
        url = joined or stack.enter_context(own_server(lake, port))
        os.environ["PREFECT_API_URL"] = url
        write_atomically(lake.root / SERVER, json.dumps({"api": url, "own": not joined}))
        say(f"The Prefect UI is at {url.removesuffix('/api')}/deployments")
        if not joined:
            say(f"Log in with: {os.environ['PREFECT_API_AUTH_STRING']}")
            say(f"The latest report is at {url.removesuffix('/api')}/reports/latest")
        _serve(lake, resolved.settings)


def _check_schedule(settings: Experiment) -> None:
    try:
        CronSim(settings.nightly.cron, datetime.now(UTC))
    except CronSimError as error:
        raise InputError(f"Bad setting nightly.cron: {error}. Write it like '0 3 * * *'.") from None


def _serve(lake: Lake, settings: Experiment) -> None:
    # Prefect reads its settings from the environment when it is imported.
    from flows.deployments import nightly_deployment, other_deployments
    from flows.runtime.runners import close_dead_runs, keep_schedule, run_deployments

    require_server()
    close_dead_runs(lake)
    nightly, night = nightly_deployment(settings), settings.nightly
    kept = keep_schedule(nightly)
    if not settings.is_live:
        say("The nightly schedule is off until `serve` is given --edits or --wiki.")
    elif kept:
        active = [] if nightly.paused else [s for s in nightly.schedules or () if s.active]
        times = ", ".join(repr(getattr(s.schedule, "cron", s.schedule)) for s in active)
        say(f"The nightly schedule stays as the UI has it: {times or 'off'}.")
    else:
        say(f"The nightly run is scheduled for '{night.cron}' ({night.timezone}).")
    run_deployments(nightly, other_deployments(settings))
    close_dead_runs(lake)
