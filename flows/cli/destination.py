"""Where a command may write a file for the user."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from wikirecs.errors import InputError


def check_destination(to: Path, lake: Path, settings: Mapping[str, Any]) -> None:
    """Never over a run's own inputs, nor where the next run would take it for edits."""
    if to.is_dir() or not to.parent.is_dir():
        raise InputError(f"{to} can't be written. Give --to a file in a folder that exists.")
    inputs = [*settings.get("source", {}).get("edits", ()), *settings.get("lists", ())]
    inputs += settings.get("catalogue", {}).get("pages", ())
    for path in [lake, *inputs]:
        if to.resolve().is_relative_to(path):
            raise InputError(f"{to} would change {path}, which this run reads. Give another --to.")
