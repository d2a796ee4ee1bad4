"""Starting `wikirecs serve`, and using it as its owner does."""

import re
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from data_lake import runs
from data_lake.lake import Lake
from tests.commands import WIKIRECS, environment, in_new_process
from tests.services import (
    browser,
    client_of,
    deployments_of,
    eventually,
    free_port,
    is_listening,
    started,
)
from tests.support import simulated_frame

SLOW = """
import os, pathlib, time
from wikirecs.recommenders.baselines.recent import Recent

class Stalls(Recent):
    def fit(self, visits):
        mark = pathlib.Path(__file__).with_name("stalled")
        if not mark.exists():
            mark.write_text(str(os.getpid()))
            while not mark.with_name("resumed").exists():
                time.sleep(0.1)
        super().fit(visits)

class Slow(Recent):
    def recommend(self, batch):
        time.sleep(0.4)
        return super().recommend(batch)

class Hungry(Recent):
    def fit(self, visits):
        mark = pathlib.Path(__file__).with_name("starved")
        if not mark.exists():
            mark.touch()
            raise MemoryError
        super().fit(visits)

class Fails(Recent):
    def fit(self, visits):
        raise RuntimeError("broken on purpose")
"""


@dataclass
class Served:
    folder: Path
    port: int
    process: object
    login: str

    def __post_init__(self):
        self.url, self.lake = f"http://127.0.0.1:{self.port}", self.folder / "lake"
        self.client = client_of(self.url, auth_string=self.login)

    def run(self, *arguments, **more):
        return in_new_process(*arguments, "--lake", self.lake, cwd=self.folder, **more)

    def python(self, script):
        joined = environment(PREFECT_API_URL=f"{self.url}/api", PREFECT_API_AUTH_STRING=self.login)
        command = [sys.executable, script]
        return subprocess.run(command, cwd=self.folder, env=joined, capture_output=True, text=True)

    def start(self, deployment, **parameters):
        identity = deployments_of(self.client)[deployment].id
        return self.client.create_flow_run_from_deployment(identity, parameters=parameters)

    def record(self, run):
        """The lake's record of a flow run, by the tag on its page."""
        (tag,) = {*self.client.read_flow_run(run.id).tags} - {"auto-scheduled"}
        return runs.find(Lake.open(self.lake), tag)

    def artifacts(self, run):
        return {a.key: a.data for a in self.client.read_artifacts() if a.flow_run_id == run.id}

    def logs(self, run):
        from prefect.client.schemas.filters import LogFilter

        found = self.client.read_logs(LogFilter(flow_run_id={"any_": [run.id]}))
        return [(line.level, line.message) for line in found]

    def stalled(self):
        """The id of the process in which `Stalls` is being fitted, once it is."""
        mark = self.folder / "stalled"
        return int(eventually(lambda: mark.exists() and mark.read_text()))

    @contextmanager
    def page(self):
        with browser(self.url) as page:
            page.goto(f"{self.url}/deployments")
            page.locator("input[type=password]").fill(self.login)
            page.keyboard.press("Enter")
            page.get_by_role("link", name="pipeline", exact=True).wait_for()
            yield page

    def newest(self):
        return max(
            (r for r in self.client.read_flow_runs() if r.start_time), key=lambda r: r.start_time
        )


def is_polling(served, since):
    return all(d.last_polled and d.last_polled > since for d in served.client.read_deployments())


@contextmanager
def serving(folder, *options):
    simulated_frame().to_csv(folder / "log.csv", index=False)
    (folder / "own.py").write_text(SLOW)
    port, log = free_port(), folder / "serve.log"
    log.write_text("")
    since = datetime.now(UTC)
    command = [*WIKIRECS, "serve", "--lake", "lake", "--port", port, *options]
    with started(command, log, PREFECT_HOME=str(folder / "home")) as process:
        eventually(lambda: "nightly" in log.read_text() or process.poll())
        served = Served(folder, port, process, re.search("Log in with: (.*)", log.read_text())[1])
        eventually(lambda: served.client.read_deployments()[10:] and is_polling(served, since))
        yield served
    eventually(lambda: not is_listening(port), 30)
