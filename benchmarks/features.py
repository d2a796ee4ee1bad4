"""The time and memory of each further feature, after a run of three models on one log."""

import argparse
import sys
from contextlib import nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measuring import (
    Measured,
    add_log_options,
    log_of,
    measure,
    prefect_server,
    warm_up,
    wikirecs,
)
from flows.cli.terminal import columns

MODELS = ["recent", "bm25", "bm25_filtered"]
IN_PYTHON = f"import sys, wikirecs; wikirecs.evaluate(sys.argv[1], {MODELS})"


def main(options: argparse.Namespace, scratch: Path) -> None:
    log, lake, found = log_of(options, scratch), scratch / "lake", dict[str, Measured]()
    warm_up(scratch)
    start: list[object] = ["--edits", log, "--models", ",".join(MODELS)]
    found["run"] = first = wikirecs(lake, "run", *start)
    found["the same in Python"] = measure(sys.executable, "-c", IN_PYTHON, log)
    for table in (
        "edits.parquet",
        "visits.csv",
        "lists.csv",
        "histories.parquet",
        "questions.parquet",
    ):
        found[f"export {table}"] = wikirecs(
            lake, "export", table.partition(".")[0], "--to", scratch / table
        )
    commands: dict[str, list[object]] = {
        "compare": ["compare"],
        "score, with all slices": ["score", "--force"],
        "score, at three cut-offs": ["score", "--set", "score.k=[5,10,20]"],
        "export scores.tex": ["export", "scores", "--to", scratch / "scores.tex"],
        "recommend --all": ["recommend", "--all", "--to", scratch / "all.parquet"],
        **{f"fit {name}": ["fit", "--models", name] for name in ("ease", "slist", "tifu")},
        "audit": ["audit"],
        "tune, 4 trials of bm25": ["tune", "--models", "bm25", "--set", "tune.trials=4"],
        "run, 3 rolling cuts": ["run", "--set", "split.folds=3"],
        "run, 2 repeats of leave_k_out": [
            "run",
            "--set",
            "split.protocol=leave_k_out",
            "--set",
            "split.folds=2",
        ],
        "nightly, edits already imported": ["nightly", "--set", "nightly.min_volume=0"],
    }
    for name, command in commands.items():
        found[name] = wikirecs(lake, *command, "--run", first.json["run"])
    found["lake verify"] = wikirecs(lake, "lake", "verify")
    print(
        columns(
            [[name, f"{m.seconds:.1f} s", f"{m.gigabytes:.2f} GB"] for name, m in found.items()]
        )
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    add_log_options(parser)
    parser.add_argument("--prefect", action="store_true", help="run through a Prefect server")
    options = parser.parse_args()
    server = prefect_server if options.prefect else nullcontext
    with TemporaryDirectory() as folder, server(Path(folder)):
        main(options, Path(folder))
