"""Starting a command's run: through Prefect if there is a server, and otherwise in this process."""

import os
from typing import Any

from flows.runtime.flow import RunFailed, flow, run_flow
from flows.runtime.plan import Plan
from flows.runtime.result import RunResult
from flows.runtime.run import Graph, InProcess, execute
from flows.runtime.server import find_server, require_server


def launch(plan: Plan, graph: Graph) -> RunResult:
    """Run a plan. A run that its audit or its alarms failed is returned too."""
    url = find_server(plan.lake)
    # prefect-dask needs a server, so a cluster without one gets a temporary one.
    if not (url or plan.settings.cluster.address):
        return execute(plan, graph, InProcess())
    if url:
        os.environ["PREFECT_API_URL"] = url
    os.environ.setdefault("PREFECT_SERVER_EPHEMERAL_ENABLED", str(not url))
    os.environ.setdefault("PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS", "120")
    # The terminal has our own messages. The UI still gets Prefect's.
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")

    @flow(name=f"wikirecs-{plan.command}")
    def command(settings: dict[str, Any]) -> RunResult:  # The parameter shows on the run's page.
        return run_flow(plan, graph)

    require_server()
    try:
        return command(plan.settings.changes())
    except RunFailed as failure:
        return failure.result
