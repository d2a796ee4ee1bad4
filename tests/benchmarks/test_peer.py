"""The pandas and implicit peer does the same job, so that timing it is fair."""

import pandas as pd
import pytest

from benchmarks import peer
from tests.support import shared
from wikirecs.cleaning.clean import clean
from wikirecs.cleaning.settings import CleanSettings
from wikirecs.data.edits import EditLog
from wikirecs.sources.simulator import SimulatorSettings, simulate


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    path = tmp_path_factory.mktemp("peer") / "edits.parquet"
    simulate(SimulatorSettings(edits=5000), path)
    return path


def test_it_gives_the_known_answers_on_the_real_log():
    job = peer.Job(peer.clean(peer.read(shared("enwiki-newcomers-2013.csv.gz")), 0))
    lists = job.simple_models()
    known = {"recent": [0.952462, 0.658034, 0.567275], "frequent": [0.949066, 0.656796, 0.566922]}
    for model, values in known.items():
        rows = [row for row in job.score(model, lists[model]) if row["subset"] == "resurfacing"]
        assert [row["value"] for row in rows] == pytest.approx(values, abs=1e-6)
        assert rows[0]["queries"] == 589


def test_it_cleans_parquet_and_csv_as_the_pipeline_does(log, tmp_path):
    ours = clean(EditLog((log,)), CleanSettings(drop_top_pages=1), tmp_path)
    pd.read_parquet(log).to_csv(tmp_path / "edits.csv", index=False)
    for path in (log, tmp_path / "edits.csv"):
        visits = peer.clean(peer.read(path), 1)
        assert [len(visits), *visits.nunique()] == [ours.visits, ours.editors, ours.pages]


def test_it_scores_eight_models_and_filtered_lists_hold_no_seen_page(log):
    scores = pd.DataFrame(peer.run(log)["scores"]).query("metric == 'recall'")
    recall = scores.pivot(index="model", columns="subset", values="value")
    assert len(recall) == 8
    assert set(recall.index[recall.resurfacing == 0]) == {"als_filtered", "bm25_filtered"}
    assert (recall.discovery > 0)[["als_filtered", "bm25_filtered"]].all()
