"""What the lake commands share."""

import sys
from collections.abc import Sequence
from typing import Any

from data_lake import runs
from data_lake.lake import Lake
from data_lake.outputs import Output


def find_keys(lake: Lake, reference: str) -> list[str]:
    """As `runs.resolve`, but a whole key may also be that of an output that has gone."""
    known = {key for record in runs.history(lake) for key in record.outputs()}
    known |= {entry["key"] for o in lake.outputs() for entry in o.manifest.inputs.values()}
    known |= {key for keys in runs.names(lake).values() for key in keys}
    was_there = reference in known or ("/" in reference and lake.was_set_aside(reference))
    return [reference] if was_there else runs.resolve(lake, reference)


def confirmed() -> bool:
    """Ask whether to remove what was listed."""
    print("Remove these? [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def brief(output: Output) -> dict[str, Any]:
    """An output as a row of a listing."""
    fields = {
        name: getattr(output.manifest, name) for name in ("stage", "version", "label", "created")
    }
    return fields | {"bytes": output.size}


def amount(outputs: Sequence[Output]) -> str:
    """How many outputs there are, and their size."""
    size = size_text(sum(output.size for output in outputs))
    return f"{len(outputs):,} output{'s' * (len(outputs) != 1)} ({size})"


def size_text(size: int) -> str:
    """A number of bytes, for people to read."""
    from rich.filesize import decimal

    return decimal(size)
