"""Bots by name, group and behaviour, and the user's own word on them."""

import pandas as pd
import pytest

from tests.commands import sets
from tests.support import frame_of, shared

BOT, HAND = "r2.7.1) (Robot: Adding [[de:Haus]]", "typo"


@pytest.fixture
def wiki_log(tmp_path):
    summaries = {
        "Talbot": [HAND] * 10,
        "Xqbot": [BOT] * 10,
        "Half": [BOT, HAND] * 5,
        "Mostly by hand": [BOT] * 5 + [HAND] * 6,
        "Tried a script": [BOT] * 4 + [HAND] * 2,
        "FixBot": [HAND] * 6,
        "Retired": [HAND] * 7,
        "192.0.2.1": [HAND] * 3,
    }
    frame = frame_of(**{name: "abcdefghijk"[: len(own)] for name, own in summaries.items()})
    frame["comment"] = [summary for own in summaries.values() for summary in own]
    frame["bot"] = (frame["user"] == "Retired") & (frame["title"] == "a")
    frame.to_csv(tmp_path / "log.csv", index=False)
    return tmp_path / "log.csv"


def exported(cli, what):
    cli("export", what, "--to", "out.csv")
    return pd.read_csv("out.csv")


def test_removed_accounts_are_listed_with_the_reason(cli, wiki_log):
    funnel = cli("clean", "--edits", wiki_log)["funnel"]
    assert {step["rule"]: step["removed"] for step in funnel if step["removed"]} == {
        "anonymous": 3, "bot": 33, "tool": 9, "few_visits": 2,
    }  # fmt: skip
    assert exported(cli, "visits")["editor"].value_counts().to_dict() == {
        "Talbot": 10,
        "Mostly by hand": 6,
    }
    assert exported(cli, "removed").drop(columns="editor_id").values.tolist() == [
        ["Half", "summaries of a bot", 10, 5],
        ["Xqbot", "summaries of a bot", 10, 10],
        ["Retired", "in the bot group", 7, 0],
        ["FixBot", "named as a bot", 6, 0],
        ["Tried a script", "too few visits", 6, 4],
    ]


def test_accounts_can_be_kept_and_dropped(cli, wiki_log):
    names = sets(clean__keep_editors="Xqbot,Retired,Tried a script", clean__drop_editors="Talbot,X")
    status, _, messages = cli.call("clean", "--edits", wiki_log, *names, *sets(clean__min_visits=7))
    assert (status, "not in the log: ['X']" in messages) == (0, True)
    assert exported(cli, "visits")["editor"].value_counts().to_dict() == {
        "Xqbot": 10,
        "Retired": 7,
        "Tried a script": 6,
    }
    assert exported(cli, "removed").set_index("editor")["reason"]["Talbot"].endswith("drop_editors")
    assert "in both" in cli.error("clean", *sets(clean__drop_editors="Xqbot"))


def test_an_id_needs_no_quotes(cli):
    frame_of(**{"7": "abcde", "8": "abcde"}).rename(columns={"title": "item"}).to_csv("shop.csv")
    cli("clean", "--edits", "shop.csv", *sets(clean__drop_editors="[7]"))
    assert set(exported(cli, "visits")["editor"]) == {8}


def test_no_bot_is_left_on_the_papiamento_wikipedia(cli):
    cli("clean", "--edits", shared("papwiki-history.xml.zst"))
    assert not exported(cli, "visits")["editor"].str.contains("bot", case=False).any()
    removed = exported(cli, "removed")
    bots = removed["editor"][removed["reason"].str.contains("bot")]
    assert {*bots[~bots.str.contains("bot", case=False)]} == {
        "CommonsDelinker",
        "Editor 00144",
        "Editor 00222",
    }
