"""The as-of view, against plain loops over the visits before each moment."""

import numpy as np
import pytest

from tests.support import catalogue_of
from wikirecs.data.as_of import AsOfView
from wikirecs.data.timeline import Timeline
from wikirecs.data.visits import Visits
from wikirecs.runtime.ragged import Ragged

EDITORS, PAGES = 6, 15
MOMENTS = np.array([17, -5, 0, 1, 30, 99, 8])
# The last two of each are beyond the catalogue.
ALL_PAGES = Ragged.of([range(PAGES + 2)] * len(MOMENTS))
ALL_EDITORS = Ragged.of([range(EDITORS + 2)] * len(MOMENTS))


# Many visits share a time. The large unit leaves no room to pack a row beside it.
@pytest.fixture(params=[(0, 1), (1, 1), (2, 2**56), (3, 2**56 + 1)])
def world(request):
    """The view, the unit of time, and each query's past as (time, editor, page, is an arrival)."""
    seed, unit = request.param
    random = np.random.default_rng(seed)
    editor = np.sort(random.integers(EDITORS, size=90)).astype(np.int32)
    time = random.integers(40, size=90) * unit
    time = time[np.lexsort((time, editor))]
    page = random.integers(PAGES - 2, size=90).astype(np.int32)
    catalogue = catalogue_of(["e"] * EDITORS, ["p"] * PAGES)
    pairs = list(zip(editor, page, strict=True))
    rows = [(time[i], *pair, pair not in pairs[:i]) for i, pair in enumerate(pairs)]
    rows.sort(key=lambda row: row[0])
    view = AsOfView(Timeline(Visits(editor, page, time, catalogue)), MOMENTS * unit)
    return view, unit, [[row for row in rows if row[0] < m * unit] for m in MOMENTS]


def listed(found, asked, *more):
    """Each query's visits, as (what was asked, time, editor, page, ...)."""
    columns = asked.values[found.sources], found.times, found.editors, found.pages.values, *more
    assert (asked.owners[found.sources] == found.pages.owners).all()
    rows = zip(*(found.pages.like(column) for column in columns), strict=True)
    return [list(zip(*row, strict=True)) for row in rows]


def to_page(past, page, arrivals=False):
    return [row for row in past if row[2] == page and (row[3] or not arrivals)]


def test_everyone_at_once(world):
    view, _, pasts = world
    for query, past in enumerate(pasts):
        events = view.before(query)
        assert list(zip(events.time, events.editor, events.page, strict=True)) == [
            row[:3] for row in past
        ]
    latest = [list(dict.fromkeys(row[2] for row in past[::-1])) for past in pasts]
    assert view.n_pages().tolist() == [len(pages) for pages in latest]
    assert view.latest_pages(100).tolist() == latest
    assert view.take(np.array([4, 0])).latest_pages(3).tolist() == [latest[4][:3], latest[0][:3]]
    assert view.latest_arrivals(5).tolist() == [[r[2] for r in p if r[3]][-5:] for p in pasts]


@pytest.mark.parametrize("arrivals", [False, True])
def test_by_page(world, arrivals):
    view, unit, pasts = world
    visits = [[to_page(past, page, arrivals) for page in ALL_PAGES[0]] for past in pasts]
    assert view.count(ALL_PAGES, arrivals=arrivals).tolist() == [len(v) for q in visits for v in q]
    since = np.full(len(MOMENTS), 10 * unit)
    assert view.count(ALL_PAGES, since, arrivals).tolist() == [
        sum(row[0] >= 10 * unit for row in v) for q in visits for v in q
    ]
    assert listed(view.visits_to(ALL_PAGES, 2, arrivals), ALL_PAGES) == [
        [(row[2], *row[:3]) for v in q for row in v[-2:]] for q in visits
    ]


def test_by_editor(world):
    view, _, pasts = world
    assert listed(view.visits_by(ALL_EDITORS, 3), ALL_EDITORS) == [
        [(e, *row[:3]) for e in ALL_EDITORS[0] for row in [r for r in past if r[1] == e][-3:]]
        for past in pasts
    ]


def test_steps_stop_at_the_moment_and_stay_with_one_editor(world):
    view, _, pasts = world

    def around(past):
        for page in ALL_PAGES[0]:
            for centre in to_page(past, page)[-2:]:
                career = [row for row in past if row[1] == centre[1]]
                at = next(i for i, row in enumerate(career) if row is centre)
                yield from ((page, *r[:3], i - at) for i, r in enumerate(career) if abs(i - at) < 3)

    found, steps = view.visits_around(ALL_PAGES, 2, 2)
    assert listed(found, ALL_PAGES, steps) == [list(around(past)) for past in pasts]


def test_tags_count_only_pages_that_have_been_visited(world):
    view, _, pasts = world
    tags = Ragged.of([[page % 3, 3] for page in range(PAGES + 2)])
    wanted = Ragged.of([[3, 0, 9]] * len(MOMENTS))
    known = [dict.fromkeys(row[2] for row in past) for past in pasts]
    having = [[[p for p in pages if tag in tags[p]] for tag in wanted[0]] for pages in known]
    assert view.count_tagged(tags, wanted).tolist() == [len(p) for q in having for p in q]
    pages, sources = view.tagged(tags, wanted, 2)
    assert pages.tolist() == [[page for p in q for page in p[-2:]] for q in having]
    assert all(t in tags[p] for p, t in zip(pages.values, wanted.values[sources], strict=True))
