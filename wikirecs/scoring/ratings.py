"""Scores of predicted ratings. By convention they average over ratings, not over editors."""

from collections.abc import Iterator
from math import sqrt
from typing import Literal

import numpy as np

from wikirecs.runtime.ragged import Array
from wikirecs.scoring.outcomes import Outcomes
from wikirecs.scoring.results import Row
from wikirecs.scoring.statistics import Estimate, Sample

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
    """The ratings as a sample, clustered by editor."""
    return Sample(outcomes["editor"], outcomes["weight"])


def errors(outcomes: Outcomes, model: str) -> Array:
    """Predicted minus true rating: float64, shape (targets,)."""
    return np.subtract(outcomes[model, "rating"], outcomes["relevance"])


def largest_error(outcomes: Outcomes, *models: str) -> float:
    """The width of the rating scale, or more if one of `models` predicts outside it."""
    values = [outcomes["relevance"], *(outcomes[model, "rating"] for model in models)]
    return float(max(np.ptp(values), np.ptp(_scale(outcomes))))


def positive_rating(outcomes: Outcomes, setting: float | Literal["auto"]) -> float:
    """The lowest rating that counts as positive."""
    if setting != "auto":
        return setting
    low, high = _scale(outcomes)
    return 3 if low >= 0 and 3 < high <= 5 else (low + high) / 2


def _scale(outcomes: Outcomes) -> tuple[float, float]:
    low, high = (
        outcomes.columns.get(f"{end}_rating", outcomes["relevance"])
        for end in ("lowest", "highest")
    )
    return float(low.min()), float(high.max())


def scores(outcomes: Outcomes, setting: float | Literal["auto"]) -> Iterator[Row]:
    """Yield a row per rating model and metric. `setting` is `score.positive_rating`."""
    for model in outcomes.models("rating"):
        positive = positive_rating(outcomes, setting)
        true, predicted = outcomes["relevance"], outcomes[model, "rating"]
        largest = largest_error(outcomes, model)
        found = estimates(sample_of(outcomes), true, predicted, positive, outcomes["fold"], largest)
        for metric in LABELS:
            value = found[metric]._asdict() if metric in found else dict.fromkeys(Estimate._fields)
            names = {"model": model, "subset": "all", "metric": metric, "k": None}
            yield names | value | outcomes.size


def estimates(
    sample: Sample, true: Array, predicted: Array, positive: float, fold: Array, largest: float
) -> dict[str, Estimate]:
    """Each metric that is defined. Precision, for one, is not when nothing is called positive.

    `fold` is each rating's fold, and `largest` the largest error that is possible.
    """
    error = abs(predicted - true)
    mse, mae = sample.level(error**2, largest**2), sample.level(error, largest)
    found = {"mse": mse, "rmse": Estimate(*map(sqrt, mse)), "mae": mae}
    good, called = true >= positive, predicted >= positive
    # Each is the share of true positives among something: TP / (TP + FP), TP / (TP + FN), and
    # 2 TP / (2 TP + FP + FN).
    bases = {"rating_precision": called, "rating_recall": good, "rating_f1": 1.0 * called + good}
    for metric, base in bases.items():
        if base.any():
            found[metric] = Sample(sample.editor, sample.weight * base).share(good & called)
    if (mixed := np.isin(fold, np.intersect1d(fold[good], fold[~good]))).any():
        part = Sample(sample.editor[mixed], sample.weight[mixed])
        found["roc_auc"] = _roc_auc(part, good[mixed], predicted[mixed], fold[mixed])
    return found


def roc_curve(good: Array, predicted: Array, weight: Array) -> tuple[Array, Array, Array]:
    """False and true positive rates as the threshold falls, and each rating's step on that."""
    _, step = np.unique(-predicted, return_inverse=True)
    false, true = (
        np.append(0, np.bincount(step, weight * kind).cumsum()) for kind in (~good, good)
    )
    return false / false[-1], true / true[-1], step


def _roc_auc(sample: Sample, good: Array, predicted: Array, fold: Array) -> Estimate:
    """The chance that a positive is predicted above a negative, with DeLong's variance by editor.

    Each fold has its own fitted model, so predictions are ranked only within a fold. The folds'
    areas are averaged by their numbers of ratings.
    """
    areas, influence = np.empty((2, len(good)))
    for number in np.unique(fold):
        rows = fold == number
        is_good, weight = good[rows], sample.weight[rows]
        false, true, step = roc_curve(is_good, predicted[rows], weight)
        areas[rows] = area = (np.diff(false) * (true[1:] + true[:-1]) / 2).sum()
        beaten = np.where(is_good, 2 - false[step] - false[step + 1], true[step] + true[step + 1])
        share = np.average(is_good, weights=weight)
        influence[rows] = (beaten / 2 - area) / np.where(is_good, share, 1 - share)
    return sample.bounded(sample.mean(areas), sample.variance(influence))
