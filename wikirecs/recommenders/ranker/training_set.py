"""The ranker's training set: replayed queries, with their candidates' features."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from wikirecs.data.as_of import AsOfView
from wikirecs.data.batch import Batch
from wikirecs.data.timeline import Timeline
from wikirecs.data.visits import Visits
from wikirecs.recommenders.ranker.candidates import Signals, build_indexes, make_candidates
from wikirecs.recommenders.ranker.collaborative import Fitted, fit_signals
from wikirecs.recommenders.ranker.replay import Round, rounds
from wikirecs.recommenders.signals.base import PART, totals
from wikirecs.runtime.machine import in_chunks
from wikirecs.runtime.memory import release_memory
from wikirecs.runtime.progress import track
from wikirecs.runtime.ragged import Array

# About how many new pages are sampled as negatives for a return, and for a new target.
_NEGATIVES_OF_RETURNS, _NEGATIVES_OF_NEW = 8, 30
# A negative's chance of being sampled is its prior odds to this power.
_HARDNESS = 0.7
# Without the as-of view, a training query sees others only up to the last of this many cuts.
_CUTS = 8


class TrainingSet(NamedTuple):
    """Training queries with a target among their candidates, stored query by query."""

    sizes: Array  # int64 numbers of candidates, shape (queries,)
    weights: Array  # float64, shape (queries,)
    table: Array  # float32, shape (features, candidates)
    is_target: Array  # bool, shape (candidates,)
    # What to add to the trees' scores: the prior, and more where a page stands for several.
    offsets: Array


def make_training_set(
    visits: Visits, signals: Signals, fits: bool, queries: int, as_of: bool, seed: int
) -> tuple[TrainingSet, Fitted]:
    """Replay about `queries` queries, and compute their features as of their moments.

    With `fits`, signals are fitted for each round of queries, and the last round's are returned.
    """
    parts: list[TrainingSet] = []
    timeline, random = Timeline(visits), np.random.default_rng(seed)
    with ThreadPoolExecutor(1) as pool:
        if signals.times and visits.task.ordered:  # What fails here fails again when it is used.
            pool.submit(build_indexes, AsOfView(timeline, np.empty(0, int)), visits.catalogue)
        sampled = list(rounds(visits, queries, fits, random))
    for number, asked in enumerate(sampled):
        signals = (
            signals._replace(fitted=fit_signals(asked.fit, signals.fitted)) if fits else signals
        )
        view = timeline if asked.known is visits else Timeline(asked.known)
        parts += _features(asked, signals, view, as_of, [seed, number])
    empty = [TrainingSet(np.empty(0, int), np.empty(0), np.empty((0, 0)), np.empty(0), np.empty(0))]
    joined = (np.concatenate(arrays, axis=-1) for arrays in zip(*(parts or empty), strict=True))
    return TrainingSet(*joined), signals.fitted


def _features(
    asked: Round, signals: Signals, timeline: Timeline, as_of: bool, seed: list[int]
) -> list[TrainingSet]:
    visits, horizons = asked.known, asked.moments
    if not as_of:
        cuts = timeline.times[np.arange(_CUTS) * len(visits) // _CUTS]
        horizons = cuts[np.searchsorted(cuts, horizons, "right") - 1]

    def part(start: int, stop: int) -> TrainingSet:
        at, task = np.arange(start, stop), visits.task
        rows = asked.editors[at], asked.ends[at], asked.moments[at]
        batch = Batch.of(visits, *rows, task, 0, timeline)
        view, targets = AsOfView(timeline, horizons[at]), asked.targets.take(at)
        found = make_candidates(replace(batch, view=view), signals, targets)
        pages, query = found.pages, found.pages.owners
        is_target, prior = targets.holds(pages), found.prior
        hits = totals(pages, is_target)
        # New pages are many and rarely the target, so they are subsampled, the likelier less.
        has_new = totals(pages, is_target & found.is_new) > 0
        negatives = np.where(has_new, _NEGATIVES_OF_NEW, _NEGATIVES_OF_RETURNS)
        likely = np.exp(prior * _HARDNESS) * found.is_new
        chance = ((negatives / totals(pages, likely).clip(1e-30))[query] * likely).clip(max=1)
        chance[~found.is_new] = 1
        draws = np.random.default_rng([*seed, start]).random(len(query))
        kept = is_target | (draws < chance)
        distinct = targets.keep(~targets.repeats()).lengths
        advance(len(at))
        return TrainingSet(
            pages.keep(kept).lengths[hits > 0],
            (asked.weights[at] * hits / distinct)[hits > 0],
            found.table(np.flatnonzero(kept)),
            is_target[kept],
            (prior - np.log(chance))[kept],
        )

    with track("Replaying the fit period", len(horizons)) as advance:
        part(0, 0)  # This builds any missing index, once.
        release_memory()
        return in_chunks(part, len(horizons), PART)
