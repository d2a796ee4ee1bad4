"""API queries for a wiki's metadata, its editors, and its move and rights logs."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple
from unicodedata import normalize
from urllib.parse import urljoin

from wikirecs.errors import InputError
from wikirecs.runtime.clock import to_iso
from wikirecs.sources.api.client import Client, Json
from wikirecs.sources.api.spans import time_of

NAMES_PER_REQUEST = 50


@dataclass(frozen=True)
class Site:
    """A wiki's article URL pattern, bot accounts and API limits."""

    # `$1` stands for a title.
    article_url: str
    # The ids of the accounts in the bot group.
    bots: frozenset[str]
    editors_per_request: int
    rows_per_reply: int


class Move(NamedTuple):
    """A page move (a rename), from the wiki's move log."""

    page_id: str
    time: int
    old_title: str
    new_title: str


def describe(client: Client) -> Site:
    """Fetch the wiki's article URL pattern, its bot accounts, and this client's API limits."""
    replies = list(
        client.query(
            meta="siteinfo|userinfo",
            uiprop="rights",
            list="allusers",
            augroup="bot",
            aulimit="max",
        )
    )
    general, rights = replies[0]["general"], replies[0]["userinfo"]["rights"]
    bots = frozenset(str(user["userid"]) for reply in replies for user in reply.get("allusers", ()))
    # High limits allow 500 editors, but that many ids would not fit in a URL.
    limits = (200, 5_000) if "apihighlimits" in rights else (NAMES_PER_REQUEST, 500)
    return Site(_article_url(client, general), bots, *limits)


def article_url(client: Client) -> str:
    """Fetch only the wiki's article URL pattern."""
    return _article_url(client, next(client.query(meta="siteinfo"))["general"])


def _article_url(client: Client, general: Json) -> str:
    return urljoin(client.url, str(general["server"] + general["articlepath"]))


def find_editors(client: Client, names: Iterable[str]) -> dict[str, tuple[str, str]]:
    """Look up each name's user id, and the wiki's spelling of the name."""
    wanted = list(names)
    found: dict[str, Json] = {}
    for first in range(0, len(wanted), NAMES_PER_REQUEST):
        found |= {user["name"]: user for user in _users(client, wanted[first:][:NAMES_PER_REQUEST])}
    for name in wanted:
        # The wiki answers under its own spelling, so only a query for one name can be matched.
        if name not in found:
            found[name] = next(iter(_users(client, [name])), {})
        if not found[name].get("userid"):
            raise InputError(
                f"{client.url} has no editor named {name!r}. Check the spelling and the capitals; "
                "an editor who was renamed goes by the new name."
            )
    return {name: (str(found[name]["userid"]), found[name]["name"]) for name in wanted}


def moves_since(client: Client, since: int) -> list[Move]:
    """The moves into or within article space, oldest first."""
    return [
        Move(str(move["logpage"]), time_of(move), move["title"], move["params"]["target_title"])
        for move in _log(client, "move", since)
        if move.get("logpage") and move.get("params", {}).get("target_ns") == 0
    ]


def former_bots(client: Client, since: int) -> set[str]:
    """The names of the accounts that have been in the bot group at some time since then."""
    return {
        change["title"].partition(":")[2]
        for change in _log(client, "rights", since)
        for groups in ("oldgroups", "newgroups")
        if "title" in change and "bot" in change.get("params", {}).get(groups, ())
    }


def _log(client: Client, kind: str, since: int) -> Iterator[Json]:
    replies = client.query(
        list="logevents",
        letype=kind,
        leprop="ids|title|timestamp|details",
        ledir="newer",
        lestart=to_iso(since),
        lelimit="max",
    )
    return (event for reply in replies for event in reply.get("logevents", ()))


def _users(client: Client, names: list[str]) -> list[Json]:
    names = [" ".join(normalize("NFC", name).split()) for name in names]
    # No name holds a bar or a control character, which the API would read as separators.
    valid = [name for name in names if "|" not in name and name.isprintable()]
    replies = client.query(list="users", ususers="|".join(valid)) if valid else ()
    return [user for reply in replies for user in reply.get("users", ())]
