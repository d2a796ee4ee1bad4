"""The rule for bots, by name and by summaries. `accounts.py` applies it, with the bot group.

The patterns mean the same in Python, for the crawler, and in Arrow (RE2), for cleaning.
"""

import re

import numpy as np

from wikirecs.runtime.ragged import Array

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
    # Wikimedia's bots that fix links to files and to archives.
    r"|User:CommonsDelinker\||has been (?:deleted|removed) from Commons by|#IABot"
    r"|^The file \[\[:[^\]]+\]\] has been (?:removed, as|replaced by)"
)
# With fewer such summaries, they count as a person's tool-assisted edits.
_FEWEST_BOT_SUMMARIES = 5


def is_bot_name(name: str) -> bool:
    """Whether a user name looks like a bot's.

    >>> [is_bot_name(name) for name in ("CleanupBot II", "Cleanup bot", "Talbot", "RobotFan")]
    [True, True, False, False]
    """
    return bool(re.search(BOT_NAME, name))


def edits_like_a_bot(bot_summaries: Array, edits: Array) -> Array:
    """Whether at least half of each account's edits have a bot's summary: bool, (accounts,)."""
    return np.greater_equal(bot_summaries, np.maximum(edits / 2, _FEWEST_BOT_SUMMARIES))
