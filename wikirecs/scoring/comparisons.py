"""Paired comparisons of models on the same queries."""

from collections.abc import Collection, Iterator, Sequence
from math import prod

from wikirecs.errors import InputError, suggest
from wikirecs.metrics import METRICS
from wikirecs.ragged import Array
from wikirecs.scoring import ratings
from wikirecs.scoring.means import PRIMARY
from wikirecs.scoring.outcomes import Outcomes
from wikirecs.scoring.results import Row
from wikirecs.statistics import Sample

BASELINES = (
    "popularity", "recent", "frequent", "bm25", "bm25_filtered", "als", "als_filtered",
    "interleaved",
)  # fmt: skip
_RATING_BASELINES = ("global_mean", "user_mean", "item_mean")


def reference_among(models: Sequence[str], wanted: str) -> str:
    if wanted and wanted not in models:
        raise InputError(f"The reference {wanted!r} is not in the run. {suggest(wanted, models)}")
    return wanted or next(name for name in ("recent", "popularity", *models) if name in models)


def compare(outcomes: Outcomes, k: int, reference: str) -> Iterator[Row]:
    """Three kinds, in each subset.

    - `reference`: each model against the reference, corrected for their number.
    - `lead`: the leader against the runner-up.
    - `baseline`: each model that is no baseline against the best that is.

    The last two are picked by looking at the scores, so they are corrected for every pair that
    could have been picked.
    """
    contests = list(_contests(outcomes, k))
    planned = sum(len(merits) - 1 for *_, merits in contests)
    pairs = sum(len(merits) * (len(merits) - 1) // 2 for *_, merits in contests)
    challenges = sum(prod(map(len, _sides(merits, metric))) for _, metric, _, merits in contests)
    for subset, metric, sample, merits in contests:
        base = reference if reference in merits else next(iter(merits))
        leaders = sorted(merits, key=lambda model: -sample.mean(merits[model]))
        baselines, others = _sides(merits, metric)
        duels = [(model, base, "reference", planned) for model in merits if model != base]
        duels += [(leaders[0], second, "lead", pairs) for second in leaders[1:2]]
        for best in sorted(baselines, key=leaders.index)[:1]:
            duels += [(model, best, "baseline", challenges) for model in others]
        for model, other, kind, count in duels:
            difference = sample.difference(merits[model] - merits[other], count)
            if metric == "mse":  # Its merit is the negated error.
                value, low, high, *_ = difference
                difference = difference._replace(value=-value, low=-high, high=-low)
            names = {"model": model, "reference": other, "kind": kind}
            yield names | {"subset": subset, "metric": metric} | difference._asdict()


def _sides(models: Collection[str], metric: str) -> tuple[list[str], list[str]]:
    """The baselines for a metric, and the models that are no baselines at all."""
    own = _RATING_BASELINES if metric == "mse" else BASELINES
    others = [model for model in models if model not in (*BASELINES, *_RATING_BASELINES)]
    return [model for model in models if model in own], others


def _contests(outcomes: Outcomes, k: int) -> Iterator[tuple[str, str, Sample, dict[str, Array]]]:
    """Each subset with its primary metric, and every model's value on each query."""
    for subset, part in outcomes.subsets.items():
        # A subset that holds every query would repeat `all`.
        if outcomes.models() and len(part) and (subset == "all" or len(part) < len(outcomes)):
            measure = METRICS[PRIMARY[subset]].measure
            merits = {model: measure(part.hits(model, k)) for model in part.models()}
            yield subset, PRIMARY[subset], part.sample, merits
    if raters := outcomes.models("rating"):
        merits = {model: -(ratings.errors(outcomes, model) ** 2) for model in raters}
        yield "all", "mse", ratings.sample_of(outcomes), merits
