"""Paired comparisons of models on the same queries."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from math import prod
from types import MappingProxyType
from typing import NamedTuple

from wikirecs.errors import InputError, suggest
from wikirecs.runtime.ragged import Array
from wikirecs.scoring import ratings
from wikirecs.scoring.means import PRIMARY
from wikirecs.scoring.outcomes import Outcomes
from wikirecs.scoring.results import Row
from wikirecs.scoring.statistics import Difference, Sample, SeedNoise

BASELINES = (
    "popularity", "recent", "frequent", "bm25", "bm25_filtered", "als", "als_filtered",
    "interleaved",
)  # fmt: skip
_RATING_BASELINES = ("global_mean", "user_mean", "item_mean")

# For each contender, the model and the variant of each of its members. For lists made elsewhere
# these are their file and their number in it.
Contenders = Mapping[str, Sequence[tuple[str, str]]]


class SubsetScores(NamedTuple):
    """A subset with its primary metric, and every contender's value on each query."""

    subset: str
    metric: str
    sample: Sample
    # Higher is better, so errors are negated.
    values: dict[str, Array]
    # The largest value that the metric can have.
    most: float = 1.0
    noise: Mapping[str, SeedNoise] = MappingProxyType({})

    @staticmethod
    def of(outcomes: Outcomes, subset: str, metric: str, k: int) -> "SubsetScores":
        """For the contenders that have lists, each as its mean over seeds."""
        part = outcomes.subsets[subset]
        by_seed = {model: part.measure(model, metric, k) for model in part.models()}
        values = {model: own.mean(axis=0) for model, own in by_seed.items()}
        noise = {model: part.sample.seed_noise(own) for model, own in by_seed.items()}
        return SubsetScores(subset, metric, part.sample, values, 1.0, noise)

    def difference(self, model: str, other: str, comparisons: int) -> Difference:
        """The paired test of one contender against another."""
        seeds = [self.noise[name] for name in (model, other) if name in self.noise]
        gains = self.values[model] - self.values[other]
        found = self.sample.difference(gains, comparisons, self.most, seeds)
        if self.metric == "mse":  # Subtracting from 0 never gives -0.
            return found._replace(value=0 - found.value, low=0 - found.high, high=0 - found.low)
        return found


def reference_among(models: Sequence[str], wanted: str) -> str:
    """The reference model: `wanted`, or else `recent`, `popularity` or the first."""
    if wanted and wanted not in models:
        raise InputError(f"The reference {wanted!r} is not in the run. {suggest(wanted, models)}")
    return wanted or next(name for name in ("recent", "popularity", *models) if name in models)


def compare(
    outcomes: Outcomes, k: int, reference: str, contenders: Contenders | None = None
) -> Iterator[Row]:
    """Yield paired comparisons of four kinds, in each subset.

    - `reference`: each model against the reference, corrected for their number.
    - `lead`: the leader against the best other model that it is not clearly ahead of or, if it is
      ahead of them all, against the runner-up.
    - `twin`: the leader against each contender that uses its model: its filtered or plain
      variant, and lists that it is interleaved into.
    - `baseline`: each model that is no baseline against the best that is.

    The last three are picked by looking at the scores, so they are corrected for every pair that
    could have been picked.
    """
    by_subset = list(_subset_scores(outcomes, k))
    planned = sum(len(c.values) - 1 for c in by_subset)
    pairs = sum(len(c.values) * (len(c.values) - 1) // 2 for c in by_subset)
    against_baselines = sum(prod(map(len, _sides(c.values, c.metric))) for c in by_subset)
    for scored in by_subset:
        subset, metric, sample, values, *_ = scored
        base = reference if reference in values else next(iter(values))
        leader, *rest = order = sorted(values, key=lambda model: -sample.mean(values[model]))
        uses = {name: _models_used(name, contenders or {}) for name in values}
        twins = [name for name in rest if uses[leader] <= uses[name]]
        rivals = [name for name in rest if name not in twins]
        # A model further down can be the harder one to beat, if its scores vary more.
        level = [r for r in rivals if scored.difference(leader, r, pairs).verdict != "better"]
        baselines, others = _sides(values, metric)
        tests = [(model, base, "reference", planned) for model in values if model != base]
        tests += [(leader, second, "lead", pairs) for second in (level or rivals)[:1]]
        tests += [(leader, twin, "twin", pairs) for twin in twins]
        for best in sorted(baselines, key=order.index)[:1]:
            tests += [(model, best, "baseline", against_baselines) for model in others]
        for model, other, kind, count in tests:
            names = {"model": model, "reference": other, "kind": kind}
            difference = scored.difference(model, other, count)
            yield names | {"subset": subset, "metric": metric} | difference._asdict()


def _models_used(name: str, contenders: Contenders) -> set[str]:
    """Of lists made elsewhere, only `name` and `name_filtered` in one file count as one model."""
    return {
        model if variant in ("plain", "filtered") else f"{model}: {name.removesuffix('_filtered')}"
        for model, variant in contenders.get(name, [("", "")])
    }


def _sides(models: Collection[str], metric: str) -> tuple[list[str], list[str]]:
    """The baselines for a metric, and the models that are no baselines at all."""
    own = _RATING_BASELINES if metric == "mse" else BASELINES
    others = [model for model in models if model not in (*BASELINES, *_RATING_BASELINES)]
    return [model for model in models if model in own], others


def _subset_scores(outcomes: Outcomes, k: int) -> Iterator[SubsetScores]:
    for subset, part in outcomes.subsets.items():
        # A subset that holds every query would repeat `all`.
        if outcomes.models() and len(part) and (subset == "all" or len(part) < len(outcomes)):
            yield SubsetScores.of(outcomes, subset, PRIMARY[subset], k)
    if raters := outcomes.models("rating"):
        values = {model: -(ratings.errors(outcomes, model) ** 2) for model in raters}
        most = ratings.largest_error(outcomes, *raters) ** 2
        yield SubsetScores("all", "mse", ratings.sample_of(outcomes), values, most)
