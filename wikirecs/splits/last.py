"""The leave-last-out protocol, as used in the WikiRecs study."""

import numpy as np

from wikirecs.runtime.ragged import Ragged
from wikirecs.splits.context import SplitContext
from wikirecs.splits.snapshot import DEV, TEST, Rules, Snapshot


def last(context: SplitContext) -> Snapshot:
    """Leave-last-out: each editor's last visit or basket is test, and the one before is dev."""
    visits, editors = context.visits, context.visits.by_editor
    starts, stops = editors.offsets[:-1], editors.offsets[1:]
    part, queries = np.zeros(len(visits), np.int8), {}
    for name in (TEST, DEV):
        starts, stops = starts[stops > starts], stops[stops > starts]
        firsts = visits.basket_starts(stops - 1)
        rows, stops = Ragged.spans(firsts, stops).values, firsts
        part[rows], queries[name] = name, context.one_per_basket(rows[context.has_history(rows)])
    return context.snapshot(
        part,
        queries[DEV],
        queries[TEST],
        Rules("last", ordered=True, timed=False, single=True, exclusion=context.current_page),
    )
