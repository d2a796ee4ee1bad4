"""The tuning flow: a search whose trials are cached tasks, always on dev."""

import logging
from collections.abc import Sequence
from typing import Any

import tomli_w

from flows.pipeline import get_snapshots
from flows.runtime.flow import DEFAULTS, LakeFolder, flow, run_flow
from flows.runtime.plan import plan_for
from flows.runtime.result import RunResult
from flows.runtime.run import Run
from pipeline_config.experiment import Experiment
from pipeline_config.loading import merged
from tasks.split import StoredSnapshot
from tasks.trial import trial
from wikirecs.errors import InputError, suggest
from wikirecs.evaluation.models import ModelSet
from wikirecs.evaluation.tuning import Choice, Span, search
from wikirecs.scoring import wording
from wikirecs.scoring.means import PRIMARY
from wikirecs.scoring.ratings import ERRORS
from wikirecs.scoring.results import select

log = logging.getLogger("wikirecs.tune")


@flow(name="wikirecs-tune")
def tune(settings: Experiment = DEFAULTS, lake: LakeFolder = "") -> RunResult:
    """Search for the models' best settings, on dev."""
    return run_flow(plan_for("tune", settings, lake), run_tuning)


def run_tuning(run: Run) -> None:
    """Tune each model in turn, and note the winning settings as TOML."""
    settings = run.plan.settings
    snapshots = get_snapshots(run)
    model_set = settings.model_set(snapshots[0].facts.ordered)
    # Of a model's plain and filtered lists, the one named first is tuned.
    singles = {
        c[0].model: name for name, c in reversed(model_set.contenders.items()) if len(c) == 1
    }
    spaces = {
        m: settings.tune.space or model_set.models[m].create().search for m in reversed(singles)
    }
    if not any(spaces.values()):
        raise InputError("None of these models has settings to search. List some in tune.space.")
    tuned = {m: _tune(run, snapshots, model_set, singles[m], s) for m, s in spaces.items() if s}
    winners = {"model": {model: found["best"]["settings"] for model, found in tuned.items()}}
    written = merged(settings.changes("tune", "name", "test", "lists", "audit"), winners)
    run.record.notes = {"tuned": tuned, "toml": tomli_w.dumps(written)}


def _tune(
    run: Run, snapshots: Sequence[StoredSnapshot], model_set: ModelSet, name: str, space: Any
) -> dict[str, Any]:
    settings = run.plan.settings
    (member,) = model_set.contenders[name]
    model = model_set.models[member.model]
    subset: str = settings.tune.subset
    if subset == "auto":
        subset = "discovery" if member.variant == "filtered" else "all"
    metric = settings.tune.metric or (
        "mse" if hasattr(model.create(), "predict") else PRIMARY[subset]
    )
    sign = -1 if metric in ERRORS else 1
    for setting, values in space.items():  # A bad value should not wait for its turn to fail.
        for value in (values.low, values.high) if isinstance(values, Span) else values:
            model.changed({setting: value}).create()

    def evaluate(choices: list[Choice]) -> list[float]:
        futures = [
            trial.labelled(name).submit(
                run.lake, snapshots, model.changed(choice), member.variant, settings.score
            )
            for choice in choices
        ]
        values = [_value(future.result().facts.scores, subset, metric) for future in futures]
        for choice, value in zip(choices, values, strict=True):
            log.info("%s %s: %s", name, choice or "as set", wording.number(value))
        return [sign * value for value in values]

    trials: list[dict[str, Any]] = [
        {"settings": t.choice, "value": sign * t.objective}
        for t in search(settings.tune, space, evaluate)
    ]
    best = max(trials, key=lambda t: sign * t["value"])
    return {"subset": subset, "metric": metric, "best": best, "trials": trials}


def _value(scores: list[dict[str, Any]], subset: str, metric: str) -> float:
    rows = select(scores, subset=subset, metric=metric)
    if not rows:
        known = dict.fromkeys(row["metric"] for row in select(scores, subset=subset))
        raise InputError(f"tune.metric: this run has no {metric!r}. {suggest(metric, known)}")
    if rows[0]["value"] is None:
        raise InputError(f"Dev has no {subset} queries to tune on. Choose another tune.subset.")
    return float(rows[0]["value"])
