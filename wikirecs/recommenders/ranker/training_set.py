"""The ranker's training set: visits of the fit period, replayed as queries."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from wikirecs.data.as_of import AsOfView
from wikirecs.data.batch import Batch, Exclusion
from wikirecs.data.timeline import Timeline
from wikirecs.data.visits import Visits
from wikirecs.recommenders.ranker.candidates import make_candidates
from wikirecs.recommenders.signals.base import PART
from wikirecs.runtime.machine import in_chunks
from wikirecs.runtime.memory import release_memory
from wikirecs.runtime.progress import track
from wikirecs.runtime.ragged import Array

# About how many new pages are sampled as negatives for a return, and for a new target.
_NEGATIVES_OF_RETURNS, _NEGATIVES_OF_NEW = 8, 40
# Without the as-of view, a training query sees others only up to the last of this many cuts.
_CUTS = 8


class TrainingSet(NamedTuple):
    """Training queries whose target is among their candidates, stored query by query."""

    sizes: Array  # int64 numbers of candidates, shape (queries,)
    weights: Array  # float64, shape (queries,)
    table: Array  # float32, shape (features, candidates)
    is_target: Array  # bool, shape (candidates,)
    # What to add to the trees' scores: the prior, and more where a page stands for several.
    offsets: Array


def make_training_set(visits: Visits, queries: int, as_of: bool, seed: int) -> TrainingSet:
    """Sample about `queries` visits, and compute their features as of their moments."""
    timeline, horizons = Timeline(visits), visits.time
    if not as_of:
        cuts = timeline.times[np.arange(_CUTS) * len(visits) // _CUTS]
        horizons = cuts[np.searchsorted(cuts, visits.time, "right") - 1]
    rows, weights = _sample(visits, horizons, queries, np.random.default_rng(seed))
    before = visits.basket_starts(np.arange(1, len(visits))) - 1
    stays = (visits.page[1:] == visits.page[before]) & (visits.editor[1:] == visits.editor[before])
    exclusion: Exclusion = "nothing" if stays.any() else "current"

    def part(start: int, stop: int) -> TrainingSet:
        at = rows[start:stop]
        ends = visits.basket_starts(at)
        batch = Batch.of(visits, visits.editor[at], ends, visits.time[at], exclusion, 0, timeline)
        found = make_candidates(replace(batch, view=AsOfView(timeline, horizons[at])))
        pages, query = found.pages, found.pages.owners
        is_target = pages.values == visits.page[at][query]
        has_target = np.bincount(query[is_target], minlength=len(at)) > 0
        # New pages are many and rarely the target, so they are subsampled.
        negatives = np.where(visits.is_return[at], _NEGATIVES_OF_RETURNS, _NEGATIVES_OF_NEW)
        rate = (negatives / pages.keep(found.is_new).lengths.clip(1)).clip(max=1)
        chance = np.where(found.is_new, rate[query], 1)
        draws = np.random.default_rng([seed, start]).random(len(query))
        kept = has_target[query] & (is_target | (draws < chance))
        advance(len(at))
        return TrainingSet(
            pages.keep(kept).lengths[has_target],
            weights[start:stop][has_target],
            found.table[:, kept],
            is_target[kept],
            (found.prior - np.log(chance))[kept],
        )

    with track("Replaying the fit period", len(rows)) as advance:
        parts = [part(0, 0)]  # This builds the indexes, once.
        release_memory()
        parts += in_chunks(part, len(rows), PART)
    return TrainingSet(*(np.concatenate(arrays, axis=-1) for arrays in zip(*parts, strict=True)))


def _sample(
    visits: Visits, horizons: Array, queries: int, random: np.random.Generator
) -> tuple[Array, Array]:
    """Sample training queries whose target was known at their moment. Returns rows and weights.

    An editor with n visits weighs √n: between an average over editors and one over queries. Late
    visits weigh more than early ones, when little was yet known of anyone.
    """
    first_visits = np.full(visits.catalogue.n_pages, np.iinfo(np.int64).max)
    np.minimum.at(first_visits, visits.page, visits.time)
    is_known = first_visits[visits.page] < horizons
    if visits.content:
        is_known |= visits.content.is_known(visits.page, horizons)
    is_new = ~visits.is_return & is_known
    weight = (visits.by_editor.lengths.clip(1) ** -0.5)[visits.editor]
    weight *= 0.1 + (visits.time - visits.time.min()) / max(np.ptp(visits.time), 1)
    chance = np.zeros(len(visits))
    for kind, share in ((visits.is_return, 2 / 3), (is_new, 1 / 3)):
        chance[kind] = (share * queries * weight[kind] / weight[kind].sum()).clip(max=1)
    rows = np.flatnonzero(random.random(len(visits)) < chance)
    rows = rows[np.argsort(visits.time[rows], kind="stable")]
    return rows, weight[rows] / chance[rows]
