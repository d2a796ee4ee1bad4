"""Mean scores with intervals, recall curves, and the spread over folds."""

from collections.abc import Iterator

import numpy as np

from wikirecs.metrics import METRICS
from wikirecs.scoring.outcomes import BALANCE, Outcomes
from wikirecs.scoring.results import Row
from wikirecs.scoring.statistics import Estimate, Sample

# The metric that each subset is judged on. Discovery hits are too rare for their rank to tell much.
PRIMARY = {"all": "ndcg", "discovery": "recall", "resurfacing": "ndcg"}


def estimate(outcomes: Outcomes, model: str, metric: str, k: int) -> Row:
    """A score's `value`, `low`, `high`, `queries` and `editors`. With no query, it has no value."""
    if not len(outcomes):
        return dict.fromkeys(Estimate._fields) | outcomes.size
    if metric == "seen":
        return (
            outcomes.sample.share(outcomes[model, "seen"][outcomes.starts])._asdict()
            | outcomes.size
        )
    by_seed = outcomes.measure(model, metric, k)
    seeds, noise = len(by_seed), outcomes.sample.seed_noise(by_seed).variance
    spread = {"seeds": seeds, "spread": (noise * seeds) ** 0.5} if seeds > 1 else {}
    return outcomes.sample.share(by_seed.mean(axis=0), noise)._asdict() | outcomes.size | spread


def scores(outcomes: Outcomes, single: bool, several: bool, k: int) -> Iterator[Row]:
    """Yield a row per model, subset and metric. `seen` is the list's share in the history.

    `single` and `several` say whether queries have one target, several, or both.
    """
    metrics = [n for n, m in METRICS.items() if (m.single and single) or (m.several and several)]
    for model in outcomes.models():
        for subset, part in outcomes.subsets.items():
            for metric in [*metrics, "seen"]:
                names = {"model": model, "subset": subset, "metric": metric, "k": k}
                yield names | estimate(part, model, metric, k)


def curves(outcomes: Outcomes, k: int) -> Iterator[Row]:
    """Yield each model's recall at every cutoff from 1 to k, by subset."""
    for subset, part in outcomes.subsets.items():
        for model in part.models() if len(part) else []:
            ranks = np.minimum(part[model, "rank"], k + 1).astype(np.int64)
            found = np.bincount(ranks, part.target_weights, k + 2)
            recall = np.cumsum(found[1 : k + 1]) / found.sum()
            yield {"model": model, "subset": subset, "recall": recall.tolist()}


def balances(outcomes: Outcomes) -> Iterator[Row]:
    """The recall of both subsets at each balance of a model that has one."""
    parts = {subset: outcomes.subsets[subset] for subset in ("discovery", "resurfacing")}
    for key in outcomes.columns if all(parts.values()) else ():
        if isinstance(key, tuple) and key[1].startswith(BALANCE):
            recall = {
                s: float(np.average(p[key], weights=p.target_weights)) for s, p in parts.items()
            }
            yield {"model": key[0], "balance": float(key[1].removeprefix(BALANCE))} | recall


def propensity_sample(outcomes: Outcomes, floor: float) -> Sample:
    """Targets, weighted by the clipped inverse of the chance that they were shown."""
    weights = outcomes.target_weights / np.maximum(outcomes["propensity"], floor)
    return Sample(outcomes["editor"], weights)


def propensity_scores(outcomes: Outcomes, single: bool, k: int, floor: float) -> Iterator[Row]:
    """Yield self-normalised inverse-propensity scores, Σ w · value / Σ w.

    Their `editors` is the effective sample size.
    """
    for subset, part in outcomes.where(~np.isnan(outcomes["propensity"])).subsets.items():
        for model in part.models() if len(part) else []:
            sample, rank = propensity_sample(part, floor), part.hits(model, k).rank
            measures = {"ips_recall": np.isfinite(rank)}
            if single:
                # A basket's targets share its ideal gain, so that equal weights give its nDCG.
                targets = np.diff(part.starts, append=len(part))
                ideal = np.cumsum(1 / np.log2(np.arange(k) + 2))[np.minimum(targets, k) - 1]
                measures["ips_ndcg"] = np.repeat(targets / ideal, targets) / np.log2(rank + 1)
            size = part.size | {"editors": round(sample.effective_editors)}
            for metric, values in measures.items():
                names = {"model": model, "subset": subset, "metric": metric, "k": k}
                yield names | sample.share(values)._asdict() | size
