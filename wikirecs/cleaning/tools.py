"""The rule for tool-assisted edits and reverts, by change tag or by summary.

The pattern means the same in Python, for the crawler, and in Arrow (RE2), for cleaning.
"""

import re
from collections.abc import Iterable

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


def is_tool_edit(tags: Iterable[str], summary: str | None) -> bool:
    """Whether an edit's tags or summary mark it as tool-assisted or as a revert.

    >>> is_tool_edit([], "typos using [[Project:AWB|AWB]]"), is_tool_edit([], "using a new source")
    (True, False)
    """
    return not TOOL_TAGS.isdisjoint(tags) or bool(re.search(TOOL_SUMMARY, summary or ""))
