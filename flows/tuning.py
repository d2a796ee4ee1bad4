"""Tuning: a search whose trials are cached tasks, always on dev."""

import logging
from typing import Any

import tomli_w

from flows import pipeline
from flows.run import Run
from pipeline_config.loading import merged
from tasks.trial import trial
from wikirecs.errors import InputError, suggest
from wikirecs.lineup import Lineup
from wikirecs.scoring import wording
from wikirecs.scoring.means import PRIMARY
from wikirecs.scoring.ratings import ERRORS
from wikirecs.scoring.results import select
from wikirecs.tuning import Choice, Span, search

log = logging.getLogger("wikirecs.tune")


def tune(run: Run) -> None:
    """Tune each model in turn, and note the winning settings as TOML."""
    settings = run.job.experiment
    snapshots = pipeline.freeze(run)
    lineup = settings.lineup(snapshots[0].output.facts["ordered"])
    # Of a model's plain and filtered lists, the one named first is tuned.
    singles = {c[0].model: name for name, c in reversed(lineup.contenders.items()) if len(c) == 1}
    spaces = {m: settings.tune.space or lineup.models[m].create().search for m in reversed(singles)}
    if not any(spaces.values()):
        raise InputError("None of these models has settings to search. List some in tune.space.")
    tuned = {m: _tune(run, snapshots, lineup, singles[m], s) for m, s in spaces.items() if s}
    winners = {"model": {model: found["best"]["settings"] for model, found in tuned.items()}}
    written = merged(settings.changes("tune", "name", "test", "lists", "audit"), winners)
    run.record.notes = {"tuned": tuned, "toml": tomli_w.dumps(written)}


def _tune(run: Run, snapshots: Any, lineup: Lineup, name: str, space: Any) -> dict[str, Any]:
    settings = run.job.experiment
    (member,) = lineup.contenders[name]
    model = lineup.models[member.model]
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

    def judge(choices: list[Choice]) -> list[float]:
        lineups = [Lineup({model.name: model.changed(c)}, {name: (member,)}) for c in choices]
        trials = [
            run.submit(trial, snapshots, one, settings.score, label=name, spread=True)
            for one in lineups
        ]
        values = [
            _value(run.result(done).output.facts["scores"], subset, metric) for done in trials
        ]
        for choice, value in zip(choices, values, strict=True):
            log.info("%s %s: %s", name, choice or "as set", wording.number(value))
        return [sign * value for value in values]

    trials: list[dict[str, Any]] = [
        {"settings": t.choice, "value": sign * t.merit} for t in search(settings.tune, space, judge)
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
