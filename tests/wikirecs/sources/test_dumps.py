import bz2
import gzip
import json
from datetime import UTC, datetime
from xml.etree import ElementTree

import pytest

from tests.reading import read, refusal
from tests.support import shared
from wikirecs.io.compression import MAX_LINE
from wikirecs.sources import history

MOMENT = datetime(2024, 1, 31, 21, 30, tzinfo=UTC)
EVENT = {
    "wiki_db": "frwiktionary",
    "event_entity": "revision",
    "event_type": "create",
    "event_timestamp": "2024-01-31 21:30:00.0",
    "event_comment": r'"a\tb',
    "event_user_id": "5",
    "event_user_text_historical": "Old name",
    "event_user_text": "Talbot",
    "event_user_is_bot_by": "name",
    "page_id": "7",
    "page_title_historical": "Draft",
    "page_title": '"Heroes"_(album)',
    "page_namespace_historical": "118",
    "page_namespace": "0",
    "revision_id": "9",
    "revision_minor_edit": "true",
    "revision_text_bytes_diff": "-3",
    "revision_tags": "AWB,mobile edit",
}
EDIT = {
    "editor_id": "5",
    "editor": "Talbot",
    "page_id": "7",
    "page": '"Heroes" (album)',
    "former_page": "Draft",
    "timestamp": MOMENT,
    "revision": 9,
    "namespace": 0,
    "size_change": -3,
    "minor": True,
    "tags": ["AWB", "mobile edit"],
    "summary": '"a\tb',
    "bot": False,
    "page_gone": True,
}
ROW = "enwiki\trevision\tcreate\t2024-01-31 21:30:00.0" + "\t1" * 66 + "\n"


@pytest.mark.parametrize("fields", history.LAYOUTS)
def test_every_layout_of_the_history_dump(tmp_path, fields):
    names = json.loads(shared("mediawiki-history-columns.json").read_text())[str(fields)]
    ip = {"event_user_id": "", "event_user_text": "", "event_user_text_historical": "10.0.0.1"}
    changes = [
        {"event_entity": "page"},
        {},
        {"event_user_is_bot_by": "name,group", "page_title": "NaN"},
        {**ip, "event_user_is_bot_by": "", "page_title": "", "page_namespace": ""},
        {"page_id": ""},
        {"event_user_is_bot_by": "", "event_user_is_bot_by_historical": "group"},
    ]
    lines = ["\t".join({**EVENT, **c}.get(name, "1") for name in names) + "\n" for c in changes]
    # Wikimedia's files may be several streams, end to end.
    rows, facts = read(tmp_path, b"".join(bz2.compress(line.encode()) for line in lines))
    assert rows == [
        EDIT,
        {**EDIT, "bot": True, "page": "NaN"},
        {**EDIT, "editor_id": None, "editor": "10.0.0.1", "page": "Draft", "namespace": 118},
        {**EDIT, "bot": True},
    ]
    assert facts == {
        "wiki": True,
        "rows": 6,
        "skipped": {"no page": 1, "not an edit": 1},
        "article_url": "https://fr.wiktionary.org/wiki/$1",
    }


def test_real_history_rows(tmp_path):
    rows, facts = read(tmp_path, shared("mediawiki-history-70-columns.tsv").read_bytes())
    assert [(row["bot"], row["tags"]) for row in rows] == [(False, None), (True, ["AWB"])]
    assert facts["skipped"] == {"not an edit": 1}


def test_wikipedias_rules_can_be_turned_off_for_a_dump(tmp_path):
    assert read(tmp_path, ROW, kind="other")[1]["wiki"] is False


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (ROW.replace("\n", "\t\n"), "71 fields"),
        (ROW * 2 + "enwiki\trevision\n", "Line 3"),
        (ROW + ROW.replace("2024", "year"), "Line 2"),
        (ROW + "x" * 3 * MAX_LINE, "over the limit"),
        (bz2.compress(ROW.encode() * 30_000)[:-9], "cut short"),
    ],
    ids=lambda value: str(value)[-12:],
)
def test_a_bad_history_dump_is_refused(tmp_path, content, message):
    assert message in refusal(tmp_path, content)


def revision(number, contributor="<ip>10.0.0.1</ip>", rest=""):
    return (
        f"<revision><id>{number}</id><timestamp>2024-01-31T21:30:00Z</timestamp>"
        f"<contributor>{contributor}</contributor>{rest}</revision>"
    )


def export(*revisions, title="A", start=""):
    page = f"<page><title>{title}</title><id>7</id>{''.join(revisions)}</page>"
    return f"<mediawiki>{start}{page}</mediawiki>"


