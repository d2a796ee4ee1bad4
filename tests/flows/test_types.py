"""mypy checks the edges of the stage graph."""

import subprocess
import sys

from tests.support import ROOT

GRAPH = """
from data_lake.lake import Lake
from tasks.fit import fit
from tasks.split import StoredSnapshot
from wikirecs.evaluation.models import Model

def graph(lake: Lake, snapshot: StoredSnapshot, model: Model) -> None:
    fitted = fit.submit(lake, snapshot, "dev", model)
    fit.submit(lake, fitted.as_input, "dev", model)
    snapshot.facts.refit
"""


def test_a_model_where_a_snapshot_belongs_fails_type_checking():
    command = [sys.executable, "-m", "mypy", "--config-file", "", "--follow-imports=silent"]
    found = subprocess.run([*command, "-c", GRAPH], cwd=ROOT, capture_output=True, text=True).stdout
    wrong_input, wrong_fact = (line for line in found.splitlines() if ": error: " in line)
    assert 'incompatible type "FittedModel"; expected "StoredSnapshot"' in wrong_input
    assert '"SnapshotFacts" has no attribute "refit"' in wrong_fact
