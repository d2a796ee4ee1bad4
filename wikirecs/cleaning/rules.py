"""How an IP, a bot and a tool-assisted edit are recognised.

The patterns mean the same in Python, for the crawler, and in Arrow (RE2), for cleaning.
"""

import re
from collections.abc import Iterable

# IPv4 (early Wikipedia masked the last part), IPv6, and temporary accounts.
ANONYMOUS_NAME = (
    r"^(?:(?:[0-9]{1,3}\.){3}(?:[0-9]{1,3}|xxx)$"
    r"|(?:[0-9A-Fa-f]{1,4}:){7}[0-9A-Fa-f]{1,4}$|[0-9A-Fa-f:]*[0-9A-Fa-f]::[0-9A-Fa-f:]*$|::1$"
    r"|~2)"
)

# "Bot" must end a word, and be set off from what precedes it by a gap or by its letter case.
BOT_NAME = r"(?:Bot|[a-z]BOT|(?:^|[ _.(0-9-])(?:bot|BOT))(?:$|[ _.()0-9-])"

TOOL_TAGS = frozenset({
    "mw-rollback", "mw-undo", "mw-manual-revert", "AWB", "JWB", "twinkle", "huggle", "RedWarn",
    "Ultraviolet", "AntiVandal script", "WPCleaner", "STiki", "shortdesc helper",
    "fixed lint errors", "massmove",
})  # fmt: skip

_TOOLS = (
    "AWB|AutoWikiBrowser|JWB|Twinkle|Huggle|HotCat|STiki|RedWarn|Ultraviolet|AntiVandal|WPCleaner"
    "|AutoEd|reFill|Reflinks|Cat-a-lot|Dab solver|DisamAssist|Shortdesc helper|popups|IABot"
)
# A link to the tool's page, the tool's name after "using" or "via", or MediaWiki's revert summary.
TOOL_SUMMARY = (
    rf"(?i)\[\[[^\]|]*[:/](?:{_TOOLS})[\]|/#]|\[\[:?(?:en:)?(?:WP|Wikipedia):(?:TW|HG|HC|RW|UV)[\]|]"
    rf"|\b(?:using|via) (?:\[\[[^\]|]*\|)?(?:{_TOOLS})\b|\((?:TW|HG)\)"
    r"|^(?:\[\[[^\]|]*\|)?(?:Undid(?:\]\])? revision|Reverted(?:\]\])? (?:[0-9]+ )?edits? by) "
)


def is_anonymous_name(name: str) -> bool:
    """
    >>> [is_anonymous_name(name) for name in ("192.0.2.7", "2001:DB8::1", "~2026-1-01", "12345")]
    [True, True, True, False]
    """
    return bool(re.search(ANONYMOUS_NAME, name))


def is_bot_name(name: str) -> bool:
    """
    >>> [is_bot_name(name) for name in ("CleanupBot II", "Cleanup bot", "Talbot", "RobotFan")]
    [True, True, False, False]
    """
    return bool(re.search(BOT_NAME, name))


def is_tool_edit(tags: Iterable[str], summary: str | None) -> bool:
    """
    >>> is_tool_edit([], "typos using [[Project:AWB|AWB]]"), is_tool_edit([], "using a new source")
    (True, False)
    """
    return not TOOL_TAGS.isdisjoint(tags) or bool(re.search(TOOL_SUMMARY, summary or ""))
