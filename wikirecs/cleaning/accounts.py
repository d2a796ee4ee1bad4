"""Which accounts are people: the rules for IPs and bots, and the user's own lists."""

import logging
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wikirecs.cleaning import anonymous, bots
from wikirecs.cleaning.reading import matches
from wikirecs.cleaning.settings import CleanSettings
from wikirecs.runtime.ragged import Array

log = logging.getLogger("wikirecs.clean")

# A row for each account that cleaning removed.
REMOVED = "removed.parquet"
# Each reason for removing an account, with its step of the funnel.
REASONS = {
    "anonymous": "anonymous",
    "named as a bot": "bot",
    "in the bot group": "bot",
    "summaries of a bot": "bot",
    "in clean.drop_editors": "dropped",
    "too few visits": "few_visits",
    "too many visits": "many_visits",
}
PERSON = -1
*_, FEW_VISITS, MANY_VISITS = range(len(REASONS))


class Activity(NamedTuple):
    """Counts of each account's edits, in any namespace. Each is int64, shape (accounts,)."""

    edits: Array
    # Those that the source marks as made by a member of the bot group.
    flagged: Array
    bot_summaries: Array


@dataclass(frozen=True, eq=False)
class Accounts:
    """Every account of a log, with its activity and any reason for removing it."""

    names: pa.Table
    activity: Activity
    # int64, shape (accounts,): the index in `REASONS` of why it is removed, or `PERSON`.
    reason: Array
    # bool, shape (accounts,): whether `clean.keep_editors` names it.
    kept: Array

    @staticmethod
    def classify(
        names: pa.Table, activity: Activity, wiki: bool, settings: CleanSettings
    ) -> "Accounts":
        """Classify each account as a person, anonymous, a bot, or dropped by the settings.

        `names` has the columns `id` and `name`.
        """
        kept = _listed(names, settings.keep_editors, "keep_editors")
        dropped = _listed(names, settings.drop_editors, "drop_editors")
        tests = [
            wiki & matches(names["name"].fill_null(names["id"]), anonymous.ANONYMOUS_NAME),
            wiki & matches(names["name"], bots.BOT_NAME),
            activity.flagged > 0,
            bots.edits_like_a_bot(activity.bot_summaries, activity.edits),
        ]
        reason = np.select([*(test & ~kept for test in tests), dropped], range(5), PERSON)
        return Accounts(names, activity, reason, kept)

    def removed(self) -> pa.Table:
        """A table of the removed accounts, busiest first. IPs are not accounts, so are left out."""
        rows, activity = np.flatnonzero(self.reason > 0), self.activity
        names = self.names.take(rows)
        table = pa.table(
            {
                "editor": names["name"].fill_null(names["id"]).cast(pa.string()),
                "editor_id": names["id"].cast(pa.string()),
                "reason": pa.array(list(REASONS)).take(self.reason[rows]),
                "edits": activity.edits[rows],
                "bot_summaries": activity.bot_summaries[rows],
            }
        )
        return table.sort_by(
            [("edits", "descending"), ("editor", "ascending"), ("editor_id", "ascending")]
        )


def _listed(names: pa.Table, wanted: list[str], setting: str) -> Array:
    """Whether each account is among `wanted`, by name or else by id."""
    listed = np.zeros(len(names), bool)
    for column in ("name", "id"):
        if wanted:
            found = pc.is_in(names[column], pa.array(wanted, names[column].type))
            listed |= found.to_numpy()
            wanted = sorted({*wanted} - {*names[column].filter(found).to_pylist()})
    # No error, since an editor can leave a crawl's sample from one night to the next.
    if wanted:
        log.warning("clean.%s names editors who are not in the log: %s.", setting, wanted)
    return listed
