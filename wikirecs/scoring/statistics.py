"""Intervals and paired tests, with the editor as the unit.

One editor's queries are not independent, so variances are summed over editors (the sandwich
estimator for a weighted mean).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import sqrt
from typing import Literal, NamedTuple

import numpy as np

from wikirecs.runtime.ragged import Array

ALPHA = 0.05
POWER = 0.8

Verdict = Literal["better", "worse", "can't tell"]


class Estimate(NamedTuple):
    """A mean, with its 95% confidence interval."""

    value: float
    low: float
    high: float


class Difference(NamedTuple):
    """A paired difference between two models, with its interval and test."""

    value: float
    low: float
    high: float
    # Corrected for the number of comparisons, as the interval is.
    p: float
    verdict: Verdict
    # The smallest true difference that this data would show four times in five. None if the data
    # is too small to show that often any difference that the metric allows.
    detectable: float | None


class SeedNoise(NamedTuple):
    """The variance that a model's seeds add to its mean, and its degrees of freedom."""

    variance: float
    freedom: int


@dataclass(frozen=True, eq=False)
class Sample:
    """Weighted observations, clustered by editor. Arrays have shape (observations,), from 1 up."""

    editor: Array
    weight: Array

    @staticmethod
    def by_editor(editor: Array, weight: Array) -> "Sample":
        """Weighted so that a mean is taken per editor, and then over editors."""
        return Sample(editor, weight / np.bincount(editor, weight)[editor])

    @cached_property
    def _shares(self) -> Array:
        return self.weight / float(self.weight.sum())

    @cached_property
    def editors(self) -> int:
        """The number of editors with any weight."""
        return int(np.count_nonzero(self._per_editor(1)))

    @cached_property
    def effective_editors(self) -> float:
        """Kish's effective sample size."""
        return float(1 / np.square(self._per_editor(1)).sum())

    def _per_editor(self, values: Array | float) -> Array:
        return np.bincount(self.editor, self._shares * values)

    def mean(self, values: Array) -> float:
        """The weighted mean."""
        return float((self.weight * values).sum() / self.weight.sum())

    def variance(self, values: Array) -> float:
        """The cluster-robust variance of the weighted mean."""
        deviations = self._per_editor(values - self.mean(values))
        return float(np.square(deviations).sum()) * self.editors / max(self.editors - 1, 1)

    def seed_noise(self, by_seed: Array) -> SeedNoise:
        """From values of shape (seeds, observations). One seed shows no noise."""
        if len(by_seed) < 2:
            return SeedNoise(0, 1)
        return SeedNoise(
            float(np.var([*map(self.mean, by_seed)], ddof=1)) / len(by_seed), len(by_seed) - 1
        )

    def share(self, values: Array, noise: float = 0) -> Estimate:
        """The mean of values between 0 and 1. `noise` is added to its variance."""
        variance = max(self.variance(values), self._pooled_variance(values))
        return self.bounded(self.mean(values), variance + noise)

    def _pooled_variance(self, values: Array) -> float:
        """Of the mean, if every editor's observations varied and went together alike.

        When hits are rare, the editors who weigh most often have none, and so look too steady.
        """
        shares, deviations = self._shares, values - self.mean(values)
        editor = self._per_editor(1)
        pairs = editor**2 - self._per_editor(shares)
        products = self._per_editor(deviations) ** 2 - self._per_editor(shares * deviations**2)
        several = pairs > 1e-9 * editor**2
        covariance = 0.0
        if several.any():
            covariance = np.average(products[several] / pairs[several], weights=editor[several])
        alone = self.mean(deviations**2) * np.square(shares).sum()
        return float(alone + max(covariance, 0) * pairs.sum())

    def bounded(self, value: float, variance: float) -> Estimate:
        """Wilson's interval, at the number of coin flips that would have this variance.

        Unlike mean ± 2 standard errors, it holds when hits are rare, and is not empty at none.
        """
        informative = variance > 1e-20 and 0 < value < 1
        flips = value * (1 - value) / variance if informative else self.effective_editors
        pull = self._quantile(1 - ALPHA / 2) ** 2 / flips
        centre = (value + pull / 2) / (1 + pull)
        half = sqrt(pull * max(value * (1 - value), 0) + pull**2 / 4) / (1 + pull)
        return Estimate(value, min(max(centre - half, 0), value), max(min(centre + half, 1), value))

    def level(self, values: Array, most: float) -> Estimate:
        """The mean of values between 0 and `most`, such as errors, with Student's interval."""
        value, variance = self.mean(values), self.variance(values)
        if variance <= 1e-20 * most**2:  # One editor, or a few who agree, prove no exact value.
            _, low, high = self.bounded(value / (most or 1), 0)
            return Estimate(value, min(low * most, value), max(high * most, value))
        half = self._quantile(1 - ALPHA / 2) * sqrt(variance)
        return Estimate(value, max(value - half, 0), max(min(value + half, most), value))

    def difference(
        self, gains: Array, comparisons: int = 1, most: float = 1.0, seeds: Sequence[SeedNoise] = ()
    ) -> Difference:
        """A paired t-test of one model's gains over another, corrected by Bonferroni's rule.

        The metric lies between 0 and `most`, so no difference is larger than that. The noise of
        the two models' `seeds` is added as in Welch's test.
        """
        from scipy.special import stdtr, stdtrit

        value, error = min(max(self.mean(gains), -most), most), self.error(gains)
        critical = self._quantile(1 - ALPHA / 2 / comparisons)
        # With so few editors, t can't reach its critical value, or all may agree by chance.
        if self.editors <= critical or comparisons * 0.5 ** (self.editors - 1) > ALPHA:
            return Difference(value, -most, most, 1.0, "can't tell", None)
        freedom = self._freedom
        if any(noise.variance for noise in seeds):
            parts = [(error**2, freedom), *seeds]
            error = sqrt(sum(variance for variance, _ in parts))
            freedom = error**4 / sum(variance**2 / degrees for variance, degrees in parts)
        sweep = critical**2 * self._typical(gains)  # Even a clean sweep needs so many who differ.
        critical = float(stdtrit(freedom, 1 - ALPHA / 2 / comparisons))
        low, high = max(value - critical * error, -most), min(value + critical * error, most)
        p = min(1.0, comparisons * 2 * float(stdtr(freedom, -abs(value) / error)))
        verdict: Verdict = "better" if low > 0 else "worse" if high < 0 else "can't tell"
        detectable = max((critical + self._quantile(POWER)) * error, sweep)
        return Difference(value, low, high, p, verdict, detectable if detectable <= most else None)

    def error(self, gains: Array) -> float:
        """The standard error of a mean difference.

        One imagined editor who differs by a typical amount (after Agresti and Min) stops a handful
        of hits, or none, from looking certain.
        """
        return sqrt(self.variance(gains) + self._typical(gains) ** 2)

    def _typical(self, gains: Array) -> float:
        """How far one editor who differs moves the mean."""
        moved = self._per_editor(gains)
        return (
            sqrt(np.square(moved[moved != 0]).mean()) if moved.any() else 1 / self.effective_editors
        )

    @property
    def _freedom(self) -> float:
        return max(self.effective_editors - 1, 1)

    def _quantile(self, level: float) -> float:
        from scipy.special import stdtrit

        return float(stdtrit(self._freedom, level))
