"""Scores of predicted ratings. By convention they average over ratings, not over editors."""

from collections.abc import Iterator
from math import sqrt

import numpy as np

from wikirecs.ragged import Array
from wikirecs.scoring.outcomes import Outcomes
from wikirecs.scoring.results import Row
from wikirecs.statistics import Estimate, Sample

LABELS = {
    "mse": "MSE",
    "rmse": "RMSE",
    "mae": "MAE",
    "rating_precision": "Precision",
    "rating_recall": "Recall",
    "rating_f1": "F1",
    "roc_auc": "ROC-AUC",
}
# The metrics for which less is better.
ERRORS = ("mse", "rmse", "mae")


def sample_of(outcomes: Outcomes) -> Sample:
    return Sample(outcomes["editor"], outcomes["weight"])


def errors(outcomes: Outcomes, model: str) -> Array:
    return np.subtract(outcomes[model, "rating"], outcomes["relevance"])


def scores(outcomes: Outcomes, positive: float) -> Iterator[Row]:
    for model in outcomes.models("rating"):
        found = estimates(
            sample_of(outcomes), outcomes["relevance"], outcomes[model, "rating"], positive
        )
        for metric in LABELS:
            value = found[metric]._asdict() if metric in found else dict.fromkeys(Estimate._fields)
            names = {"model": model, "subset": "all", "metric": metric, "k": None}
            yield names | value | outcomes.size


def estimates(sample: Sample, true: Array, guess: Array, positive: float) -> dict[str, Estimate]:
    """Each metric that is defined. Precision, for one, is not when nothing is called positive."""
    mse = sample.level((guess - true) ** 2)
    found = {"mse": mse, "rmse": Estimate(*map(sqrt, mse)), "mae": sample.level(abs(guess - true))}
    good, called = true >= positive, guess >= positive
    # Each is the share of true positives among something: TP / (TP + FP), TP / (TP + FN), and
    # 2 TP / (2 TP + FP + FN).
    bases = {"rating_precision": called, "rating_recall": good, "rating_f1": 1.0 * called + good}
    for metric, base in bases.items():
        if base.any():
            found[metric] = Sample(sample.editor, sample.weight * base).share(good & called)
    if good.any() and not good.all():
        found["roc_auc"] = _roc_auc(sample, good, guess)
    return found


def roc_curve(good: Array, guess: Array, weight: Array) -> tuple[Array, Array, Array]:
    """False and true positive rates as the threshold falls, and each guess's step on the curve."""
    _, step = np.unique(-guess, return_inverse=True)
    false, true = (
        np.append(0, np.bincount(step, weight * kind).cumsum()) for kind in (~good, good)
    )
    return false / false[-1], true / true[-1], step


def _roc_auc(sample: Sample, good: Array, guess: Array) -> Estimate:
    """The chance that a positive is guessed above a negative, with DeLong's variance by editor."""
    false, true, step = roc_curve(good, guess, sample.weight)
    area = float(np.trapezoid(true, false))
    beaten = np.where(good, 2 - false[step] - false[step + 1], true[step] + true[step + 1]) / 2
    share = sample.mean(good)
    influence = (beaten - area) / np.where(good, share, 1 - share)
    return sample.bounded(area, sample.variance(influence))
