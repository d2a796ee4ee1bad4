"""Where the lake is."""

import os
from pathlib import Path


def lake_path(given: Path | str = "") -> Path:
    """The given folder, or else `WIKIRECS_LAKE`, or else `./lake`."""
    return Path(given or os.environ.get("WIKIRECS_LAKE") or "lake").expanduser().resolve()
