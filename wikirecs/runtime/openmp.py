"""Checking that the compiled libraries can be loaded, which needs the system's OpenMP."""

import ctypes
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from wikirecs.errors import InputError

_BINARIES = {"lightgbm": "lib/lib_lightgbm.*", "implicit": "_nearest_neighbours*.so"}


@cache
def require_loadable(library: str) -> None:
    """Raise `InputError` if it can't be loaded. Importing it would take a second."""
    spec = find_spec(library)
    for binary in Path(spec.origin).parent.glob(_BINARIES[library]) if spec and spec.origin else ():
        try:
            ctypes.CDLL(str(binary))
        except OSError as error:
            raise InputError(
                f"{library} can't be loaded ({str(error)[:200]}). It needs OpenMP: run "
                "`brew install libomp` on macOS, `apt-get install libgomp1` on Debian or Ubuntu, "
                "or `dnf install libgomp` on Fedora."
            ) from error
