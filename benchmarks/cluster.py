"""The eight baselines in one process, through a Prefect server, and on two local Dask workers."""

import argparse
import os
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measuring import (
    EIGHT,
    add_log_options,
    free_port,
    log_of,
    prefect_server,
    warm_up,
    wikirecs,
)
from flows.cli.terminal import columns

LOOPBACK = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0"]


def main(options: argparse.Namespace, scratch: Path) -> None:
    log, port, rows = log_of(options, scratch), free_port(), list[list[str]]()
    cluster = ["--set", f"cluster.address=tcp://127.0.0.1:{port}"]
    os.environ["PREFECT_HOME"] = str(scratch / "prefect")
    warm_up(scratch)

    def run(name: str, *more: str) -> None:
        done = wikirecs(scratch / str(len(rows)), "run", "--edits", log, *EIGHT, *more)
        rows.append([name, f"{done.seconds:.1f} s"])

    run("In one process")
    with ExitStack() as stack:
        worker = ["worker", f"tcp://127.0.0.1:{port}", "--nthreads", "1", "--memory-limit", "0"]
        for words in (["scheduler", "--port", str(port)], worker, worker):
            command = [sys.executable, "-m", "dask", *words, *LOOPBACK]
            process = stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
            stack.callback(process.terminate)
        time.sleep(8)  # Their start is no part of a run.
        run("New workers, and a temporary server", *cluster)
        stack.enter_context(prefect_server(scratch))
        run("A running server")
        run("Used workers, and a running server", *cluster)
    print(columns(rows))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    add_log_options(parser)
    with TemporaryDirectory() as folder:
        main(parser.parse_args(), Path(folder))
