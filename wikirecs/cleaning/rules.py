"""How an IP, a bot and a tool-assisted edit are recognised.

The patterns mean the same in Python, for the crawler, and in Arrow (RE2), for cleaning.
"""

import re
from collections.abc import Iterable

import numpy as np

from wikirecs.ragged import Array

# IPv4 (early Wikipedia masked the last part), IPv6, and temporary accounts.
ANONYMOUS_NAME = (
    r"^(?:(?:[0-9]{1,3}\.){3}(?:[0-9]{1,3}|xxx)$"
    r"|(?:[0-9A-Fa-f]{1,4}:){7}[0-9A-Fa-f]{1,4}$|[0-9A-Fa-f:]*[0-9A-Fa-f]::[0-9A-Fa-f:]*$|::1$"
    r"|~2)"
)

# "Bot" must end a word, and be set off from what precedes it by a gap or by its letter case.
# The others are accounts that MediaWiki itself edits under.
BOT_NAME = (
    r"(?:Bot|[a-z]BOT|(?:^|[ _.(0-9-])(?:bot|BOT))(?:$|[ _.()0-9-])"
    r"|^(?:MediaWiki (?:default|message delivery)|(?:Maintenance|Conversion) script)$"
)

# The words for "bot" that bot frameworks start their summaries with, in the larger languages.
_BOT = (
    "(?:ro)?bot(?:t?i|t|u|as|s)?|robô|robó|vélmenni|(?:ро)?бот|ρομπότ|בוט|רובוט|بوت|روبوت|ربات"
    "|روبالہ|บอต|โรบอต|봇|로봇|机器人|機器人|機械人|ボット|ロボット"
)
BOT_SUMMARY = (
    # "Robot: …", "robot Adding: …" and "[[User:Addbot|Bot:]] …", after any section's name.
    rf"(?i)^(?:/\*[^*]*\*/)?[ (\[]*(?:\[[^\]|]*\|)?(?:{_BOT})(?:\]\])?"
    r"(?: ?[:：]| [-–] |による|[^ -~]{2}[:：]| (?:[^ :]+ )?[^ :]+: (?:\[\[|[a-z-]{2,12}(?:,|$)))"
    # pywikibot's version, as in "r2.7.1) (" and "[r2.5.2] ".
    r"|^\[?r[0-9]\.[0-9][0-9.+]*[)\]] "
    # Wikimedia's bots that mend links to files and to archives.
    r"|User:CommonsDelinker\||has been (?:deleted|removed) from Commons by|#IABot"
    r"|^The file \[\[:[^\]]+\]\] has been (?:removed, as|replaced by)"
)
# With fewer such summaries, they count as a person's tool-assisted edits.
_FEWEST_BOT_SUMMARIES = 5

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


def edits_like_a_bot(bot_summaries: Array, edits: Array) -> Array:
    """For each account, whether at least half of its edits have a bot's summary."""
    return np.greater_equal(bot_summaries, np.maximum(edits / 2, _FEWEST_BOT_SUMMARIES))


def is_tool_edit(tags: Iterable[str], summary: str | None) -> bool:
    """
    >>> is_tool_edit([], "typos using [[Project:AWB|AWB]]"), is_tool_edit([], "using a new source")
    (True, False)
    """
    return not TOOL_TAGS.isdisjoint(tags) or bool(re.search(TOOL_SUMMARY, summary or ""))
