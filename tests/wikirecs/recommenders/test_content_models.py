"""The models that read the catalogue, against hand-worked cases."""

from math import log

import numpy as np
import pytest

from tests.exports import Rev, export, random_history
from tests.support import simulated_frame
from wikirecs import Recommender
from wikirecs.api import evaluate, prepare
from wikirecs.data.catalogue_view import CatalogueView
from wikirecs.errors import InputError
from wikirecs.evaluation.audit import audit_model, audit_split
from wikirecs.evaluation.models import Model
from wikirecs.recommenders import RECOMMENDERS
from wikirecs.runtime.clock import FOREVER

IP = "192.0.2.1"
# At hour 13, A has been to Lake and then to River, where they added a link at hour 10.
HISTORY = [
    Rev(0, IP, "Lake", "still water [[Fish]] [[Reed]] [[Boat]] [[Ice]] [[Category:Waters]]"),
    Rev(0, IP, "River", "[[Fish]] [[Category:Waters]] [[Category:Routes]]"),
    Rev(0, IP, "Sea", "salt water water [[River]] [[Category:Waters]]"),
    Rev(0, IP, "Road", "tar [[Category:Routes]]"),
    Rev(1, "A", "Lake", "still water [[Fish]] [[Reed]] [[Boat]] [[Ice]] [[Category:Waters]]"),
    Rev(10, "A", "River", "[[Fish]] [[Delta]] [[Category:Waters]] [[Category:Routes]]"),
    Rev(13, "A", "Delta", "[[Road]]"),
    Rev(20, "A", "Road", "[[Lake]]"),
]
CUTS = {"dev_start": "2020-01-01T13:00", "test_start": "2020-01-01T14:00"}


def scores(tmp_path, name):
    (split,) = prepare(export(tmp_path / "x.xml", HISTORY), split=CUTS, clean={"min_visits": 1})
    sums = RECOMMENDERS[name]().signal(split.batch(np.arange(1), 20))
    titles = split.fit.catalogue.page_labels(sums.keys.values).to_pylist()
    return dict(zip(titles, sums.values, strict=True))


def test_links(tmp_path):
    river, lake, added = 2**-0.5, 0.5 / 4**0.5, 2 * (1 + 3) ** -0.5
    expected = {"Fish": river + lake, "Delta": river + added, "Sea": 1}
    assert scores(tmp_path, "links") == pytest.approx(
        expected | dict.fromkeys(("Reed", "Boat", "Ice"), lake)
    )


def test_categories(tmp_path):
    waters, routes = 1.5 / 3**0.5, 1 / 2**0.5
    assert scores(tmp_path, "categories") == pytest.approx(
        {"River": waters + routes, "Lake": waters, "Sea": waters, "Road": routes}
    )


def test_text(tmp_path):
    # Two of four pages have "water", which Sea has twice in four words and Lake weighs a half.
    mean_length = (6 + 1 + 4 + 1 + 2) / 5
    saturation = 2 * 2.2 / (2 + 1.2 * (0.25 + 0.75 * 4 / mean_length))
    found = scores(tmp_path, "text")
    assert found["Sea"] == pytest.approx(0.5 * log(1 + 2.5 / 2.5) * saturation)
    assert "Road" not in found


def test_writing_a_red_link_is_a_hit_and_raises_the_ceiling(tmp_path):
    log = export(tmp_path / "x.xml", HISTORY)
    results = evaluate(log, ["links_filtered"], split=CUTS, clean={"min_visits": 1}).results
    assert results.score("links_filtered", "discovery", "mrr")["value"] == 1
    assert (results.figure("ceiling"), results.figure("ceiling_without_catalogue")) == (1, 0)


def test_without_a_catalogue_they_say_how_to_get_one():
    with pytest.raises(InputError, match=r"no catalogue.*--pages"):
        evaluate(simulated_frame(), ["links"])


class Peeking(Recommender):
    """Lists the pages that the fit knows, ordered by something from the future."""

    def __init__(self, peek):
        super().__init__()
        self.peek = peek

    def fit(self, visits):
        self.pages = np.unique(visits.page)

    def recommend(self, batch):
        future = CatalogueView(batch.view._content, np.full(len(batch), FOREVER - 1))
        pages = batch.history.of([self.pages] * len(batch))
        return batch.best(pages, self.peek(future, pages))


@pytest.mark.parametrize(
    "peek",
    [
        lambda view, pages: view.count_links_to(pages),
        lambda view, pages: view.state(pages).size,
        lambda view, pages: view.state(pages).changed,
        lambda view, pages: view.resolve(pages),
        lambda view, pages: [len(text) for text in view.openings(pages)],
        lambda view, pages: np.bincount(view.categories.of(pages).sources, None, len(pages.values)),
    ],
)
def test_the_audit_catches_a_model_that_peeks(tmp_path, peek):
    (split,) = prepare(export(tmp_path / "x.xml", random_history(0)))
    findings = audit_model(Model("peeking", Peeking(peek)), ["plain"], split, 10)
    assert all(finding["faults"] and finding["queries"] for finding in findings)


@pytest.mark.parametrize("protocol", ["time", "last", "window"])
def test_the_audit_passes_ours(tmp_path, protocol):
    log = export(tmp_path / "x.xml", random_history(2, size=1500, pages=150))
    (split,) = prepare(log, split={"protocol": protocol})
    findings = audit_split(split)
    models = [Model(name, name) for name in ("links", "categories", "text")]
    models += [Model("ranker", "ranker", {"trees": 10, "as_of": as_of}) for as_of in (True, False)]
    for model in models:
        findings += audit_model(model, ["plain", "filtered"], split, 20)
    assert [finding for finding in findings if finding["faults"]] == []


def test_the_ranker_learns_to_follow_links(tmp_path):
    log = export(tmp_path / "x.xml", random_history(3, size=2000, pages=400))
    runs = (evaluate(log, ["ranker_filtered"], catalogue={"use": use}) for use in (True, False))
    with_links, without = (r.results.score("ranker_filtered", "discovery", "recall") for r in runs)
    assert with_links["low"] > without["high"]
