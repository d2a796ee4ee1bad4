"""The study's protocol."""

import numpy as np

from wikirecs.splits.cutting import Cutting
from wikirecs.splits.snapshot import DEV, TEST, Rules, Snapshot


def last(cutting: Cutting) -> Snapshot:
    """Each editor's last visit is the test target, and the one before is the dev target."""
    editors = cutting.visits.by_editor
    test = editors.offsets[1:][editors.lengths > 0] - 1
    dev = editors.offsets[1:][editors.lengths > 1] - 2
    part = np.zeros(len(cutting.visits), np.int8)
    part[dev], part[test] = DEV, TEST
    return cutting.snapshot(
        part,
        cutting.one_each(dev[cutting.has_history(dev)]),
        cutting.one_each(test[cutting.has_history(test)]),
        Rules("last", ordered=True, timed=False, single=True, exclusion=cutting.current_page),
    )
