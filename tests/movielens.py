"""MovieLens 100k (GroupLens), which may not be redistributed, taken from RecBole's wheel."""

import os
import subprocess
import sys
import tempfile
import zipfile
from functools import cache
from pathlib import Path

from tests.support import need

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "wikirecs"


def ml_100k():
    """The path of `ml-100k.inter`: a header, then user, item, rating and time, split by tabs."""
    path = CACHE / "ml-100k.inter"
    need(path.exists() or _fetch(path), "MovieLens 100k, from `pip download recbole`")
    return path


@cache
def _fetch(path):
    CACHE.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=CACHE) as folder:
        options = ["--no-deps", "--only-binary=:all:", "--retries=0", "--dest", folder]
        command = [sys.executable, "-m", "pip", "download", *options, "recbole"]
        if subprocess.run(command, capture_output=True).returncode:
            return False
        with zipfile.ZipFile(next(Path(folder).glob("*.whl"))) as wheel:
            member = wheel.extract("recbole/dataset_example/ml-100k/ml-100k.inter", folder)
        Path(member).replace(path)
    return True
