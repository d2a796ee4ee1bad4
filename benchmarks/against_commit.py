"""The default run from an empty lake, in this checkout and at another commit, taking turns."""

import argparse
import shutil
import subprocess
from contextlib import chdir
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.measuring import wikirecs
from flows.cli.terminal import columns


def seconds(source: Path, log: Path, lake: Path) -> float:
    shutil.rmtree(lake, ignore_errors=True)
    with chdir(source):
        return wikirecs(lake, "run", "--edits", log).seconds


def main(options: argparse.Namespace, scratch: Path) -> None:
    other, rows = scratch / "other", [["Log", options.commit, "This checkout", "Ratio"]]
    subprocess.run(["git", "clone", "--quiet", "--no-checkout", ".", other], check=True)
    subprocess.run(["git", "-C", other, "checkout", "--quiet", options.commit], check=True)
    for log in options.logs:
        turns = [
            [seconds(source, log.resolve(), scratch / "lake") for source in (other, Path.cwd())]
            for _ in range(1 + options.turns)
        ]
        theirs, ours = map(median, zip(*turns[1:], strict=True))  # The first compiles the kernels.
        rows.append([log.name, f"{theirs:.1f} s", f"{ours:.1f} s", f"{theirs / ours:.2f}×"])
    print(columns(rows))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commit")
    parser.add_argument("logs", type=Path, nargs="+")
    parser.add_argument("--turns", type=int, default=5)
    with TemporaryDirectory() as folder:
        main(parser.parse_args(), Path(folder))
