"""`wikirecs serve`, with a real Prefect server, a real browser and a real Dask cluster."""

import logging
import os
import re
import signal
import time
from contextlib import ExitStack
from pathlib import Path

import psutil
import pytest
import requests

from data_lake import runs
from data_lake.lake import Lake
from tests.commands import WIKIRECS, computed, in_new_process, score, sets
from tests.services import (
    deployments_of,
    eventually,
    finished,
    free_port,
    started,
    tasks_of,
)  # fmt: skip
from tests.support import ROOT
from tests.system.served import SLOW, serving

pytestmark = pytest.mark.system

MODELS = ["--models", "recent,bm25,bm25_filtered,als"]


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("served"), *MODELS, *sets(simulator__edits=6000)) as found:
        yield found


def test_an_untouched_form_runs_and_shows_its_results(served):
    with served.page() as page:
        page.get_by_role("link", name="pipeline", exact=True).click()
        page.get_by_role("button", name="Run", exact=True).click()
        page.get_by_text("Custom run").click()
        page.get_by_text("How targets are held out.").wait_for()
        assert page.get_by_role("button", name="Submit").bounding_box()["y"] < 2_200
        with page.expect_response("**/create_flow_run"):
            page.get_by_role("button", name="Submit").click()
        run = finished(served.client, eventually(served.client.read_flow_runs)[0])
        assert run.state_name == "Completed"
        page.goto(f"{served.url}/runs/flow-run/{run.id}")
        page.get_by_role("link", name=f"{served.url}/reports/{served.record(run).id}").wait_for()
        page.get_by_role("tab", name="Artifacts").click()
        page.get_by_text("cleaning-funnel", exact=True).first.wait_for()
        page.get_by_text("scores", exact=True).first.click()
        assert page.get_by_role("img", name="The main plot").evaluate(
            "async i => (await i.decode(), i.naturalWidth)"
        )
        row = page.get_by_role("row").filter(has_text="recent").first.inner_text()
        page.get_by_role("heading", name="Scores on dev at 20").wait_for()
        page.goto(
            served.url + page.get_by_role("link", name="Open the report").get_attribute("href")
        )
        assert page.title() == "A simulated wiki: WikiRecs scores on dev"
    ours = served.run("export", "scores", "--to", "scores.csv")
    recall = (served.folder / ours["file"]).read_text().splitlines()[1].split(",")[5]
    assert f"{float(recall):.3f}" in row


def test_the_form_is_validated(served):
    with pytest.raises(Exception, match="protocol"):
        served.start("pipeline", settings={"protocol": "lats"})


def test_no_other_page_can_start_a_run(served):
    deployment = deployments_of(served.client)["pipeline"].id
    url = f"{served.url}/api/deployments/{deployment}/create_flow_run"
    login = tuple(served.login.split(":"))
    token = requests.get(f"{served.url}/api/csrf-token?client=page", auth=login).json()["token"]
    with_token = {"Prefect-Csrf-Token": token, "Prefect-Csrf-Client": "page"}
    other = {"Origin": "http://other.example"}
    rebound = {
        "Origin": f"http://other.example:{served.port}",
        "Host": f"other.example:{served.port}",
    }
    statuses = [
        requests.post(url, json={}, headers=h, auth=login).status_code
        for h in ({}, with_token | other, with_token | rebound)
    ]
    assert statuses == [403, 403, 400]
    assert requests.post(url, json={}, headers=with_token).status_code == 401
    assert (served.lake / ".prefect").stat().st_mode & 0o077 == 0
    assert login[1] not in (served.lake / ".server").read_text()
    family = [
        psutil.Process(served.process.pid),
        *psutil.Process(served.process.pid).children(True),
    ]
    listening = {c.laddr.ip for p in family for c in p.net_connections() if c.status == "LISTEN"}
    assert listening == {"127.0.0.1"}


def test_reports_are_served_behind_the_login_and_nothing_else_is(served):
    run, login = served.run("run", "--edits", "log.csv", *MODELS), tuple(served.login.split(":"))
    for name in ("latest", run["run"]):
        url = f"{served.url}/reports/{name}"
        assert requests.get(url, auth=login).content == Path(run["report"]).read_bytes()
        assert requests.get(url).status_code == requests.get(url, auth=("a", "")).status_code == 401
    for name in ("", "..%2Flatest", f"{run['run']}/results.txt", "%2E%2E/.prefect/login", "*"):
        assert requests.get(f"{served.url}/reports/{name}", auth=login).status_code in (401, 404)


def test_an_expected_failure_is_one_error_with_no_traceback(served):
    for form, message in {"names": "bm52", "edits": "absent.csv"}.items():
        run = finished(served.client, served.start("pipeline", settings={form: message}))
        assert (run.state_name, message in run.state.message) == ("Failed", True)
        eventually(
            lambda run=run: any(run.state.message in line for _, line in served.logs(run)), 30
        )
        time.sleep(3)  # Logs are sent in batches.
        lines = served.logs(run)
        assert (logging.ERROR, run.state.message) in lines
        assert not re.search("Traceback|unexpected", str(lines))


def test_ctrl_c_leaves_no_task_running(served, tmp_path):
    (tmp_path / "own.py").write_text(SLOW)
    command = [*WIKIRECS, "fit", "--lake", served.lake, "--edits", served.folder / "log.csv"]
    with started([*command, "--models", "own.py:Stalls"], tmp_path / "log") as process:
        eventually((tmp_path / "stalled").exists)
        run = served.newest()
        eventually(lambda: "Running" in [task.state_name for task in tasks_of(served.client, run)])
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 130
    assert served.newest().state_name == "Crashed"
    assert all(task.state.is_final() for task in tasks_of(served.client, run))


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
    assert "went from" in served.artifacts(served.newest())["tuned-settings"]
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
        victim = served.stalled()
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
        stalled = served.stalled()
        first = served.newest()
        assert (first.auto_scheduled, first.state_name) == (True, "Running")
        assert finished(served.client, served.start("nightly")).state_name == "Cancelled"
        served.process.kill()
        os.kill(stalled, signal.SIGKILL)
    with serving(tmp_path, *options[:4]) as served:
        assert served.client.read_flow_run(first.id).state_name == "Crashed"
        assert "Running" not in [task.state_name for task in tasks_of(served.client, first)]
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
