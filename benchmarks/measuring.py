"""What the benchmarks share: a log to work on, and timing a command as its own process."""

import argparse
import json
import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from data_lake.lake import Lake
from flows.runtime.server import own_server
from wikirecs.scoring.comparisons import BASELINES
from wikirecs.sources.simulator import STUDY_EDITS

EIGHT = ["--models", ",".join(BASELINES)]


class Measured(NamedTuple):
    seconds: float
    gigabytes: float
    output: str

    @property
    def json(self) -> Any:
        return json.loads(self.output)


def measure(*command: object) -> Measured:
    """Elapsed time with start-up, and peak resident memory."""
    started = time.perf_counter()
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True) as process:
        output = process.stdout.read() if process.stdout else ""
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise SystemExit(f"{command} failed.")
    unit = 1 if sys.platform == "darwin" else 1024
    return Measured(time.perf_counter() - started, usage.ru_maxrss * unit / 1e9, output)


def wikirecs(lake: Path, *arguments: object) -> Measured:
    return measure(sys.executable, "-m", "flows", *arguments, "--lake", lake, "--json")


def add_log_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--edits", type=Path, help="a CSV or Parquet log; by default a simulated one"
    )
    parser.add_argument("--simulated", type=int, default=STUDY_EDITS, help="its number of edits")
    parser.add_argument("--seed", type=int, default=0)


def log_of(options: argparse.Namespace, scratch: Path) -> Path:
    print(f"Log: {options.edits or f'{options.simulated:,} simulated edits'}\n")
    return options.edits or simulated(options.simulated, options.seed, scratch)


def simulated(edits: int, seed: int, scratch: Path) -> Path:
    settings = [
        "simulate=true",
        f"simulator.edits={edits}",
        f"simulator.seed={seed}",
        "catalogue.use=false",
    ]
    lake = scratch / f"simulated-{edits}"
    run = wikirecs(
        lake, "crawl", *(word for setting in settings for word in ("--set", setting))
    ).json
    return lake / "simulate" / str(run["stages"][0]["version"]) / "edits.parquet"


def warm_up(scratch: Path) -> None:
    """Kernels are compiled once after installing, which no later run pays for."""
    wikirecs(scratch / "warm", "run", "--set", "simulate=true", "--set", "simulator.edits=20000")


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


@contextmanager
def prefect_server(scratch: Path) -> Iterator[None]:
    """Start a server, which every later command goes through."""
    os.environ["PREFECT_HOME"] = str(scratch / "prefect")
    with own_server(Lake.open(scratch / "served"), free_port()) as url:
        os.environ["PREFECT_API_URL"] = url
        yield
