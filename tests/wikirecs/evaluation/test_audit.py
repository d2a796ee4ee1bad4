from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from tests.support import simulated_frame
from wikirecs import Recommender
from wikirecs.api import prepare
from wikirecs.errors import InputError
from wikirecs.evaluation.audit import audit_model, audit_split
from wikirecs.evaluation.fit_and_rank import fit_and_rank_all
from wikirecs.evaluation.models import Model, ModelSet
from wikirecs.recommenders.filling import most_popular
from wikirecs.scoring.outcomes import Fold
from wikirecs.scoring.score import score
from wikirecs.scoring.settings import ScoreSettings
from wikirecs.splits.snapshot import TRAIN
from wikirecs.splits.split import Split


def split_of(test=False, **settings):
    return prepare(simulated_frame(), split=settings, test=test)[0]


def failures(findings):
    return [finding["check"] for finding in findings if finding["faults"]]


class Honest(Recommender):
    """Subclasses put pages that they should not know of in front."""

    def fit(self, visits):
        self.popular = most_popular(visits)

    def peek(self, batch, query):
        return self.popular[:0]

    def recommend(self, batch):
        peeked = (self.peek(batch, query) for query in range(len(batch)))
        return batch.first(
            np.append(p[np.isin(p, self.popular)], self.popular[:40]) for p in peeked
        )


class ReadsTheTarget(Honest):
    def peek(self, batch, query):
        return batch.view._timeline.visits.by_editor[batch.editors[query]][
            len(batch.history[query]) :
        ]


class CountsOverAllTime(Honest):
    def peek(self, batch, query):
        return most_popular(batch.view._timeline.visits)[:30]


class PoolsTheBatch(Honest):
    """Other editors' histories run on past this query's moment."""

    def peek(self, batch, query):
        return batch.history.tail(1).values


class CountsWordsOverEveryTitle(Honest):
    def peek(self, batch, query):
        return np.roll(self.popular, len("".join(batch.catalogue.pages["name"].to_pylist())))[:9]


class Unseeded(Honest):
    def peek(self, batch, query):
        return np.random.default_rng().permutation(self.popular)[:9]


@pytest.mark.parametrize(
    "kind", [ReadsTheTarget, CountsOverAllTime, PoolsTheBatch, CountsWordsOverEveryTitle]
)
def test_leaky_models_are_caught(kind):
    found = failures(audit_model(Model("leaky", kind()), ["plain"], split_of(), 20))
    assert found
    assert all("changed" in check and "seed" not in check for check in found)


def test_an_unseeded_model_is_not_called_leaky():
    assert failures(audit_model(Model("noisy", Unseeded()), ["plain"], split_of(), 20)) == [
        "Nothing changed, so it needs a seed"
    ]


@pytest.mark.parametrize("test", [False, True])
@pytest.mark.parametrize(
    "settings",
    [
        {"protocol": name}
        for name in ("time", "last", "window", "leave_k_out", "leave_one_out", "m_fold")
    ]
    + [{"held_out": 0.5}, {"folds": 2}],
    ids=str,
)
def test_our_splits_pass(settings, test):
    split = split_of(test, **settings)
    findings = audit_split(split) + audit_model(Model("honest", Honest()), ["plain"], split, 20)
    assert not failures(findings)
    assert all(finding["queries"] != 0 for finding in findings)


def trains_on_targets(snapshot):
    return replace(snapshot, part=np.full_like(snapshot.part, TRAIN))


def shows_the_target(snapshot):
    return replace(snapshot, dev=replace(snapshot.dev, end=snapshot.dev.end + 1))


def trains_on_the_future(snapshot):
    part = snapshot.part.copy()
    part[snapshot.visits.time.argmax()] = TRAIN
    return replace(snapshot, part=part)


@pytest.mark.parametrize(
    ("protocol", "spoil"),
    [
        *((protocol, trains_on_targets) for protocol in ("time", "last", "window", "leave_k_out")),
        *((protocol, shows_the_target) for protocol in ("time", "last", "window")),
        ("time", trains_on_the_future),
    ],
)
def test_leaky_splits_are_caught_by_every_run_and_by_changing_them(protocol, spoil):
    split = Split(spoil(split_of(protocol=protocol).snapshot), "dev")
    assert any("changed" in check for check in failures(audit_split(split)))
    with pytest.raises(InputError, match="checks failed"):
        score(
            [Fold(split, fit_and_rank_all(ModelSet.of(["popularity"]), split, 20))], ScoreSettings()
        )


def test_the_command_fails_on_a_leak_and_the_report_says_so(cli, log):
    assert not cli("audit", "--edits", log, "--models", "recent,bm25_filtered")["failure"]
    run = cli("audit", "--models", f"recent,{__file__}:ReadsTheTarget", status=1)
    assert {row["subject"] for row in run["audit"] if row["faults"]} == {"ReadsTheTarget"}
    assert "don't trust these scores" in Path(run["report"]).read_text(encoding="utf-8")
    assert cli("export", "scores", "--to", "scores.csv")["run"] != run["run"]
