"""Training queries: visits of the fit data, asked as the protocol will ask."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from wikirecs.data.visits import Visits
from wikirecs.runtime.clock import FOREVER
from wikirecs.runtime.inverted import below
from wikirecs.runtime.ragged import Array, Ragged

# Signals are fitted again for each round, so there are only as many as fit this many visits.
_VISITS_FITTED = 1_500_000
# Rounds by time each ask this share of the visits. Rounds by position hold out this share of each
# editor's.
_MAX_CUTS, _PERIOD, _MAX_ROUNDS, _HELD_OUT = 4, 0.2, 2, 0.15


class Round(NamedTuple):
    """Queries, and the visits that signals may be fitted on for them. None of those is a target."""

    fit: Visits
    # The visits that histories and the view come from. Each other field has a row per query.
    known: Visits
    editors: Array
    ends: Array
    moments: Array
    targets: Ragged  # int32 pages
    weights: Array


def rounds(
    visits: Visits, queries: int, fits: bool, random: np.random.Generator
) -> Iterator[Round]:
    """About `queries` queries in all. With `fits`, their targets are kept from fitted signals.

    Each round's `fit` includes those of the rounds before, so a fit may go on from the last.
    """
    affordable = max(_VISITS_FITTED // len(visits), 1)
    if not visits.task.ordered:
        yield _hidden_pairs(visits, queries, random)
    elif not fits:
        yield _ask(visits, visits, _weights(visits) * _is_known(visits), queries, random)
    elif visits.task.timed:
        yield from _by_time(visits, queries, min(affordable, _MAX_CUTS), random)
    else:
        yield from _by_position(visits, queries, min(affordable, _MAX_ROUNDS), random)


def _by_time(
    visits: Visits, queries: int, count: int, random: np.random.Generator
) -> Iterator[Round]:
    """The last `count` periods, each with signals fitted on all that is earlier."""
    time, weights = visits.time, _weights(visits) * _is_known(visits)
    cuts = np.quantile(time, 1 - _PERIOD * np.arange(count, 0, -1), method="lower")
    for start, stop in pairwise([*cuts, time.max() + 1]):
        if time.min() < start < stop:
            asked = weights * (time >= start) * (time < stop)
            yield _ask(visits, visits.take(time < start), asked, queries // count, random, start)


def _by_position(
    visits: Visits, queries: int, limit: int, random: np.random.Generator
) -> Iterator[Round]:
    """Each editor's last baskets, with signals fitted on the rest. Editors weigh alike."""
    steps = visits.by_editor.like(visits.steps)
    back, most = steps.below_last(), -(-queries // np.count_nonzero(steps.lengths))
    held = np.minimum(np.ceil(_HELD_OUT * (back + steps.values + 1)), most)
    count = min(limit, -(-queries // int((back < held).sum())))
    for turn in reversed(range(count)):
        is_held = (back < (turn + 1) * held) & (steps.values > 0)
        asked = (is_held & (back >= turn * held)) / held
        yield _ask(visits, visits.take(~is_held), asked, queries // count, random)


def _weights(visits: Visits) -> Array:
    """What each visit weighs as a query: float64, shape (visits,).

    An editor with n queries weighs √n: between an average over editors and one over queries. Late
    visits weigh more than early ones, when little was yet known of anyone.
    """
    steps, time = visits.by_editor.like(visits.steps), visits.time
    counts = (
        steps.lengths[visits.editor]
        if visits.task.window
        else steps.below_last() + steps.values + 1
    )
    weights: Array = counts**-0.5 * (0.1 + (time - time.min()) / max(np.ptp(time), 1))
    return weights


def _is_known(visits: Visits) -> Array:
    """Whether each visit's page was known before it, and so could have been listed."""
    first_visits = np.full(visits.catalogue.n_pages, np.iinfo(np.int64).max)
    np.minimum.at(first_visits, visits.page, visits.time)
    known: Array = (first_visits[visits.page] < visits.time) | visits.is_return
    return known | visits.content.is_known(visits.page, visits.time) if visits.content else known


def _ask(
    visits: Visits,
    fit: Visits,
    weights: Array,
    queries: int,
    random: np.random.Generator,
    earliest: int = 0,
) -> Round:
    """Sample visits by their weights, and ask for each one's basket, or for a window around it."""
    weights = weights * ~(visits.is_return & (visits.task.exclusion == "history"))
    if visits.basket is None or visits.task.window:
        chances, sizes = _chances(visits, weights, queries), np.ones(len(visits), int)
    else:
        # A basket is asked through its first visit.
        firsts = visits.basket_starts(np.arange(len(visits)))
        sizes = np.bincount(firsts, minlength=len(visits))
        weights = np.bincount(firsts, weights, len(visits)) / sizes.clip(1)
        chances = np.bincount(
            firsts, _chances(visits, weights[firsts] / sizes[firsts], queries), len(visits)
        )
        chances = chances.clip(max=1)
    rows = np.flatnonzero(random.random(len(visits)) < chances)
    rows = rows[np.argsort(visits.time[rows], kind="stable")]
    if visits.task.window:
        return _windows(visits, fit, rows, chances[rows], random, earliest)
    targets = visits.by_editor.cut(rows, rows + sizes[rows])
    return Round(
        fit,
        visits,
        visits.editor[rows],
        rows,
        visits.time[rows],
        targets,
        weights[rows] / chances[rows],
    )


def _chances(visits: Visits, weights: Array, queries: int) -> Array:
    """Each visit's chance of being asked. Returns get two thirds, unless they are rare."""
    returns, new = weights * visits.is_return, weights * ~visits.is_return
    count = np.count_nonzero(returns)
    share = 2 / 3 if count > queries / 20 else 0.1 if count else 0
    shares = share * returns / returns.sum().clip(1e-30) + (1 - share) * new / new.sum().clip(1e-30)
    chances: Array = np.minimum(queries * shares, 1.0)
    return chances


def _windows(
    visits: Visits,
    fit: Visits,
    rows: Array,
    chances: Array,
    random: np.random.Generator,
    earliest: int,
) -> Round:
    """For each of these visits, a window that holds it and starts at random, from `earliest` on."""
    window, time, editors = visits.task.window, visits.time, visits.editor[rows]
    moments = np.maximum(time[rows] - random.integers(window, size=len(rows)), earliest)
    times = visits.by_editor.like(time)
    firsts, ends = below(times, editors, moments)
    stops = below(times, editors, moments + window)[1]
    kept = (ends > firsts) & (moments + window <= time.max())
    targets = visits.by_editor.cut(ends[kept], stops[kept])
    # A window is sampled as often as it has visits.
    return Round(
        fit,
        visits,
        editors[kept],
        ends[kept],
        moments[kept],
        targets,
        1 / (chances[kept] * targets.lengths),
    )


def _hidden_pairs(visits: Visits, queries: int, random: np.random.Generator) -> Round:
    """Hide a random share of the editor-page pairs, and ask each editor for theirs."""
    rows = visits.by_editor
    is_hidden = (random.random(len(visits)) < _HELD_OUT)[rows.find(rows)]
    known = visits.take(~is_hidden) if not is_hidden.all() else visits
    if known.content:  # A wiki's content would give the hidden edits away.
        cut = int(visits.time[is_hidden].min(initial=FOREVER))
        known = replace(known, content=known.content.until(cut))
    targets = rows.keep(is_hidden)
    editors = np.flatnonzero((targets.lengths > 0) & (targets.lengths < rows.lengths))
    editors = np.sort(random.permutation(editors)[:queries]).astype(np.int32)
    ends, moments = (
        known.by_editor.offsets[editors + 1],
        np.full(len(editors), visits.time.max() + 1),
    )
    return Round(known, known, editors, ends, moments, targets.take(editors), np.ones(len(editors)))
