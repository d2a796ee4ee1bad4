"""The catalogue through the command line."""

import gzip
import json
import re
from pathlib import Path

import pandas as pd
import pytest

from tests.commands import computed, score, sets, version
from tests.exports import Rev, export, random_history
from tests.support import frame_of, shared

LINKS = "--models", "links_filtered"
HISTORY = random_history(0)


@pytest.fixture
def edits(tmp_path):
    """The history's edits as a table, with no text."""
    rows = [(r.editor, r.title.replace(" ", "_"), r.time, n) for n, r in enumerate(HISTORY)]
    pd.DataFrame(rows, columns=["user", "title", "timestamp", "revid"]).to_csv(
        tmp_path / "edits.csv", index=False
    )
    return tmp_path / "edits.csv"


def current(name, hour):
    return export(Path(name), list({r.title: r for r in HISTORY if r.hour < hour}.values()))


def hits(run):
    return score(run, "links_filtered", "discovery")["value"]


def test_an_export_with_text_needs_no_setting_and_is_cached(cli):
    export(Path("x.xml"), HISTORY)
    assert computed(cli("catalogue", "--edits", "x.xml")) == ["import", "catalogue"]
    run = cli("run", *LINKS)
    assert computed(run)[:2] == ["clean", "split"]
    assert run["catalogue"]["pages"] == len({r.title for r in HISTORY})
    assert run["figures"]["ceiling"] >= run["figures"]["ceiling_without_catalogue"]
    assert cli("catalogue", "--force")["stages"][-1]["matched"]
    assert cli("run", "--input", version(run, "clean"), *LINKS)["scores"] == run["scores"]
    # A snapshot stands alone.
    for stage in ("catalogue", "import"):
        cli("lake", "remove", version(run, stage), "--yes")
    frozen = "--snapshot", version(run, "split")
    assert hits(cli("run", *frozen, "--models", "text,links_filtered")) == hits(run) > 0
    assert "frozen with its catalogue" in cli.error("run", *frozen, "--pages", "x.xml")


def test_without_a_catalogue_there_is_no_such_stage(cli, edits):
    export(Path("x.xml"), HISTORY)
    for source in ([edits], ["x.xml", *sets(catalogue__use="false")]):
        assert computed(cli("split", "--edits", *source)) == ["import", "clean", "split"]
        assert "There is no catalogue" in cli.error("catalogue")
    assert not list(cli.lake.glob("import/*/versions.parquet"))
    assert "catalogue" in computed(cli("split", *sets(catalogue__use="true")))


def test_a_current_export_is_used_only_from_its_date_on(cli, edits):
    def run(file):
        return cli("run", "--edits", edits, "--pages", file, *LINKS)

    assert hits(old := run(current("old.xml", 300))) > 0
    assert "before_catalogue" not in old["figures"]
    assert 0 < run(current("mid.xml", 340))["figures"]["before_catalogue"] < 1
    for late in (current("new.xml", 999), current("wiki-20200301-pages.xml", 300)):
        assert (hits(found := run(late)), found["figures"]["before_catalogue"]) == (0, 1)
        assert found["figures"]["ceiling"] == found["figures"]["ceiling_without_catalogue"]
    said = " ".join(cli.text("run").split())
    assert "too new for all of the queries" in said
    assert "known only from 2020-03-01 00:00 UTC" in said


def test_new_edits_do_not_rebuild_a_catalogue_of_files_and_gc_keeps_it(cli, edits):
    cli("split", "--edits", edits, "--pages", current("old.xml", 300))
    edits.write_text(edits.read_text() + "A,Page_1,2020-02-01T00:00:00Z,9999\n")
    assert computed(cli("split", "--edits", edits, "--pages", "old.xml")) == [
        "import",
        "clean",
        "split",
    ]
    cli("split", "--edits", edits)
    assert {key.partition("/")[0] for key in cli("lake", "gc", "--yes")["removed"]} == {
        "clean",
        "split",
    }


