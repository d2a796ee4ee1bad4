import pandas as pd
import pytest

from tests.commands import sets
from tests.support import frame_of


@pytest.fixture
def fitted(cli):
    frame = pd.concat(
        [
            frame_of(Ann=["Salt mine", "Harbour", "Salt mine", "Moth", *"......"]),
            frame_of(
                Bo=["Harbour", "Ferry", "Salt lake"],
                Cy=["Harbour", "Ferry"],
                Di=["Opera", "Chess?"],
            ),
            frame_of(Ed=[*"....", "Salt pan", "Jazz"]),
        ]
    )
    frame.to_csv("log.csv", index=False)
    cuts = sets(split__dev_start="2020-01-06", split__test_start="2020-01-07", clean__min_visits=1)
    cli("fit", "--edits", "log.csv", "--models", "recent,bm25_filtered", *cuts)


@pytest.mark.usefixtures("fitted")
def test_every_reason_is_true(cli):
    rows = cli("recommend", "Ann", "--models", "recent")["lists"]
    assert [row["page"] for row in rows][:3] == ["Salt mine", "Harbour", "Ferry"]
    assert {row["page"]: row["reason"] for row in rows} == {
        "Salt mine": "you edited this 3 days ago, and came to it 2 times",
        "Harbour": "you edited this 4 days ago",
        "Ferry": "2 editors of Harbour also edited this",
        "Salt lake": "its title is like Salt mine, which you edited",
        "Salt pan": "its title is like Salt mine, which you edited",
        "Opera": "it has 1 editor in the log",
        "Chess?": "it has 1 editor in the log",
    }
    assert "Chess?" in (text := cli.text("recommend", "User:ann")) and "http" not in text


@pytest.mark.usefixtures("fitted")
def test_a_tables_titles_link_to_the_wiki_that_the_user_names(cli):
    url = sets(article_url="https://de.wikipedia.org/wiki/$1", clean__min_visits=1)
    cuts = sets(split__dev_start="2020-01-06", split__test_start="2020-01-07")
    cli("fit", "--edits", "log.csv", "--models", "recent", *cuts, *url)
    assert "https://de.wikipedia.org/wiki/Chess%3F" in cli.text("recommend", "Ann")


@pytest.mark.usefixtures("fitted")
def test_models_side_by_side_and_an_unknown_editor(cli):
    lines = cli.text("recommend", "Ann", "--models", "recent,popularity_filtered").splitlines()
    assert any("Salt mine" in line and "Ferry" in line for line in lines)
    assert "--wiki" in cli.error("recommend", "Nobody")
