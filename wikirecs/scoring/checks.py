"""The checks that every run makes of its split and its lists."""

from collections.abc import Iterator

import numpy as np

from wikirecs.runtime.ragged import Array
from wikirecs.scoring.outcomes import Fold
from wikirecs.splits.split import Split

TIE_CHECK = "No history holds a visit that is tied with its target"


def split_faults(split: Split) -> Iterator[tuple[str, int]]:
    """Yield each check of a split, with the number of cases that fail it."""
    snapshot, queries = split.snapshot, split.queries
    targets = queries.targets
    yield "No target is in the fit data", int(split.is_fitted[targets.values].sum())
    if snapshot.rules.ordered:
        early = targets.values < queries.end[targets.owners]
    else:
        early = split.seen(split.targets)
    yield "No target is in its own query's history", int(early.sum())
    if snapshot.rules.ties == "basket":
        yield TIE_CHECK, int(tied_histories(split).sum())
    shared = np.intersect1d(snapshot.dev.targets.values, snapshot.test.targets.values)
    yield "Dev and test share no target", len(shared)
    if snapshot.rules.timed:
        late = split.fit.time >= queries.moment.min()
        yield "All the fit data is older than every query", int(late.sum())
        in_view = snapshot.visits.time[targets.values] < queries.moment[targets.owners]
        yield "No target is in its own query's as-of view", int(in_view.sum())


def tied_histories(split: Split) -> Array:
    """Whether each history ends with a visit tied with its target: bool, (queries,)."""
    visits, rules, queries = split.snapshot.visits, split.snapshot.rules, split.queries
    first, last = queries.targets.values[queries.targets.offsets[:-1]], queries.end - 1
    if not (rules.ordered and rules.has_times):
        return np.zeros(len(queries), bool)
    tied: Array = (split.history_lengths > 0) & (visits.time[last] == visits.time[first])
    return tied & (visits.basket_starts(first) <= last) if rules.true_order else tied


def list_faults(fold: Fold, k: int) -> Iterator[tuple[str, int]]:
    """Yield each check of a fold's lists, with the number of cases that fail it."""
    split, lists = fold.split, fold.lists
    long = sum(int((fold.predictions[name].ranks > k).sum()) for name in lists)
    repeats = sum(int(pages.repeats().sum()) for pages in lists.values())
    yield "Lists hold at most k pages, each once", long + repeats
    unknowable = sum(int((~split.knowable(pages)).sum()) for pages in lists.values())
    yield "Lists hold only pages that a model could have learnt of", unknowable


def later_training(split: Split) -> float:
    """The share of the fit data that lies after a target, on average over targets."""
    times = np.sort(split.snapshot.visits.time[split.queries.targets.values])
    # A spread sample of a large fit gives the share to more digits than are ever shown.
    fit = split.fit.time[:: max(1, len(split.fit) // 1_000_000)]
    return float(np.searchsorted(times, np.sort(fit)).mean() / len(times))


def period_of_test(split: Split) -> list[int]:
    """The times of the snapshot's first and last test target, or of its end if it has none."""
    times = split.snapshot.visits.time
    targets = times[split.snapshot.test.targets.values]
    return [targets.min(), targets.max()] if len(targets) else [times.max()]
