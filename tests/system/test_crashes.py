"""Kills, a full disk and races lose nothing, and change nothing."""

import json
import random
import subprocess
import time

import pytest

from data_lake.files import checksum
from tests.commands import WIKIRECS, computed, environment, in_new_process
from tests.support import need, simulated_frame

pytestmark = pytest.mark.system

STAGES = ["import", "clean", "split", "fit", "rank", "score", "report"]


@pytest.fixture
def job(cli):
    """The options of a run, and the scores that it should give."""
    simulated_frame(60_000).to_csv("log.csv", index=False)
    options = ["run", "--edits", "log.csv", "--models", "recent,bm25,als"]
    return options, cli(*options, "--lake", "clean-lake")["scores"]


def start(options, lake):
    command = [*WIKIRECS, *options, "--lake", lake, "--json"]
    return subprocess.Popen(
        command, env=environment(), stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    )


def grown(stored, lake):
    """The lake's files, which must include all that were `stored`, unchanged."""
    now = {path: checksum(path) for path in lake.glob("[!.]*/*/*")}
    assert stored.items() <= now.items()
    return now


def test_kills_at_random_moments_of_every_stage(cli, job):
    (options, scores), chance, killed, stored = job, random.Random(0), set(), {}
    for stage in STAGES:
        for longest in (0, 0.03, 0.3):
            stale = {path: path.stat().st_ctime_ns for path in cli.lake.glob(".work/*")}
            if stage in killed and list(cli.lake.glob(f"{stage}/*/")):
                continue
            with start(options, cli.lake) as process:
                while process.poll() is None and not _is_building(cli.lake, stage, stale):
                    time.sleep(0.001)
                time.sleep(chance.uniform(0, longest) * (stage not in STAGES[1:-1] or 0.1))
                process.kill()
            if list(cli.lake.glob(f".work/{stage}.*")):
                killed.add(stage)
            assert cli("lake", "verify")["damaged"] == []
            stored = grown(stored, cli.lake)
    assert killed == set(STAGES)
    assert cli(*options)["scores"] == scores
    grown(stored, cli.lake)
    assert not list(cli.lake.glob(".work/*"))


def _is_building(lake, stage, stale):
    try:
        return any(stale.get(p) != p.stat().st_ctime_ns for p in lake.glob(f".work/{stage}.*"))
    except FileNotFoundError:
        return False


def test_a_full_disk(cli, job):
    options, scores = job
    cli.lake.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=64k", "tmpfs", cli.lake]
    need(not subprocess.run(mount, capture_output=True).returncode, "the right to mount a tmpfs")
    try:
        stored, failed_in = {}, set()
        for kilobytes in (int(64 * 1.15**step) for step in range(64)):
            subprocess.run(["mount", "-o", f"remount,size={kilobytes}k", cli.lake], check=True)
            status, _, message = cli.call(*options)
            assert cli("lake", "verify")["damaged"] == []
            stored = grown(stored, cli.lake)
            if not status:
                break
            assert (status, "The disk is full" in message) == (1, True), message
            failed_in.add(len(stored))
        assert len(failed_in) >= 5
        assert cli(*options)["scores"] == scores
    finally:
        subprocess.run(["umount", "--lazy", cli.lake], check=True)


def test_two_runs_and_gc_racing_on_one_lake(cli, job):
    options, scores = job
    with start(options, cli.lake) as first, start(options, cli.lake) as second:
        while (
            first.poll() is None and second.poll() is None and not list(cli.lake.glob("report/*"))
        ):
            cli.call("lake", "gc", "--yes")
            time.sleep(0.05)
        done = [json.loads(process.communicate()[0]) for process in (first, second)]
    assert [run["scores"] for run in done] == [scores, scores]
    assert len(computed(done[0]) + computed(done[1])) == len(done[0]["stages"])
    assert in_new_process("lake", "verify", "--lake", cli.lake)["damaged"] == []
