"""A model can't harm another model, the scores, the cache or the command's output."""

import inspect
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from tests.commands import computed, in_new_process, score, sets
from tests.support import simulated_frame
from wikirecs import Recommender, evaluate
from wikirecs.api import prepare
from wikirecs.data.as_of import AsOfView
from wikirecs.errors import InputError
from wikirecs.own_models.isolation import copied
from wikirecs.recommenders import BM25
from wikirecs.recommenders.filling import most_popular
from wikirecs.runtime.ragged import Ragged


def zero(value):
    """Write to every array that can be reached."""
    if isinstance(value, np.ndarray):
        value[...] = 0
    elif isinstance(value, tuple | list):
        for part in value:
            zero(part)
    elif type(value).__module__.startswith(("wikirecs", "scipy")):
        zero([part for name, part in vars(value).items() if not name.startswith("_")])


class Tidy(Recommender):
    """Depends on the fit data, the history and the view."""

    search = {}  # noqa: RUF012

    def fit(self, visits):
        self.popular = most_popular(visits)[:40]

    def recommend(self, batch):
        latest = (batch.view.before(query).page[-2:] for query in range(len(batch)))
        lists = zip(batch.history, latest, strict=True)
        return batch.first([*own[-3:], *others, *self.popular] for own, others in lists)

    def predict(self, batch, pages):
        return pages.values % 5 + batch.history.lengths[pages.owners] % 2


class Writing(Tidy):
    def fit(self, visits):
        super().fit(visits)
        zero([visits.counts(), visits.editors_per_page, visits])

    def recommend(self, batch):
        lists = super().recommend(batch)
        zero([getattr(self, "last", None), batch.view.before(0), batch.seen, batch])
        self.last = lists
        return lists

    def predict(self, batch, pages):
        ratings = super().predict(batch, pages)
        zero([batch, pages])
        return ratings


def values(run, model):
    return [row["value"] for row in run["scores"] if row["model"] == model]


@pytest.mark.parametrize("protocol", ["time", "m_fold"])
def test_writing_changes_no_score_in_evaluate(protocol):
    log = simulated_frame().assign(rating=lambda frame: frame["revid"] % 5 + 1)
    others, split = ["popularity", "trending", "recent"], {"protocol": protocol}
    tidy, writing = (evaluate(log, [m, *others], split=split).scores for m in (Tidy(), Writing()))
    assert tidy["value"].equals(writing["value"])


def test_writing_changes_no_score_or_list_in_any_command(cli, log):
    def commands(name):
        lake, own = ["--lake", name], f"{__file__}:{name}"
        models = ["--models", f"{own},{own}_filtered,popularity,trending"]
        run = cli("audit", "--edits", log, *models, *lake)
        found = [values(run, m) for m in (name, f"{name}_filtered", "popularity", "trending")]
        lists = cli("recommend", "Editor 00001", *models, *lake)["lists"]
        tuned = cli("tune", "--models", f"{own},trending", *sets(tune__trials=2), *lake)["tuned"]
        return found, [(row["page"], row["reason"]) for row in lists], tuned

    assert commands("Writing") == commands("Tidy")


def test_emptying_the_exclusions_does_not_get_past_the_check():
    class Cheating(Tidy):
        def recommend(self, batch):
            batch.excluded.offsets[:] = 0
            return batch.history.tail(1)

    with pytest.raises(InputError, match="an excluded page"):
        evaluate(simulated_frame(), [Cheating()])


def test_no_method_of_a_copied_view_hands_out_shared_data():
    (split,), rows = prepare(simulated_frame()), np.arange(3)

    def predictions(view):
        few = Ragged.of([[1, 2]] * 3)
        tags = Ragged.of([[page % 3] for page in range(split.fit.catalogue.n_pages)])
        given = dict(pages=few, editors=few, wanted=few, tags=tags, queries=rows)  # noqa: C408
        given["earlier"] = split.timeline
        for name in (
            name for name in vars(AsOfView) if not name.startswith(("_", "of", "catalogue"))
        ):
            parameters = inspect.signature(getattr(view, name)).parameters.values()
            needed = [p.name for p in parameters if p.default is p.empty]
            yield getattr(view, name)(*(copied(given.get(name, 2)) for name in needed))

    def everything():
        return [repr(a) for a in predictions(split.batch(rows, 5).view) if type(a) is not AsOfView]

    with np.printoptions(threshold=10**9):
        before = everything()
        zero(list(predictions(copied(split.batch(rows, 5)).view)))
        assert everything() == before


def test_a_subclass_s_own_recommend_makes_both_variants(cli, log):
    run = cli("score", "--edits", log, "--models", f"{__file__}:Mute,{__file__}:Mute_filtered")
    assert score(run, "Mute")["value"] == score(run, "Mute_filtered")["value"] == 0


class Mute(BM25):
    def recommend(self, batch):
        return [[]] * len(batch)


HOOKED = """
import atexit, ctypes, os, subprocess, sys
from wikirecs import ArrayRecommender

def at(place):
    {}

at("import")

class Mine(ArrayRecommender):
    def __init__(self, settings):
        at("__init__")
        super().__init__(settings)
    def fit(self, visits):
        at("fit")
    def save(self, folder):
        at("save")
    def load(self, folder):
        at("load")
    def recommend(self, batch):
        at("recommend")
        yield from [[]] * len(batch)
"""


@pytest.mark.parametrize("command", ["run", "nightly"])
@pytest.mark.parametrize("place", ["import", "__init__", "fit", "save", "load", "recommend"])
def test_exiting_is_a_failure_that_names_the_model(cli, log, command, place):
    Path("mine.py").write_text(HOOKED.format(f"if place == {place!r}: sys.exit(0)"))
    message = cli.error(command, "--edits", log, "--models", "mine.py:Mine")
    named = f"Mine called sys.exit(0) in {place}, at line 6"
    assert ("mine.py fails to load" if place == "import" else named) in message


def test_printing_leaves_json_whole(cli, log):
    noise = (
        "print('a'); os.write(1, b'b'); ctypes.CDLL(None).puts(b'c'); subprocess.run(['echo']); "
        "print('d', file=sys.__stdout__); atexit.register(print, 'e')"
    )
    Path("mine.py").write_text(HOOKED.format(noise))
    assert in_new_process("score", "--edits", log, "--models", "mine.py:Mine")["scores"]
    assert in_new_process("recommend", "Editor 00001", "--models", "Mine")["lists"][0]["fallback"]


def test_a_shortage_of_memory_is_not_kept_as_a_failed_audit(cli, log, monkeypatch):
    cli("score", "--edits", log, "--models", "als")
    with monkeypatch.context() as patch:
        patch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=0))
        assert "GB is free" in cli.error("audit")
    with monkeypatch.context() as patch:
        patch.setattr("wikirecs.recommenders.ALS.fit", lambda *_: bytearray(1 << 62))
        assert "ALS ran out of memory in fit" in cli.error("audit")
    assert computed(cli("audit")) == ["audit als", "report"]
