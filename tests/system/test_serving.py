"""`wikirecs serve`, with a real Prefect server, a real browser and a real Dask cluster."""

import os
import signal
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest
import requests

from data_lake import runs
from data_lake.lake import Lake
from tests.commands import WIKIRECS, computed, environment, in_new_process, score, sets
from tests.services import (
    browser,
    client_of,
    deployments_of,
    eventually,
    finished,
    free_port,
    is_listening,
    started,
    tasks_of,
)  # fmt: skip
from tests.support import ROOT, simulated_frame

pytestmark = pytest.mark.system

MODELS = ["--models", "recent,bm25,bm25_filtered,als"]

SLOW = """
import os, pathlib, time
from wikirecs.recommenders.baselines.recent import Recent

class Stalls(Recent):
    def fit(self, visits):
        mark = pathlib.Path(__file__).with_name("stalled")
        if not mark.exists():
            mark.write_text(str(os.getpid()))
            time.sleep(600)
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

    def __post_init__(self):
        self.url, self.lake = f"http://127.0.0.1:{self.port}", self.folder / "lake"
        self.client = client_of(self.url)

    def run(self, *arguments, **more):
        return in_new_process(*arguments, "--lake", self.lake, cwd=self.folder, **more)

    def python(self, script):
        joined = environment(PREFECT_API_URL=f"{self.url}/api")
        command = [sys.executable, script]
        return subprocess.run(command, cwd=self.folder, env=joined, capture_output=True, text=True)

    def start(self, deployment, **parameters):
        identity = deployments_of(self.client)[deployment].id
        return self.client.create_flow_run_from_deployment(identity, parameters=parameters)

    def newest(self):
        return max(
            (r for r in self.client.read_flow_runs() if r.start_time), key=lambda r: r.start_time
        )


@contextmanager
def serving(folder, *options):
    simulated_frame().to_csv(folder / "log.csv", index=False)
    (folder / "own.py").write_text(SLOW)
    port, log = free_port(), folder / "serve.log"
    log.write_text("")
    command = [*WIKIRECS, "serve", "--lake", "lake", "--port", port, *options]
    with started(command, log, PREFECT_HOME=str(folder / "home")) as process:
        eventually(lambda: "nightly" in log.read_text() or process.poll())
        served = Served(folder, port, process)
        eventually(lambda: len(served.client.read_deployments()) == 11)
        yield served
    eventually(lambda: not is_listening(port), 30)


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("served"), *MODELS, *sets(simulator__edits=6000)) as found:
        yield found


def test_an_untouched_form_runs_and_shows_its_results(served):
    with browser(served.url) as page:
        page.goto(f"{served.url}/deployments")
        page.get_by_role("link", name="pipeline", exact=True).click()
        page.get_by_role("button", name="Run", exact=True).click()
        page.get_by_text("Custom run").click()
        page.get_by_text("Drop editors with fewer visits than this.").wait_for()
        with page.expect_response("**/create_flow_run"):
            page.get_by_role("button", name="Submit").click()
        run = finished(served.client, eventually(served.client.read_flow_runs)[0])
        assert run.state_name == "Completed"
        page.goto(f"{served.url}/runs/flow-run/{run.id}")
        page.get_by_role("tab", name="Artifacts").click()
        page.get_by_text("cleaning-funnel", exact=True).first.wait_for()
        page.get_by_text("scores", exact=True).first.click()
        assert page.get_by_role("img", name="The main plot").evaluate(
            "async i => (await i.decode(), i.naturalWidth)"
        )
        row = page.get_by_role("row").filter(has_text="recent").first.inner_text()
    ours = served.run("export", "scores", "--to", "scores.csv")
    recall = (served.folder / ours["file"]).read_text().splitlines()[1].split(",")[5]
    assert f"{float(recall):.3f}" in row


def test_the_form_is_validated(served):
    with pytest.raises(Exception, match="min_visits"):
        served.start("pipeline", settings={"clean": {"min_visits": 0}})


def test_no_other_page_can_start_a_run(served):
    deployment = deployments_of(served.client)["pipeline"].id
    url = f"{served.url}/api/deployments/{deployment}/create_flow_run"
    token = requests.get(f"{served.url}/api/csrf-token?client=page").json()["token"]
    with_token = {"Prefect-Csrf-Token": token, "Prefect-Csrf-Client": "page"}
    other = {"Origin": "http://other.example"}
    rebound = {
        "Origin": f"http://other.example:{served.port}",
        "Host": f"other.example:{served.port}",
    }
    statuses = [
        requests.post(url, json={}, headers=h).status_code
        for h in ({}, with_token | other, with_token | rebound)
    ]
    assert statuses == [403, 403, 400]
    family = [
        psutil.Process(served.process.pid),
        *psutil.Process(served.process.pid).children(True),
    ]
    listening = {c.laddr.ip for p in family for c in p.net_connections() if c.status == "LISTEN"}
    assert listening == {"127.0.0.1"}


def test_the_command_line_goes_through_the_server_with_the_same_scores(served, cli):
    alone = cli("run", "--edits", served.folder / "log.csv", *MODELS)
    assert served.run("run", "--edits", "log.csv", *MODELS)["scores"] == alone["scores"]
    assert computed(served.run("run")) == []
    run = served.newest()
    eventually(
        lambda: [task.state_name for task in tasks_of(served.client, run)] == ["Cached"] * 11
    )
    assert "clean.min_visits" in served.run("run", *sets(clean__min_visits=9999), status=2)
    assert served.newest().state_name == "Failed"


def test_a_failure_carries_its_cause(served):
    (served.folder / "cut.csv").write_text("user,title,timestamp\nA,a,2020-01-01\nA,b,2020-01-0")
    assert "Line 3" in served.run("run", "--edits", "cut.csv", status=2)
    run = finished(
        served.client, served.start("nightly", settings={"source": {"edits": ["cut.csv"]}})
    )
    assert (run.state_name, "Line 3" in run.state.message) == ("Failed", True)


def test_one_stage_and_tuning_from_their_deployments(served):
    served.run("score", "--edits", "log.csv", "--models", "recent")
    assert finished(served.client, served.start("split", force=True)).state_name == "Completed"
    assert runs.history(Lake.open(served.lake))[-1].stages[-1]["matched"]
    settings = {"source": {"edits": ["log.csv"]}, "models": ["bm25"], "tune": {"trials": 2}}
    assert (
        finished(served.client, served.start("tune", settings=settings)).state_name == "Completed"
    )
    assert "[model.bm25]" in runs.history(Lake.open(served.lake))[-1].notes["toml"]


def test_the_manual_s_flow_calls_the_pipeline_as_a_subflow(served):
    manual = (ROOT / "docs" / "operating.md").read_text(encoding="utf-8")
    script = manual.partition('```python title="weekly.py"\n')[2].partition("```")[0]
    (served.folder / "weekly.py").write_text(script)
    done = served.python("weekly.py")
    assert done.returncode == 0, done.stderr
    child, ours = (
        served.newest(),
        served.run("score", "--edits", "log.csv", "--models", "recent,bm25"),
    )
    assert (bool(child.parent_task_run_id), child.state_name) == (True, "Completed")
    assert f"recent {score(ours, 'recent', metric='ndcg')['value']:.3f}" in done.stdout
    assert computed(ours) == []

    (served.folder / "weekly.py").write_text(script.replace("log.csv", "absent.csv"))
    assert "InputError: " in served.python("weekly.py").stderr.splitlines()[-1]


def test_a_task_is_tried_again_after_a_shortage_of_memory(served):
    assert computed(served.run("fit", "--edits", "log.csv", "--models", "own.py:Hungry"))


def test_a_long_task_shows_its_progress(served):
    served.run("fit", "--edits", "log.csv", "--models", "own.py:Slow")
    bars = [a for a in served.client.read_artifacts() if a.type == "progress"]
    assert ("Ranking with Slow", 100) in [(bar.description, bar.data) for bar in bars]


def test_a_cluster_gives_the_same_scores_even_when_a_worker_is_killed(served, cli):
    port, folder = free_port(), served.folder
    quiet = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0"]
    address = f"tcp://127.0.0.1:{port}"
    options = ["--edits", folder / "log.csv", *sets(split__folds=2, split__seed=1)]
    options += ["--models", f"{folder}/own.py:Stalls,bm25,interleaved"]
    spread = sets(cluster__address=address)
    with ExitStack() as stack:
        stack.enter_context(
            started(["dask", "scheduler", "--port", port, *quiet], folder / "scheduler.log")
        )
        command = ["dask", "worker", address, "--nthreads", 1, "--no-nanny", *quiet]
        workers = [
            stack.enter_context(started(command, folder / f"worker{n}.log")) for n in range(2)
        ]
        eventually(lambda: (folder / "scheduler.log").read_text().count("Register worker") == 2)
        flow = stack.enter_context(
            started([*WIKIRECS, "score", "--lake", "lake", *options, *spread], folder / "flow.log")
        )
        victim = int(
            eventually(lambda: (folder / "stalled").exists() and (folder / "stalled").read_text())
        )
        assert victim in [worker.pid for worker in workers]
        os.kill(victim, signal.SIGKILL)
        assert flow.wait(300) == 0
        record = runs.latest(Lake.open(served.lake))
        assert len(record.outputs("rank")) == 3 * 2 * 2  # models, folds, shards
        assert served.run("score")["scores"] == cli("score", *options)["scores"]
        assert "broken on purpose" in served.run("fit", "--models", "recent,own.py:Fails", status=1)
        assert served.newest().state_name == "Failed"
    assert served.run("lake", "verify")["damaged"] == []


def test_the_schedule_fires_and_a_killed_run_is_closed(tmp_path):
    options = ["--edits", "log.csv", "--models", "own.py:Stalls", *sets(nightly__cron="* * * * *")]
    with serving(tmp_path, *options) as served:
        stalled = int(
            eventually(
                lambda: (tmp_path / "stalled").exists() and (tmp_path / "stalled").read_text()
            )
        )
        first = served.newest()
        assert (first.auto_scheduled, first.state_name) == (True, "Running")
        assert finished(served.client, served.start("nightly")).state_name == "Cancelled"
        served.process.kill()
        os.kill(stalled, signal.SIGKILL)
    with serving(tmp_path, *options[:4]) as served:
        assert served.client.read_flow_run(first.id).state_name == "Crashed"
        history = Lake.open(served.lake)
        served.start("nightly")
        eventually(
            lambda: [
                record for record in runs.history(history) if record.notes and not record.error
            ]
        )
        again = finished(served.client, served.start("nightly"))
        assert again.state_name in ("Failed", "Cancelled")


def test_a_cluster_needs_no_server_of_the_user_s(tmp_path, log):
    port = free_port()
    address, quiet = (
        f"tcp://127.0.0.1:{port}",
        ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0"],
    )
    options = [
        "tune",
        "--edits",
        log,
        "--models",
        "bm25",
        *sets(tune__trials=3, cluster__address=address),
    ]
    here = {
        "cwd": tmp_path,
        "PREFECT_HOME": str(tmp_path / "home"),
        "PREFECT_SERVER_EPHEMERAL_ENABLED": "true",
    }
    with (
        started(["dask", "scheduler", "--port", port, *quiet], tmp_path / "scheduler.log"),
        started(["dask", "worker", address, "--nthreads", 1, *quiet], tmp_path / "worker.log"),
    ):
        assert computed(in_new_process(*options, **here)).count("trial bm25") == 3
    assert (tmp_path / "worker.log").read_text().count("trial bm25: ") == 3
