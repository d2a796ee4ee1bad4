"""Checking that implicit can be loaded, which needs the system's OpenMP."""

import ctypes
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from wikirecs.errors import InputError


@cache
def require_implicit() -> None:
    """Raise `InputError` if it can't be loaded. Importing it would take a second."""
    spec = find_spec("implicit")
    folders = spec.submodule_search_locations if spec else None
    for binary in Path(folders[0]).glob("_nearest_neighbours*.so") if folders else ():
        try:
            ctypes.CDLL(str(binary))
        except OSError as error:
            raise InputError(
                f"implicit can't be loaded ({str(error)[:200]}). It needs OpenMP: run "
                "`brew install libomp` on macOS, `apt-get install libgomp1` on Debian or Ubuntu, "
                "or `dnf install libgomp` on Fedora."
            ) from error
