"""Exports, and lists that were made elsewhere."""

import pandas as pd
import pytest

from tests.commands import score, sets
from tests.support import frame_of

ODD_TITLES = ["NaN", "None", "NA", "1984", '"Heroes"', "Washington, D.C.", "=1+1"]


def table(cli, what):
    cli("export", what, "--to", f"{what}.parquet")
    return pd.read_parquet(f"{what}.parquet")


def test_the_export_holds_no_answer_and_rebuilds_our_own_score(cli, log):
    cli("score", "--edits", log, "--models", "recent")
    train, questions, histories, predictions = (
        table(cli, w) for w in ("train", "questions", "histories", "queries")
    )
    assert list(questions) == ["query", "editor", "timestamp"]
    assert questions["editor"].is_unique
    assert set(questions["editor"]) == set(predictions["editor"])
    asked = predictions[predictions["query"].isin(questions["query"])].rename(
        columns={"target": "page"}
    )
    assert pd.concat([train, histories]).merge(asked, on=["editor", "page", "timestamp"]).empty

    latest = histories[::-1].drop_duplicates(["query", "page"])
    latest.assign(rank=latest.groupby("query").cumcount())[["query", "page", "rank"]].to_csv(
        "mine.csv", index=False
    )
    run = cli("score", "--lists", "mine.csv")
    ours, theirs = (score(run, model, "resurfacing", "mrr") for model in ("recent", "mine"))
    assert ours == theirs | {"model": "recent"}
    assert (
        score(run, "mine")["queries"]
        == run["list_faults"]["mine"]["excluded pages"]
        == len(questions)
    )
    assert run["report"]


def test_exported_lists_score_the_same_when_they_come_back(cli, log):
    first = cli("score", "--edits", log, "--models", "bm25,interleaved")
    cli("export", "lists", "--to", "lists.csv")
    back = cli("score", "--lists", "lists.csv")
    for model in ("bm25", "interleaved"):
        assert (
            score(back, f"{model} (file)", metric="ndcg")["value"]
            == score(first, model, metric="ndcg")["value"]
        )
    assert "answers none" in cli.error("score", "--test", "--lists", "lists.csv")
    other = sets(clean__min_visits=15)
    assert "answers none" in cli.error("score", *other, "--lists", "lists.csv")
    assert cli("score", *other)["list_faults"] == {}


@pytest.fixture
def scored(cli):
    """A is to open a and b, and B to open b."""
    frame_of(A="s..ab", B="t..b", C="abc").to_csv("log.csv", index=False)
    cuts = sets(
        split__protocol="window", split__dev_start="2020-01-04", split__test_start="2020-02-01"
    )
    cli(
        "split",
        "--edits",
        "log.csv",
        "--models",
        "recent",
        *cuts,
        *sets(clean__min_visits=1, score__k=3),
    )

    ids = table(cli, "questions").set_index("editor")["query"]

    def run(rows, columns="query page rank"):
        rows = [(ids.get(editor, 7), *rest) for editor, *rest in rows]
        pd.DataFrame(rows, columns=columns.split()).to_csv("mine.csv", index=False)
        found = cli("score", "--lists", "mine.csv")
        return found, {what: n for what, n in found["list_faults"]["mine"].items() if n}

    return run


def test_duplicates_count_once_and_a_missing_list_is_a_miss(scored):
    run, faults = scored([("A", "a", rank) for rank in (1, 2, 3)])
    assert (score(run, "mine")["value"], score(run, "mine")["queries"]) == ((0.5 + 0) / 2, 2)
    assert score(run, "mine", metric="precision")["value"] == pytest.approx((1 / 3 + 0) / 2)
    assert faults == {"duplicate pages": 2, "missing lists": 1}


def test_unknown_entries_waste_their_place(scored):
    run, faults = scored([("B", "?", 1), ("B", "??", 2), ("B", "b", 10), ("Nobody", "a", 1)])
    assert score(run, "mine", metric="map")["value"] == pytest.approx((0 + 1 / 3) / 2)
    assert faults == {"unknown pages": 2, "entries for unknown queries": 1, "missing lists": 1}


def test_scores_order_a_list_whatever_the_order_of_rows(scored):
    rows = [("B", "a", 0.2), ("B", "b", 0.9), ("B", "c", 0.5)]
    for order in (rows, rows[::-1]):
        assert score(scored(order, "qid title score")[0], "mine", metric="map")["value"] == 0.5


@pytest.mark.usefixtures("scored")
@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("editor,page\nA,a\n", "order of rows is not taken"),
        ("editor,page,rank\nA,a,1\n", "needs a `query` column"),
        ("query,page,rank\n{0},a,1\n{0},b,second\n", "`rank` of entry 2 is not a number"),
        ("query,page,rank\n{0},a,\n", "`rank` of entry 1 is missing"),
        ("editor,rank\nA,1\n", "no column for page"),
    ],
)
def test_bad_files_are_explained(cli, tmp_path, text, message):
    (tmp_path / "bad.csv").write_text(text.format(table(cli, "questions")["query"][0]))
    assert message in cli.error("score", "--lists", "bad.csv")


def test_odd_titles_survive_and_never_run_as_formulas(cli, tmp_path):
    frame_of(A=ODD_TITLES).to_csv("log.csv", index=False)
    cli("score", "--edits", "log.csv", "--models", "recent", *sets(split__protocol="last"))
    assert (
        table(cli, "visits")["page"].tolist() == table(cli, "edits")["page"].tolist() == ODD_TITLES
    )
    cli("export", "visits", "--to", "visits.csv")
    assert '"\'=1+1"' in (tmp_path / "visits.csv").read_text()
    cli("clean", "--edits", "visits.csv")
    assert table(cli, "visits")["page"].tolist() == ODD_TITLES


def test_export_refuses_what_it_cannot_do(cli, log):
    cli("split", "--edits", log, *sets(split__folds=2))
    assert "single fold" in cli.error("export", "train", "--to", "train.csv")
    assert "wikirecs score" in cli.error("export", "scores", "--to", "scores.csv")
    assert ".csv or .parquet" in cli.error("export", "visits", "--to", "visits.xlsx")
    assert "which this run reads" in cli.error("export", "edits", "--to", log)


def test_pages_that_share_a_title_stay_apart(cli, log):
    frame = pd.read_csv(log)
    frame["page_id"] = frame["title"].factorize()[0]
    frame.assign(title=frame["page_id"] // 2).to_csv(log, index=False)
    first = cli("score", "--edits", log, "--models", "recent")
    cli("export", "lists", "--to", "lists.csv")
    assert (
        score(cli("run", "--lists", "lists.csv"), "recent (file)")["value"]
        == score(first, "recent")["value"]
    )
