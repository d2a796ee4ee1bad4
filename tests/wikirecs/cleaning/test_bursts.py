"""The sizes of bursts, which models get only once a burst is known to have ended."""

import numpy as np
import pandas as pd

from tests.support import frame_of
from wikirecs.api import prepare

# The visits start on days 1, 4, 5, 9 and 10. The cut, on day 7, is within the third.
LOG = frame_of(A="aaabccccdee")
CUTS = {"dev_start": "2020-01-07", "test_start": "2020-01-10"}


def test_a_history_has_its_bursts_and_the_fit_lacks_the_one_that_the_cut_divides():
    [split] = prepare(LOG, split=CUTS)
    batch = split.batch(np.arange(1), 5)
    assert batch.edits.tolist() == [[3, 1, 4]]
    assert (batch.seconds.values / 86_400).tolist() == [2, 0, 3]
    assert (split.fit.edits.tolist(), split.fit.seconds.tolist()) == ([3, 1, 1], [172_800, 0, 0])


def test_a_window_lacks_the_burst_that_it_starts_in():
    [split] = prepare(LOG, split=CUTS | {"protocol": "window", "window_days": 3, "folds": 1})
    assert split.batch(np.arange(1), 5).edits.tolist() == [[3, 1, 1]]


def test_an_edit_that_is_tied_with_the_next_visit_does_not_count():
    for page in "bdefgh":  # Whichever comes first in the basket.
        log = pd.concat([frame_of(A="xyaaaz"), frame_of(A=f"....{page}")])
        [split] = prepare(log, split={"protocol": "last"})
        assert split.batch(np.arange(1), 5).edits.tolist() == [[1, 1, 2]]
