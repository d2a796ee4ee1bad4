"""How well offline lifts predicted the lifts that A/B tests measured."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from wikirecs.errors import InputError
from wikirecs.io.tables import read_columns

_COLUMNS = {
    "control": ["baseline", "a"],
    "treatment": ["model", "variant", "b"],
    "lift": ["online_lift"],
    "run": [],
}


class ABTest(NamedTuple):
    """The result of one online test."""

    control: str
    treatment: str
    # Relative: 0.05 is 5% better than the control.
    lift: float
    # The run that scored both models, or "" for the latest.
    run: str


def read_tests(path: Path) -> list[ABTest]:
    """Read a table of `control`, `treatment`, `lift` and optionally `run`."""
    tests = []
    for row in read_columns(path, _COLUMNS, ["control", "treatment", "lift"]).to_pylist():
        control, treatment, text = ((row[name] or "").strip() for name in list(_COLUMNS)[:3])
        try:
            lift = float(text.replace("−", "-").replace(",", ".").removesuffix("%"))
        except ValueError:
            lift = np.nan
        # A bare 4.1 is far likelier to be a percentage without its sign than a fivefold gain.
        lift, most = (lift / 100, np.inf) if text.endswith("%") else (lift, 1)
        if not (control and treatment and -1 <= lift < most):
            raise InputError(
                f"{path}: the row {control!r}, {treatment!r}, {text!r} needs two models and a "
                "lift, written as 5% or, below 100%, as 0.05."
            )
        tests.append(ABTest(control, treatment, lift, (row.get("run") or "").strip()))
    if not tests:
        raise InputError(f"{path} has no rows. Give each A/B test's control, treatment and lift.")
    return tests


def agreement(offline: Sequence[float], online: Sequence[float]) -> dict[str, Any]:
    """How often the signs agree and, from three different tests, the least-squares line."""
    from scipy import stats

    right = int((np.sign(offline) == np.sign(online)).sum())
    share = stats.binomtest(right, len(online)).proportion_ci(method="wilson")
    found = {
        "tests": len(online),
        "right": right,
        "low": share.low,
        "high": share.high,
        "fit": None,
    }
    if len(online) > 2 and len(set(offline)) > 1 and len(set(online)) > 1:
        line = stats.linregress(offline, online)
        half = stats.t.ppf(0.975, len(online) - 2) * line.stderr
        found["fit"] = {
            "slope": line.slope,
            "low": line.slope - half,
            "high": line.slope + half,
            "intercept": line.intercept,
            "r2": line.rvalue**2,
        }
    return found
