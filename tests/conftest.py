import os
import tempfile

# Before Prefect is imported: no telemetry, no user profile, and no stray temporary server.
os.environ.pop("PREFECT_API_URL", None)
os.environ.pop("WIKIRECS_LAKE", None)
_prefect_home = tempfile.TemporaryDirectory()
os.environ.update(PREFECT_HOME=_prefect_home.name, PREFECT_SERVER_EPHEMERAL_ENABLED="false")

import pytest  # noqa: E402

import flows  # noqa: E402, F401  (turns telemetry off)
from tests.commands import Commands  # noqa: E402
from tests.support import simulated_frame  # noqa: E402


@pytest.fixture
def cli(tmp_path, capsys, monkeypatch):
    """The command line, in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)
    return Commands(tmp_path / "lake", capsys)


@pytest.fixture
def log(tmp_path):
    """A small simulated log, as a CSV file."""
    simulated_frame().to_csv(tmp_path / "log.csv", index=False)
    return tmp_path / "log.csv"
