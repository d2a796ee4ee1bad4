import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pytest

from tests.support import frame_of
from wikirecs.cleaning import anonymous, bots, filtering, identities, tools
from wikirecs.cleaning.clean import clean
from wikirecs.cleaning.settings import CleanSettings
from wikirecs.data.edits import EditLog
from wikirecs.data.visit_files import read_visits
from wikirecs.errors import InputError
from wikirecs.evaluation import exports
from wikirecs.io import parquet
from wikirecs.sources.importing import import_table


@pytest.fixture
def cleaned(tmp_path_factory):
    def run(*frames, ties="basket", **settings):
        folder = tmp_path_factory.mktemp("clean")
        files = [folder / f"{number}.edits" for number in range(len(frames))]
        facts = [import_table(frame, file) for frame, file in zip(frames, files, strict=True)]
        log = EditLog(tuple(files), facts[0].wiki)
        funnel = clean(log, CleanSettings(**{"min_visits": 1} | settings), folder, ties).funnel
        visits = pa.concat_tables(exports.visits(read_visits(folder))).to_pandas()
        return visits, {step.rule: step.removed for step in funnel if step.removed}

    return run


def paths(visits):
    return visits.groupby("editor")["page"].agg("".join).to_dict()


BOTS = ["CleanupBot", "CleanupBOT", "Cleanup bot", "CleanupBot II", "AWBBot", "Bot", "Fix-bot 2"]
PEOPLE = ["Talbot", "TALBOT", "Botanist", "RobotFan", "Abbott", "Bottle", "Botë", "Robot fan"]
IPS = ["192.0.2.1", "2001:DB8:0:0:0:0:0:1", "2001:db8::1", "~2026-10001-01"]
BY_TOOL = [
    "clean up using [[Project:AWB|AWB]]",
    "Added category ([[WP:HC|HotCat]] via [[Wikipedia:HotCat]])",
    "Reverted 1 edit by X ([[WP:TW|TW]])",
    "Undid revision 12 by X",
    "typo using AWB",
]
BY_HAND = ["housing", "causing harm", "using a newer source", "per [[WP:TWL]]", "Twinkle, twinkle"]


BY_BOT = [
    "Robot: Adding [[de:Haus]]",
    "robot Erbij: [[als:Insel]]",
    "robot Adding: af, ca, cs",
    "r2.7.1) (Robot: toegevoegd: [[de:Haus]]",
    "[r2.5.2] robot Erbij: ksh",
    "Bot: Migrating 3 interwiki links",
    "[[M:User:Addbot|Bot:]] Migrating 3 interwiki links",
    "/* top */[[WP:BOT|Bot]]: fix dates",
    "бот добавил: [[de:Haus]]",
    "ロボットによる 追加: [[de:Haus]]",
    "机器人添加：[[de:Haus]]",
    "Removing A.jpg, it has been deleted from Commons by B because: no licence",
]
ABOUT_BOTS = [
    "/* Robot */ typo",
    "/* Robot: history */",
    "Robot Wars: add the 1998 series",
    "robots are not all humanoid",
    "Both: fixed",
    "Bottom: new section",
    "revert the bot: it broke the table",
    "Botany: add a source",
]


@pytest.mark.parametrize("text", BY_BOT + ABOUT_BOTS)
def test_a_bot_s_summary_is_told_from_one_about_bots(text):
    assert pc.match_substring_regex(text, bots.BOT_SUMMARY).as_py() == (text in BY_BOT)


@pytest.mark.parametrize(
    ("pattern", "test", "yes", "no"),
    [
        (bots.BOT_NAME, bots.is_bot_name, BOTS, PEOPLE),
        (
            anonymous.ANONYMOUS_NAME,
            anonymous.is_anonymous_name,
            IPS,
            ["1984", "Abe", "1.5", "Face:Off"],
        ),
        (tools.TOOL_SUMMARY, lambda text: tools.is_tool_edit([], text), BY_TOOL, BY_HAND),
    ],
)
def test_the_crawler_and_cleaning_recognise_the_same(pattern, test, yes, no):
    for text in yes + no:
        assert pc.match_substring_regex(text, pattern).as_py() == test(text) == (text in yes), text


