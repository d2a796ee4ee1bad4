import json
import re
from pathlib import Path

import pandas as pd
import pytest

from tests.commands import sets
from tests.exports import Rev, export
from tests.support import frame_of, shared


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
        "Jazz": "1 editor came to it in the last day",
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


def test_wikitext_says_what_pages_need_and_has_no_redirect_or_deleted_page(cli):
    long = "[[Categorie:C]] [[Short]] " + "word " * 400
    kept = [
        Rev(n, "B", title, "[[Long]]") for n, title in enumerate(["Moved", "Short", *"abcdefghi"])
    ]
    revisions = [*kept, Rev(20, "B", "Long", long), Rev(21, "B", "Moved", "#REDIRECT [[Long]]")]
    revisions += [Rev(22, "A", "Start", "[[Long]] [[Red]]"), Rev(23, "A", "End", "x")]
    rows = [(r.editor, r.title, r.time) for r in [Rev(0, "A", "Deleted", ""), *revisions]]
    pd.DataFrame(rows, columns=["user", "title", "timestamp"]).to_csv("log.csv", index=False)
    options = ["--pages", export(Path("x.xml"), revisions), *sets(clean__min_visits=1)]
    cli("split", "--edits", "log.csv", *options, *sets(split__protocol="last"))
    cli("recommend", "A", "--models", "links,popularity", "--k", 12, "--to", "a.wiki")
    links, popular = Path("a.wiki").read_text().split("(popularity) ==")
    assert links.startswith("== Suggestions for A (links) ==\n")
    assert "# [[Long]] – linked from Start, which you edited.\n" in links
    assert "[[Red]] – linked from" in links
    assert "and it doesn't exist yet. ''Needs writing.''" in links
    assert (
        "[[Start]] – you edited this 1 hour ago. ''Needs expanding, categories, links to it.''"
        in popular
    )
    assert set(re.findall(r"# \[\[(\w+)", popular)) == {"Start", "Long", "Short", *"abcdefghi"}


def test_a_dump_says_which_pages_are_gone(cli):
    columns = json.loads(shared("mediawiki-history-columns.json").read_text())["78"]
    lines = []
    for number, title in enumerate(["Kept", "Deleted", "Redirect", "Other", "Last"], 1):
        row = {"wiki_db": "enwiki", "event_entity": "revision", "event_type": "create"}
        row |= {"event_timestamp": f"2020-01-0{number} 00:00:00.0", "event_user_id": 1}
        row |= {"event_user_text": "A", "page_id": number, "page_title": title, "page_namespace": 0}
        row |= {"revision_id": number, "page_is_deleted": str(title == "Deleted").lower()}
        row |= {"page_is_redirect": "" if title == "Deleted" else str(title == "Redirect").lower()}
        lines.append("\t".join(str(row.get(name, "")) for name in columns) + "\n")
    Path("dump.tsv").write_text("".join(lines))
    cli("split", "--edits", "dump.tsv", *sets(split__protocol="last"))
    assert [r["page"] for r in cli("recommend", "A", "--models", "recent")["lists"]] == [
        "Other",
        "Kept",
    ]
