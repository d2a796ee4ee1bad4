"""The cost of a catalogue: reading an export's text, and a simulated one of any size.

python -m benchmarks.catalogue [--exports FILE...] [--simulated EDITS]
"""

import argparse
from pathlib import Path
from shutil import rmtree
from tempfile import TemporaryDirectory

from benchmarks.measuring import Measured, warm_up, wikirecs
from flows.cli.terminal import columns

ROUNDS = 3
WITHOUT = ["--set", "catalogue.use=false"]


def compared(name: str, without: Measured, with_it: Measured) -> list[str]:
    """A row of the two times, their ratio, and the two peaks of memory."""
    times = [f"{m.seconds:.1f} s" for m in (without, with_it)]
    memory = [f"{m.gigabytes:.2f} GB" for m in (without, with_it)]
    return [name, *times, f"{with_it.seconds / without.seconds:.2f}×", *memory]


def reading(export: Path, lake: Path) -> list[str]:
    """Import an export into an empty lake, without and with its text: the best of a few rounds."""

    def imported(*options: str) -> Measured:
        rmtree(lake, ignore_errors=True)
        return wikirecs(lake, "crawl", "--edits", export, *options)

    rounds = [(imported(*WITHOUT), imported()) for _ in range(ROUNDS)]
    return compared(f"import {export.name}", *map(min, zip(*rounds, strict=True)))


def running(edits: int, scratch: Path) -> list[str]:
    """The default run from stored simulated edits, without and with their stored catalogue."""
    source = ["--set", "simulate=true", "--set", f"simulator.edits={edits}"]
    wikirecs(scratch / "without", "crawl", *source, *WITHOUT)
    wikirecs(scratch / "with", "crawl", *source)
    built = wikirecs(scratch / "with", "catalogue")
    counts = ", ".join(f"{built.json['catalogue'][name]:,} {name}" for name in ("pages", "links"))
    print(f"Storing {counts} took {built.seconds:.0f} s and {built.gigabytes:.1f} GB.")
    runs = (wikirecs(scratch / lake, "report") for lake in ("without", "with"))
    return compared(f"run on {edits:,} simulated edits", *runs)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--exports", type=Path, nargs="*", default=[], help="with history and text")
    parser.add_argument("--simulated", type=int, default=0, help="the number of edits")
    options = parser.parse_args()
    with TemporaryDirectory() as name:
        warm_up(folder := Path(name))
        rows = [reading(export, folder / "lake") for export in options.exports]
        rows += [running(options.simulated, folder)] if options.simulated else []
    print(columns([["", "Without", "With", "Ratio", "Without", "With"], *rows]))