@pytest.mark.parametrize("name", ["stub-history-sample.xml.gz", "simplewiki-hidden-fields.xml"])
def test_real_exports_equal_a_reading_of_the_whole_tree(tmp_path, name):
    content = shared(name).read_bytes()
    tree = ElementTree.fromstring(gzip.decompress(content) if name.endswith("gz") else content)
    expected = [
        (
            edit.findtext("{*}contributor/{*}username") or edit.findtext("{*}contributor/{*}ip"),
            page.findtext("{*}id"),
            page.findtext("{*}title"),
            int(page.findtext("{*}ns")),
            int(edit.findtext("{*}id")),
            edit.findtext("{*}comment") or None,
            edit.find("{*}minor") is not None,
        )
        for page in tree.iterfind("{*}page")
        for edit in page.iterfind("{*}revision")
    ]
    names = ["editor", "page_id", "page", "namespace", "revision", "summary", "minor"]
    rows, _ = read(tmp_path, content)
    assert expected and [tuple(row[name] for name in names) for row in rows] == expected


def test_editors_and_sizes_in_a_full_export(tmp_path):
    text = "x" * 2 * MAX_LINE
    content = export(
        revision(1, "<username>Ann</username><id>50</id>", f'<text bytes="10">{text}</text>'),
        revision(2, rest='<parentid>1</parentid><text bytes="4"/>'),
        revision(4, "", '<parentid>3</parentid><text bytes="9"/>'),
        revision(5, "<username>en&gt;Bo</username><id>0</id>"),
        "<upload><timestamp>x</timestamp></upload>",
        start="<siteinfo><base>https://a.example/wiki/Home/en</base></siteinfo>",
    )
    rows, facts = read(tmp_path, content)
    assert [(row["editor_id"], row["editor"], row["size_change"]) for row in rows] == [
        ("50", "Ann", 10),
        (None, "10.0.0.1", -6),
        (None, None, None),
        (None, "en>Bo", None),
    ]
    assert facts["article_url"] == "https://a.example/wiki/$1"
    assert facts["skipped"] == {"not an edit": 1}


@pytest.mark.parametrize(
    "form",
    [
        "Ann moved page [[{}]] to [[{}]]: see [[Talk:Names]]",
        "[[{}]] moved to [[{}]]",
        "hat „[[{}]]“ nach „[[{}]]“ verschoben",
    ],
)
def test_moves_in_an_export_give_the_first_title(tmp_path, form):
    def saved(number, checksum, summary):
        return revision(number, rest=f"<comment>{summary}</comment><sha1>{checksum}</sha1>")

    revisions = [
        saved(1, "a", "new"),
        saved(2, "b", "moved a section from [[Other]] to [[C]]"),
        saved(3, "b", form.format("First_name", "B")),
        saved(4, "b", form.format("B", "C")),
    ]
    rows, _ = read(tmp_path, export(*revisions, title="C"))
    assert [row["former_page"] for row in rows] == [None, None, None, "First name"]


def test_without_checksums_only_mediawikis_own_summary_is_a_move(tmp_path):
    rests = [
        "<minor/><comment>merging [[Other]] and [[C]]</comment>",
        "<comment>moved text from [[Other]] to [[C]]</comment>",
        "<minor/><comment>[[B]] moved to [[C]]</comment>",
    ]
    rows, _ = read(tmp_path, export(*(revision(1, rest=rest) for rest in rests), title="C"))
    assert [row["former_page"] for row in rows] == [None, None, "B"]


def test_old_schemas_tell_the_namespace_by_the_title(tmp_path):
    listed = (
        '<siteinfo><namespaces><namespace key="0"/><namespace key="2">Benutzer</namespace>'
        "</namespaces></siteinfo>"
    )
    cases = [("Benutzer:A", listed, 2), ("Benutzer", listed, 0), ("2001: A", listed, 0)]
    for title, start, namespace in [*cases, ("Talk:A", "", 1)]:
        rows, _ = read(tmp_path, export(revision(1), title=title, start=start))
        assert rows[0]["namespace"] == namespace


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (export(revision(1))[:-20], "cut short"),
        ("<html><body>Not found</body></html>", "not a MediaWiki export"),
        ('<!DOCTYPE m [<!ENTITY a "aa">]>' + export(title="&a;"), "declares an XML entity"),
        (export("\n\n<revision><id>1</id></revision>"), "Line 3 ends an element that has no"),
        (export(revision("one")), "a bad value"),
        (export(title="x" * 2 * MAX_LINE), "over the limit"),
        (export(f'<a b="{"x" * 3 * MAX_LINE}"/>'), "over the limit"),
        (export("<a>" * 200), "nests deeper"),
    ],
    ids=lambda value: value[-12:],
)
def test_a_bad_export_is_refused(tmp_path, content, message):
    assert message in refusal(tmp_path, content)