def test_bad_pages_are_refused_with_nothing_stored(cli, edits):
    whole = export(Path("x.xml"), HISTORY).read_bytes()
    Path("cut.xml").write_bytes(whole[:-999])
    Path("cut.xml.gz").write_bytes(gzip.compress(whole)[:-999])
    Path("stub.xml").write_bytes(re.sub(rb"(<text[^>]*>)[^<]*", rb"\1", whole))
    Path("items.csv").write_text("id,title\n1,Heat\n")
    strangers = [r._replace(title=f"Blad {r.title}") for r in HISTORY]
    cases = [
        (edits, "cut.xml", "not well-formed"),
        (edits, "cut.xml.gz", "cut short"),
        (edits, "stub.xml", "no article's text"),
        (edits, "absent.xml", "Check --pages"),
        (edits, "items.csv", "matches none"),
        (edits, export(Path("other.xml"), strangers), "different wikis"),
        ("x.xml", export(Path("host.xml"), HISTORY, host="other.example"), "different wikis"),
        (shared("stub-history-sample.xml.gz"), "x.xml", "different wikis"),
    ]
    for log, pages, message in cases:
        assert message in cli.error("run", "--edits", log, "--pages", pages)
        assert {path.parent.name for path in cli.lake.glob("[a-z]*/*/")} <= {"import"}


def test_a_table_s_titles_show_everywhere(cli):
    frame_of(A="1231234", B="3212312").rename(columns={"title": "item"}).to_csv("log.csv")
    films = enumerate(["Heat", "Up", "Jaws", "Alien", "Big"], 1)
    Path("movies.dat").write_text("".join(f"{n}::{title}::Drama\n" for n, title in films))
    run = cli("run", "--edits", "log.csv", "--pages", "movies.dat", "--models", "categories")
    assert "Jaws" in Path(run["report"]).read_text()
    for table, column in {"visits": "page", "lists": "page", "queries": "target"}.items():
        cli("export", table, "--to", "out.csv")
        assert pd.read_csv("out.csv")[column].str.isalpha().all()
    rows = cli("recommend", "B", "--models", "categories_filtered")["lists"]
    reasons = {row["page"]: row["reason"] for row in rows}
    assert reasons["Big"] == "in the category Drama, like Up, which you visited"


def test_reasons_in_recommend_and_in_the_inspector(cli):
    ip, words = "192.0.2.1", "granite basalt gneiss"
    revisions = [
        Rev(0, ip, "Lake", f"{words} [[Fish]] [[Reed]] [[Category:Waters]]"),
        Rev(0, ip, "Fish", "a"),
        Rev(0, ip, "Sea", "[[Category:Waters]]"),
        Rev(0, ip, "Boat", "[[River]]"),
        Rev(0, ip, "Rock", words),
        Rev(0, ip, "Bridge", "b"),
        Rev(1, "A", "Lake", f"{words} [[Fish]] [[Reed]] [[Category:Waters]]"),
        Rev(2, "A", "River", "[[Delta]] [[Bridge]]"),
        Rev(3, "A", "Home", "c"),
        Rev(4, "A", "Away", "d"),
    ]
    options = sets(clean__min_visits=1, split__dev_start="2020-01-01T03:00")
    options += [*sets(split__test_start="2020-01-01T04:00"), "--models", "links,categories,text"]
    run = cli("run", "--edits", export(Path("x.xml"), revisions), *options)
    expected = {
        "Delta": "you linked to it, and it doesn't exist yet",
        "Bridge": "you linked to it from River",
        "Fish": "linked from Lake, which you edited",
        "Reed": "linked from Lake, which you edited, and it doesn't exist yet",
        "Boat": "it links to River, which you edited",
        "Sea": "in the category Waters, like Lake, which you edited",
        "Rock": "its text is like that of Lake, which you edited",
    }
    rows = cli("recommend", "A", "--models", "links_filtered,categories_filtered,text_filtered")
    assert {row["page"]: row["reason"] for row in rows["lists"]} == expected
    page = Path(run["report"]).read_text()
    data = json.loads(re.search(r'id="cases" type="application/json">(.*?)</script>', page)[1])
    reasons = data["cases"][0]["reasons"]
    assert {data["pages"][int(page)][0]: reason for page, reason in reasons.items()} == expected
