"""Finding the wanted columns among those of a user's table."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from wikirecs.errors import InputError


@lru_cache(4096)
def plain(name: str) -> str:
    """Normalise a column's name: drop case, punctuation and RecBole's type suffix.

    >>> plain(" User ID"), plain("userId"), plain("user_id:token")
    ('userid', 'userid', 'userid')
    """
    return re.sub(r":(token|float)(_seq)?$|[\W_]", "", name.casefold())


@dataclass(frozen=True)
class Wanted:
    """The columns to find in a user's table: their aliases, and which are required."""

    # Our name for each column, with its other names, best first.
    aliases: Mapping[str, Sequence[str]]
    # A table needs one column from each of these groups.
    required: Sequence[Sequence[str]]
    # The user's explicit mapping of our columns to theirs: a name, or a position from 1.
    given: Mapping[str, str] = field(default_factory=dict)
    remedy: str = "Rename its columns."

    @property
    def by_position(self) -> bool:
        """Whether the user gave every column by position, so that the file has no header."""
        return bool(self.given) and all(theirs.isdecimal() for theirs in self.given.values())

    def find(self, names: Sequence[str]) -> dict[str, int]:
        """The position of each wanted column that is among `names`."""
        if self.by_position:
            places = {ours: int(theirs) - 1 for ours, theirs in self.given.items()}
            return {ours: place for ours, place in places.items() if 0 <= place < len(names)}
        normalised = [plain(name) for name in names]
        found = {
            ours: names.index(theirs) if theirs in names else normalised.index(plain(theirs))
            for ours, theirs in self.given.items()
            if plain(theirs) in normalised
        }
        for ours, aliases in self.aliases.items():
            places_of = [
                normalised.index(n) for n in map(plain, [ours, *aliases]) if n in normalised
            ]
            free = [place for place in places_of if place not in found.values()]
            if free and ours not in self.given:
                found[ours] = free[0]
        return found

    def match(self, names: Sequence[str]) -> dict[str, int]:
        """As `find`, but raises an error if a required column is missing or one appears twice."""
        found = self.find(names)
        lacking = [repr(theirs) for ours, theirs in self.given.items() if ours not in found]
        lacking = lacking or [group[0] for group in self.required if not found.keys() & {*group}]
        if lacking:
            has = ", ".join(repr(name[:40]) for name in names[:20]) or "none"
            raise InputError(
                f"There is no column for {' or '.join(lacking)}. Its columns are: {has}. "
                f"{self.remedy}"
            )
        folded = [name.strip().casefold() for name in names]
        for ours, place in found.items():
            if folded.count(folded[place]) > 1 and self.given.get(ours) != names[place]:
                raise InputError(f"Two columns are called {names[place]!r}. Rename or remove one.")
        return found
