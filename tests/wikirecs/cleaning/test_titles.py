"""Which of an item's names shows, and which one models get."""

import pandas as pd
import pytest

from tests.support import frame_of
from wikirecs import Recommender, evaluate
from wikirecs.api import prepare

LAST = {"split": {"protocol": "last"}, "clean": {"min_visits": 1}}


def renamed(column, titles):
    """One user goes back and forth between page 1, under each of `titles`, and page 2."""
    log = frame_of(A="x" * 2 * len(titles)).drop(columns="title")
    ids = "page_id" if column == "title" else "item_id"
    names = [name for title in titles for name in (title, "Other")]
    return log.assign(**{ids: [1, 2] * len(titles), column: names})


def names_of(log, **settings):
    """The title of page 1 that people see, and the one that models do."""
    (split,) = prepare(log, **LAST | settings)
    tables = split.snapshot.visits.catalogue.pages, split.fit.catalogue.pages
    return tuple(table.to_pandas().set_index("id")["name"].fillna("")["1"] for table in tables)


@pytest.mark.parametrize(
    ("column", "titles", "shown", "first"),
    [
        ("title", ["Old", "Old", "Old", "New"], "New", "Old"),
        ("title", [None, "Named", None], "Named", ""),
        ("item_name", ["Mug", "Red mug", "Red mug", "damaged"], "Red mug", "Mug"),
        ("item_name", ["Mug", "Cup"], "Cup", "Mug"),
        ("item_name", ["Mug", None, None, None], "Mug", "Mug"),
    ],
)
def test_a_wiki_shows_the_latest_name_and_a_shop_the_most_common(column, titles, shown, first):
    log = renamed(column, titles)
    assert names_of(log) == names_of(log[::-1]) == (shown, first)


class Reader(Recommender):
    """Fails if any input names the page as it is called later."""

    def fit(self, visits):
        assert "New" not in str(visits.catalogue.pages.to_pydict())

    def recommend(self, batch):
        assert "New" not in str(batch.catalogue.pages.to_pydict())
        return batch.first(batch.history)


def test_no_model_is_given_a_later_title_though_results_show_it():
    run = evaluate(renamed("title", ["Old", "Old", "Old", "New"]), [Reader()], **LAST)
    assert run.table("lists")["page"].tolist() == run.table("queries")["target"].tolist() == ["New"]


@pytest.mark.parametrize("title", ["Old", "New"])
def test_lists_made_elsewhere_start_from_first_titles_and_may_use_either(cli, title):
    renamed("title", ["Old", "Old", "Old", "New"]).to_csv("log.csv", index=False)
    cli("run", "--edits", "log.csv", "--models", "recent", "--set", "split.protocol=last")
    for what in ("train", "histories"):
        cli("export", what, "--to", "out.csv")
        assert set(pd.read_csv("out.csv")["page"]) == {"Old", "Other"}
    pd.read_csv("out.csv")[["query"]][:1].assign(page=title, rank=1).to_csv("mine.csv")
    scores = cli("score", "--lists", "mine.csv")["scores"]
    assert next(row["value"] for row in scores if row["model"] == "mine") == 1
    assert cli("recommend", "A", "--models", "recent")["lists"][0]["page"] == "New"
    reader = f"{__file__}:Reader"
    assert cli("recommend", "A", "--models", reader)["lists"][0]["page"] == "New"
