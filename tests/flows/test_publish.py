"""The publish stage: lists for everyone, exported models, and the nightly run's files."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import requests

import wikirecs
from tests.commands import computed, environment, sets
from tests.services import eventually, free_port, is_listening
from tests.support import ROOT, frame_of, simulated_frame
from tests.test_docs import BLOCK
from wikirecs.errors import InputError

FEW_TREES = {"ranker": {"trees": 10, "queries": 1500}}
OWN = """
from wikirecs import ArrayRecommender
from helper import first


class Mine(ArrayRecommender):
    files = ["data/count.txt"]

    def fit(self, visits):
        self.pages = first(visits.page)
        if REFIT:
            self.unsaved = object()

    def recommend(self, batch):
        return batch.best([self.pages] * len(batch), [*range(len(self.pages))] * len(batch))
"""
HELPER = """
from pathlib import Path

def first(pages):
    count = int((Path(__file__).parent / "data/count.txt").read_text())
    return sorted(set(pages.tolist()))[:count]
"""


def pages(frame):
    return frame["page"].tolist()


@pytest.fixture
def small(cli):
    """Ann and Bo are kept. Cy has too few visits, Di too many, and Ed none in articles."""
    log = frame_of(Ann="abcab", Bo="bcdbe", Cy="az", Di="abababay", Ed="t", FixBot="abcde")
    log = pd.concat([log, frame_of(**{"192.0.2.1": "abcde"})])
    log.assign(namespace=(log["user"] == "Ed").astype(int)).to_csv("small.csv", index=False)
    chosen = sets(clean__max_visits=6, split__protocol="last")
    cli("run", "--edits", "small.csv", "--models", "frequent,bm25_filtered", *chosen)


@pytest.fixture
def exported(cli, small):
    cli("export", "model", "--models", "frequent", "--to", "model")
    return Path("model")


@pytest.mark.usefixtures("small")
def test_every_person_gets_a_list_from_all_of_their_visits(cli):
    said = cli("recommend", "--all", "--models", "frequent", "--k", 3, "--to", "all.csv")
    assert (said["editors"], said["fitted_until"]) == (5, "2020-01-08T00:00:00Z")
    rows = pd.read_csv("all.csv").sort_values(["editor", "rank"])
    lists = rows.groupby("editor")["page"].sum().to_dict()
    # The current page is excluded, as it was when scored.
    assert (sorted(lists), lists["Bo"], lists["Di"]) == (
        ["Ann", "Bo", "Cy", "Di", "Ed"],
        "bdc",
        "abc",
    )
    assert (lists["Ann"][:2], lists["Cy"][0], lists["Ed"][0]) == ("ac", "a", "e")
    di = rows[rows["editor"] == "Di"]
    assert di["score"].fillna(-1).tolist() == [4, 3, -1]
    assert di["reason"].iloc[0] == "you edited this 1 day ago, and came to it 4 times"
    assert set(rows.query("fallback")["editor"]) == {"Ed"}
    alone = cli("recommend", "Di", "--models", "frequent", "--k", 3)["lists"]
    assert [row["page"] for row in alone] == pages(di)


@pytest.mark.parametrize("protocol", ["time", "window"])
def test_what_is_published_is_what_was_evaluated(protocol, cli):
    log, models = simulated_frame(), ["recent", "bm25_filtered", "als", "interleaved", "ranker"]
    moment = log["timestamp"].iloc[len(log) * 4 // 5]
    cuts = {"protocol": protocol, "dev_start": moment.isoformat(), "test_start": "2100-01-01"}
    cuts |= {"folds": 1, "window_days": 20}
    # The limits on visits look at the whole log, and so would keep other editors of a part.
    chosen = {"clean": {"min_visits": 1}, "model": FEW_TREES}
    run = wikirecs.evaluate(log, models, split=cuts, **chosen)
    queries, lists = run.table("queries").drop_duplicates("query"), run.table("lists")
    queries = queries[queries["timestamp"] == queries["timestamp"].min()]
    at = queries["timestamp"].iloc[0]
    # Under `time`, the fit stops at the first query.
    if protocol == "time":
        run = wikirecs.evaluate(log, models, split=cuts | {"dev_start": at.isoformat()}, **chosen)
        queries, lists = run.table("queries").query("timestamp == @at"), run.table("lists")
    log[log["timestamp"] < at].to_csv("cut.csv", index=False)
    options = sets(clean__min_visits=1, model__ranker__trees=10, model__ranker__queries=1500)
    options += sets(split__protocol=protocol, split__window_days=20)
    cli("publish", "--edits", "cut.csv", "--models", ",".join(models), *options)
    cli("export", "model", "--to", "model")
    published = wikirecs.load("model").recommend(queries["editor"], at=at)
    expected = queries.merge(lists, on="query").merge(
        published[["editor", "model"]].drop_duplicates()
    )
    published = published.query("not fallback")
    assert set(published["model"]) == set(models)
    keys = ["editor", "model", "rank"]
    expected, published = (rows.sort_values(keys) for rows in (expected, published))
    assert pages(published) == pages(expected)
    assert published["score"].tolist() == pytest.approx(
        expected["score"].tolist(), nan_ok=True, rel=1e-4
    )


def test_pages_that_the_protocol_excluded_are_not_listed(cli, log):
    cli(
        "run", "--edits", log, "--models", "popularity,bm25", *sets(split__protocol="leave_one_out")
    )
    cli("recommend", "--all", "--models", "popularity,bm25", "--to", "all.parquet")
    cli("export", "visits", "--to", "visits.parquet")
    lists = pd.read_parquet("all.parquet")
    assert len(lists) > 1000
    assert lists.merge(pd.read_parquet("visits.parquet"), on=["editor", "page"]).empty


def test_the_stage_is_cached_takes_the_best_model_and_hides_no_scores(cli, log):
    run = cli("run", "--edits", log, "--models", "popularity,recent")
    assert computed(cli("publish")) == ["publish", "publish recent"]
    assert computed(cli("publish", "--models", "recent,bm25")) == ["publish bm25"]
    assert all(step["matched"] for step in cli("publish", "--force")["stages"][-2:])
    assert cli("export", "scores", "--to", "scores.csv")["run"] == run["run"]
    assert cli("recommend", "Editor 00001")["models"] == ["recent"]


@pytest.mark.usefixtures("small")
def test_a_named_snapshot_still_finds_everyone(cli):
    cli("split", "--name", "kept")
    cli("run", "--snapshot", "kept", "--models", "recent")
    assert cli("recommend", "--all", "--to", "all.csv")["editors"] == 5


def test_a_loaded_model_takes_editors_and_histories(exported):
    model = wikirecs.load(exported)
    assert str(model) == "frequent, fitted on 10 visits up to 2020-01-08 00:00 UTC"
    rows = model.recommend(["Di", "Nobody", "Ann", "Di"], k=1)
    assert rows[["editor", "page", "fallback"]].values.tolist() == [
        ["Di", "a", False], ["Nobody", "e", True], ["Ann", "a", False], ["Di", "a", False],
    ]  # fmt: skip
    fresh = model.recommend(history=["d", "d", "z", "d", "c"], k=2)
    assert fresh[["page", "score"]].values.tolist() == [["d", 2], ["z", 1]]
    assert fresh["reason"].tolist() == [
        "you edited this, and came to it 2 times",
        "you edited this",
    ]
    timed = model.recommend("Ann", 1, history=["e", "d"], times=["2020-02-01", "2020-02-03"])
    assert timed[["editor", "reason"]].values.tolist() == [["Ann", "you edited this 2 days ago"]]
    assert model.recommend([]).columns.tolist() == rows.columns.tolist()
    assert model.recommend(history=[])["fallback"].all()


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        ({"history": ["a", "Nowhere"]}, "doesn't know 1 of the history's 2 pages: 'Nowhere'"),
        ({"history": ["a"], "times": []}, "Give a time, or a rating, for each"),
        ({"history": ["a"], "times": [5]}, "could be in any unit"),
        ({"history": ["a"], "ratings": ["good"]}, "as numbers"),
        ({"editors": "Ann", "k": 0}, "k must be"),
        ({"editors": "Ann", "at": "2019-01-01"}, "up to when the model was fitted"),
        ({}, "Give an editor"),
    ],
)
def test_a_bad_request_names_its_cause(exported, request_, message):
    with pytest.raises(InputError, match=message):
        wikirecs.load(exported).recommend(**request_)


def test_a_damaged_or_newer_folder_is_refused(exported):
    for file in filter(Path.is_file, exported.rglob("*")):
        whole = file.read_bytes()
        assert not whole.startswith(b"\x80")
        file.write_bytes(
            whole.replace(b"frequent", b"recent") if file.name == "model.json" else whole[:-1]
        )
        with pytest.raises(InputError, match=f"is damaged: .*{file.name} has changed"):
            wikirecs.load(exported)
        file.unlink()
        with pytest.raises(InputError, match=f"{file.name} is missing|has no model.json"):
            wikirecs.load(exported)
        file.write_bytes(whole)
    (exported / "model.json").write_text(json.dumps({"format": 2}))
    with pytest.raises(InputError, match=r"format 2, which is newer.*Upgrade"):
        wikirecs.load(exported)


def test_another_versions_folder_is_fitted_again(exported, monkeypatch, caplog):
    before = wikirecs.load(exported).recommend("Cy")
    monkeypatch.setattr("wikirecs.prediction.folder._recommenders_hash", lambda: "other")
    monkeypatch.setattr("wikirecs.ArrayRecommender.load", None)
    assert wikirecs.load(exported).recommend("Cy").equals(before)
    assert "fitted again" in caplog.text


@pytest.mark.usefixtures("small")
@pytest.mark.parametrize("refit", [False, True])
def test_own_code_travels_with_the_folder_and_runs_only_if_allowed(cli, refit):
    Path("own/data").mkdir(parents=True)
    for name, text in {
        "m.py": f"{OWN}\nREFIT = {refit}",
        "helper.py": HELPER,
        "data/count.txt": "4",
    }.items():
        Path("own", name).write_text(text)
    expected = [row["page"] for row in cli("recommend", "Cy", "--models", "own/m.py:Mine")["lists"]]
    cli("export", "model", "--models", "own/m.py:Mine", "--to", "model")
    Path("own").rename("gone")
    with pytest.raises(InputError, match="holds Python code, for Mine"):
        wikirecs.load("model")
    rows = wikirecs.load("model", allow_code=True).recommend("Cy")
    assert (pages(rows), rows["score"].tolist()) == (expected, [3, 2, 1, 0])


def test_threads_share_a_ranker(cli, log):
    cli("publish", "--edits", log, *sets(model__ranker__trees=10))
    cli("export", "model", "--to", "model")
    cli("recommend", "--all", "--to", "all.parquet")
    model, everyone = wikirecs.load("model"), pd.read_parquet("all.parquet")
    editors = everyone["editor"].unique()[:100]
    with ThreadPoolExecutor(8) as pool:
        found = pd.concat(pool.map(model.recommend, editors), ignore_index=True)
    pd.testing.assert_frame_equal(found, everyone[everyone["editor"].isin(editors)])


def test_the_manuals_web_service_needs_no_lake_and_no_prefect(cli, exported):
    blocks = BLOCK.findall((ROOT / "docs" / "publishing.md").read_text(encoding="utf-8"))
    (code,) = (text for _, title, text in blocks if title == "service.py")
    assert code.count("\n") <= 10
    Path("service.py").write_text(
        f"{code}\nimport sys\nassert not {{'prefect', 'data_lake'}} & {{*sys.modules}}"
    )
    cli.lake.rename("elsewhere")
    url = f"http://127.0.0.1:{(port := free_port())}/recommend"
    command = [sys.executable, "-m", "uvicorn", "service:app", "--port", str(port)]
    with subprocess.Popen(command, env=environment()) as server, requests.Session() as session:
        try:
            session.trust_env = False
            eventually(lambda: server.poll() or is_listening(port))
            rows = session.get(url, params={"editor": "Di", "k": 2}).json()
        finally:
            server.terminate()
    assert [(row["page"], row["score"]) for row in rows] == [("a", 4), ("b", 3)]


def test_the_result_of_evaluate_recommends_as_the_command_does(cli, log):
    run = wikirecs.evaluate(log, ["popularity", "frequent", "bm25_filtered"])
    cli("run", "--edits", log, "--models", "popularity,frequent,bm25_filtered")
    for models in ([], ["bm25_filtered"]):
        cli("recommend", "--all", "--to", "all.parquet", *(["--models", *models] if models else []))
        everyone = pd.read_parquet("all.parquet")
        pd.testing.assert_frame_equal(
            run.recommend(everyone["editor"].unique(), models=models), everyone
        )
    assert everyone["editor"].nunique() > run.log.editors


def test_ids_and_titles_that_look_like_them():
    films = {1984: "Brazil", 7: "1984", 8: "Heat", 9: "Heat"}
    rows = [(user, film, films[film], day) for user in (1, 2) for day, film in enumerate(films)]
    log = pd.DataFrame(rows, columns=["user_id", "item_id", "item_name", "timestamp"])
    log["timestamp"] = pd.to_datetime(log["timestamp"] + 18_000, unit="D")
    run = wikirecs.evaluate(
        log,
        ["recent"],
        split={"protocol": "last"},
        clean={"min_visits": 1},
        source={"columns": {"page": "item_name", "page_id": "item_id"}},
    )
    assert pages(run.recommend(history=[1984, 9], k=1)) == ["Brazil"]
    assert pages(run.recommend(history=["1984", "Heat (8)", "Brazil"], k=2)) == ["Heat", "1984"]
    assert run.recommend(np.array([1.0]), k=1)[["editor_id", "page_id"]].values.tolist() == [
        ["1", "8"]
    ]


@pytest.mark.usefixtures("small")
@pytest.mark.parametrize(
    "command",
    [
        "survey Ann --to x.html",
        "export scores --to x.csv",
        "recommend Ann --to x.wiki",
        "tune --models bm25 --set tune.trials=1 --to x.toml",
    ],
)
def test_no_command_overwrites_a_file_that_it_did_not_write(cli, command):
    file = Path(command.split()[-1])
    for _ in range(2):
        file.write_text("Mine")
        assert "--force" in cli.error(*command.split())
        assert file.read_text() == "Mine"
        cli(*command.split(), "--force")
        cli(*command.split())
        assert file.read_text() != "Mine"


def test_only_an_exported_model_is_replaced_by_one(cli, exported):
    cli("export", "model", "--models", "recent", "--to", exported)
    assert str(wikirecs.load(exported)).startswith("recent")
    (exported / "log" / "log.json").write_text("Edited")
    assert "log.json has been changed" in cli.error("export", "model", "--to", exported)
    cli("export", "model", "--to", exported, "--force")
    (exported / "notes.txt").write_text("Mine")
    assert "not an exported model's" in cli.error("export", "model", "--to", exported, "--force")


def test_only_a_night_that_passes_changes_the_published_files(cli, monkeypatch):
    log, folder = simulated_frame(20_000), Path("out")
    last = log["timestamp"].max().floor("D")
    options = ["--edits", "log.csv", "--models", "recent", *sets(publish__to=folder, publish__k=3)]

    def night(days, status=0):
        log[log["timestamp"] < last - pd.Timedelta(days=days)].to_csv("log.csv", index=False)
        cli("nightly", *options, status=status)
        return wikirecs.load(folder / "current" / "model").fitted_until

    first = night(4)
    lists = (folder / "current" / "lists.parquet").read_bytes()
    assert night(4, status=1) == first  # There are no new edits.
    assert night(9, status=1) == first  # The newest have gone.
    cli("publish", "--models", "popularity")  # It was not given the folder.
    with monkeypatch.context() as patch:
        patch.setattr(
            "wikirecs.prediction.folder._checksum",
            lambda _: (_ for _ in ()).throw(OSError("Broken")),
        )
        log[log["timestamp"] < last - pd.Timedelta(days=3)].to_csv("log.csv", index=False)
        assert "Broken" in cli.error("nightly", *options)
    assert (folder / "current" / "lists.parquet").read_bytes() == lists
    assert len([*folder.iterdir()]) == 2
    assert first < night(2) < night(1)
    assert len([*folder.iterdir()]) == 3
    assert pd.read_parquet(folder / "current" / "lists.parquet")["rank"].max() == 3


def test_a_fresh_history_keeps_its_baskets():
    log = simulated_frame().rename(columns={"title": "item"}).drop(columns="revid")
    log["timestamp"] = log["timestamp"].dt.floor("7D")
    run = wikirecs.evaluate(log, ["tifu", "slist"])
    editor = log["user"].value_counts().index[3]
    own, models = log[log["user"] == editor], ["tifu", "slist"]
    fresh = run.recommend(editor, models=models, history=own["item"], times=own["timestamp"])
    assert fresh["score"].tolist() == pytest.approx(
        run.recommend(editor, models=models)["score"].tolist(), rel=1e-4
    )
