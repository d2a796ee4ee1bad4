"""The temporal protocols, which cut the log at global points in time."""

from bisect import bisect_right
from datetime import datetime

import numpy as np

from wikirecs.errors import InputError
from wikirecs.runtime.clock import DAY, to_iso, to_time
from wikirecs.runtime.ragged import Array
from wikirecs.splits.context import SplitContext, permutation_within
from wikirecs.splits.snapshot import TEST, Queries, Rules, Snapshot


def time(context: SplitContext) -> Snapshot:
    """Global temporal split: every visit of a period is a query, or every basket of tied visits.

    Rolling cuts divide dev into equal spans, and test too, so that no fold's dev is another's test.
    """
    times, settings, fold = context.visits.time, context.settings, context.fold
    if context.log.bounds:
        dev, test, end = _bounds(context, *context.log.bounds)
    else:
        positions = [len(times) * 8 // 10, len(times) * 9 // 10]
        dev, test = np.partition(times, positions)[positions].tolist()
        dev, test, end = _bounds(context, dev, test, int(times.max()) + 1)
    periods = tuple(
        start + (stop - start) * step // settings.n_folds
        for start, stop in ((dev, test), (test, end))
        for step in (fold, fold + 1)
    )
    permutation = context.editor_permutation()
    held = permutation < np.ceil(settings.held_out * len(permutation))

    def queries(start: int, stop: int) -> Queries:
        rows = np.flatnonzero((times >= start) & (times < stop))
        if not settings.without_history:
            rows = rows[context.has_history(rows)]
        if settings.held_out:
            rows = rows[held[context.visits.editor[rows]]]
        return _sample(context, context.one_per_basket(rows))

    rules = Rules("time", True, True, True, context.current_page, fold, periods)
    dev_queries, test_queries = queries(*periods[:2]), queries(*periods[2:])
    return context.snapshot(_parts(times, periods), dev_queries, test_queries, rules, held * TEST)


def window(context: SplitContext) -> Snapshot:
    """Time-window split: at each cut, predict every page that an editor visits in the next days."""
    visits, fold = context.visits, context.fold
    length = round(context.settings.window_days * DAY)
    span = length * context.settings.n_folds
    end = int(visits.time.max()) + 1
    dev, test, end = _bounds(context, *(context.log.bounds or (end - 2 * span, end - span, end)))
    periods = tuple(
        min(start + step * length, stop)
        for start, stop in ((dev, test), (test, end))
        for step in (fold, fold + 1)
    )

    def queries(start: int, stop: int) -> Queries:
        earlier = visits.by_editor.keep(visits.time < start).lengths
        rows = np.flatnonzero((visits.time >= start) & (visits.time < stop))
        rows = rows[earlier[visits.editor[rows]] > 0]
        return context.one_per_editor(rows, start, visits.by_editor.offsets[:-1] + earlier)

    rules = Rules("window", True, True, False, "nothing", fold, periods)
    part = _parts(visits.time, periods)
    return context.snapshot(part, queries(*periods[:2]), queries(*periods[2:]), rules)


def _bounds(context: SplitContext, dev: int, test: int, end: int) -> tuple[int, int, int]:
    """The given starts of dev and test, unless the settings name others."""
    settings = context.settings
    dev = to_time(datetime.fromisoformat(settings.dev_start)) if settings.dev_start else dev
    test = to_time(datetime.fromisoformat(settings.test_start)) if settings.test_start else test
    first = int(context.visits.time.min())
    if not first < dev <= test:
        raise InputError(
            f"Dev would start at {to_iso(dev)} and test at {to_iso(test)}, but the visits run from "
            f"{to_iso(first)} to {to_iso(end - 1)}. Set split.dev_start and split.test_start so "
            "that train, dev and test follow each other, or choose another split.protocol."
        )
    return dev, test, max(end, test)


def _parts(times: Array, periods: tuple[int, ...]) -> Array:
    return np.add(times >= periods[0], times >= periods[2], dtype=np.int8)


def _sample(context: SplitContext, queries: Queries) -> Queries:
    """Sample queries with weights, up to a common cap per editor and subset (return or new page).

    Baskets with targets in both subsets are sampled apart from the others.
    """
    limit, targets = context.settings.max_queries, queries.targets
    if len(queries) <= limit:
        return queries
    returns = targets.keep(context.visits.is_return[targets.values]).lengths
    groups = 3 * queries.editor + (returns > 0) + (returns == targets.lengths)
    sizes = np.bincount(groups)
    caps = range(1, sizes.max() + 1)
    cap = max(1, bisect_right(caps, limit, key=lambda cap: np.minimum(sizes, cap).sum()))
    rows = np.flatnonzero(permutation_within(groups, context.random(1)) < cap)
    share = 1.0
    if len(rows) > limit:  # Even one for each is too many, so editors are sampled too.
        editors, counts = np.unique(queries.editor[rows], return_counts=True)
        order = context.random(2).permutation(len(editors))
        chosen = order[: max(1, np.searchsorted(np.cumsum(counts[order]), limit, "right"))]
        rows, share = rows[np.isin(queries.editor[rows], editors[chosen])], len(chosen) / len(order)
    editor, moment, end = queries.editor[rows], queries.moment[rows], queries.end[rows]
    weight = np.maximum(sizes[groups[rows]] / cap, 1) / share
    return Queries(editor, moment, end, weight, targets.take(rows))