def test_each_rule_in_order(cleaned):
    rows = [
        # editor, page, namespace, tags, revision
        ("A", "a", 0, [], 1),
        ("A", "a", 0, [], 1),
        ("A", "t", 1, ["AWB"], 2),
        ("A", "x", 0, ["mw-undo"], 3),
        ("A", "a", 0, ["visualeditor"], 4),
        ("A", "b", 0, ["mw-reverted"], 5),
        ("192.0.2.1", "a", 0, ["AWB"], 6),
        (None, "a", 0, [], 7),
        ("FixBot", "a", 0, ["AWB"], 8),
        ("B", "a", 0, [], 9),
        *(("C", page, 0, [], 10 + at) for at, page in enumerate("abc")),
    ]
    frame = pd.DataFrame(rows, columns=["user", "title", "namespace", "tags", "revid"])
    frame["timestamp"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(frame["revid"], "D")
    visits, removed = cleaned(frame, min_visits=2, max_visits=2)
    assert paths(visits) == {"A": "ab"}
    assert visits["timestamp"].dt.day.tolist() == [2, 6]
    assert removed == {
        "repeat": 1, "namespace": 1, "anonymous": 2, "bot": 1, "tool": 1, "burst": 1,
        "few_visits": 1, "many_visits": 3,
    }  # fmt: skip


def test_dropping_a_top_page_leaves_no_back_to_back_repeat(cleaned):
    visits, removed = cleaned(frame_of(A="attab", B="tc", C="td"), drop_top_pages=1)
    assert paths(visits) == {"A": "ab", "B": "c", "C": "d"}
    assert removed == {"top_page": 4, "burst": 1}


def test_edits_in_one_second_go_by_revision_or_if_asked_by_position(cleaned):
    frame = frame_of(A="bca").assign(timestamp="2020-01-01")
    assert paths(cleaned(frame, ties="file")[0]) == {"A": "bca"}
    assert paths(cleaned(frame.assign(revid=[2, 3, 1]))[0]) == {"A": "abc"}


def test_ids_outlast_renames_and_the_latest_name_shows(cleaned):
    old = frame_of(Old="ab").assign(user_id=7, page_id=[1, 2])
    new = frame_of(New="..cz").assign(user_id=7, page_id=[3, 1])
    assert paths(cleaned(old, new)[0]) == {"New": "zbcz"}


def test_a_shop_s_customer_is_no_bot(cleaned):
    frame = frame_of(FixBot="ab").rename(columns={"user": "customer", "title": "product"})
    assert paths(cleaned(frame)[0]) == {"FixBot": "ab"}


def test_nothing_left_names_the_rule_and_the_remedy(cleaned):
    with pytest.raises(InputError, match=r"too few visits: 2\). Lower clean.min_visits"):
        cleaned(frame_of(A="ab"), min_visits=3)


@pytest.mark.parametrize("seed", range(3))
def test_random_logs_equal_pandas_across_chunks(cleaned, seed, monkeypatch):
    monkeypatch.setattr(filtering, "PARTITION_EDITS", 50)
    monkeypatch.setattr(identities, "_BUCKET_ROWS", 2)
    monkeypatch.setattr(parquet, "ROW_GROUP", 7)
    random = np.random.default_rng(seed)
    frame = pd.DataFrame({
        "user": random.choice(list("ABCDEFGH"), 300),
        "title": random.choice(list("abc"), 300),
        "timestamp": pd.to_datetime(random.integers(10**9, 10**9 + 99, 300), unit="s", utc=True),
        "rating": np.arange(300.0),
    })  # fmt: skip
    ordered = frame.sort_values(["user", "timestamp"], kind="stable")
    expected = ordered[ordered["title"] != ordered.groupby("user")["title"].shift()]
    expected = expected[expected.groupby("user")["title"].transform("size") >= 25]
    visits, removed = cleaned(frame, ties="file", min_visits=25)
    assert visits.sort_values("editor", kind="stable").values.tolist() == expected.values.tolist()
    assert sum(removed.values()) == len(frame) - len(expected)
