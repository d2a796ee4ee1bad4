"""The adapters, against the real libraries with tiny settings. `make test-lowest` installs them."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from lenskit.knn import ItemKNNScorer
from rectools.dataset import Dataset
from rectools.models import EASEModel

import wikirecs
from tests.commands import computed, score, sets
from wikirecs.errors import InputError

TINY = {"n_blocks": 1, "n_heads": 1, "n_factors": 32, "session_max_len": 4, "lr": 0.03}


def walks():
    """Everyone steps through 60 items in order, so only a fresh history tells what is next."""
    random, rows = np.random.default_rng(0), []
    for user, start in enumerate(random.integers(60, size=200)):
        days = np.sort(random.choice(300, 15, replace=False))
        rows += [(user, (start + step) % 60, day) for step, day in enumerate(days)]
    log = pd.DataFrame(rows, columns=["user_id", "item_id", "timestamp"])
    return log.assign(timestamp=pd.to_datetime(log["timestamp"] + 18_000, unit="D"))


def recall(run, model):
    return run.results.score(model, "all", "recall")["value"]


@pytest.mark.parametrize("name", ["SASRecModel", "BERT4RecModel", "HSTUModel"])
def test_transformers_get_each_querys_own_history(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    more = {"relative_time_attention": True} if name == "HSTUModel" else {}
    table = {"class": f"rectools:{name}", "epochs": 60 if "BERT" in name else 25} | TINY | more
    run = wikirecs.evaluate(walks(), ["net_filtered"], model={"net": table}, score={"k": 3})
    # Chance is 0.06, and so, nearly, is a history that stops at the fit.
    assert recall(run, "net_filtered") > 0.7
    assert "fresh history" not in str(run)
    assert not list(tmp_path.iterdir())


def test_an_object_is_copied_and_scores_as_it_does_in_rectools():
    theirs, protocol = EASEModel(regularization=200), {"protocol": "last", "exclude_history": True}
    run = wikirecs.evaluate(walks(), [theirs], split=protocol, score={"k": 3})
    assert not theirs.is_fitted
    fit = walks().groupby("user_id").head(13).rename(columns={"timestamp": "datetime"})
    data = Dataset.construct(fit.assign(weight=1.0))
    native = theirs.fit(data).recommend(range(200), data, 3, filter_viewed=True)
    scores = np.sort(run.table("lists")["score"])
    assert scores == pytest.approx(np.sort(native["score"]), abs=1e-4)


def test_the_seed_reaches_a_model_s_own_random_state():
    runs = [wikirecs.evaluate(walks(), ["rectools:RandomModel"], seeds=2) for _ in range(2)]
    first, second = (run.results.score("RandomModel", "all", "recall") for run in runs)
    assert first == second and first["spread"] > 0


def test_lenskit_scorers_get_each_querys_own_history():
    models = [
        ItemKNNScorer(feedback="implicit"),
        "lenskit:als.ImplicitMFScorer_filtered",
        "lenskit:basic.PopScorer",
        "popularity",
    ]
    run = wikirecs.evaluate(
        walks(),
        models,
        split={"exclude_history": True},
        score={"k": 10},
        model={"ImplicitMFScorer": {"embedding_size": 8}},
    )
    assert min(recall(run, "ItemKNNScorer"), recall(run, "ImplicitMFScorer_filtered")) > 0.8
    assert recall(run, "PopScorer") == pytest.approx(recall(run, "popularity"), abs=0.05)
    assert "fresh history" not in str(run)


@pytest.mark.parametrize(
    "table",
    [
        {"class": "rectools:PureSVDModel", "factors": 6},
        {
            "class": "lenskit:flexmf.FlexMFImplicitScorer",
            "embedding_size": 8,
            "epochs": 40,
            "batch_size": 256,
        },
        {
            "class": "lenskit:graphs.lightgcn.LightGCNScorer",
            "embedding_size": 8,
            "epochs": 40,
            "batch_size": 256,
        },
    ],
)
def test_the_run_says_when_a_model_knows_editors_only_by_id(table):
    run = wikirecs.evaluate(walks(), ["old_filtered"], model={"old": table}, score={"k": 10})
    assert "old_filtered can't take a fresh history" in str(run)
    assert recall(run, "old_filtered") > 0.4


def test_they_are_cached_seeded_tuned_audited_and_published(cli):
    walks().to_csv("log.csv", index=False)
    options = ["--edits", "log.csv", "--models", "rectools:SASRecModel"]
    options += sets(**{f"model__SASRecModel__{n}": v for n, v in (TINY | {"epochs": 1}).items()})
    run = cli("run", *options, *sets(seeds=2))
    assert score(run, "SASRecModel")["spread"] > 0
    assert computed(cli("run")) == []
    assert cli("fit", "--force")["stages"][-1]["matched"]
    assert not any(row["faults"] for row in cli("audit", *sets(seeds=1))["audit"])
    cli("tune", "--to", "tuned.toml", *sets(tune__space__epochs="[8]", tune__trials=2))
    assert "epochs = 8" in Path("tuned.toml").read_text()
    cli("export", "model", "--to", "model")
    assert len(wikirecs.load("model", allow_code=True).recommend(history=[1, 2])) == 20


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"class": "rectools:SasRec"}, "SASRecModel"),
        (
            {"class": "rectools:EASEModel", "regularisation": 1},
            "failed on its settings.*regularisation",
        ),
        ({"class": "lenskit:knn.ItemKNNScorer", "max_nbr": 1}, "no setting 'max_nbr'.*max_nbrs"),
        ({"class": "lenskit:knn.ItemKNNScorer"}, "failed on the fit data"),
    ],
)
def test_mistakes_name_the_model_and_the_cause(table, message):
    with pytest.raises(InputError, match=message):
        wikirecs.evaluate(walks(), ["mine"], model={"mine": table})
