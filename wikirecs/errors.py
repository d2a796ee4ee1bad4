"""The errors that users are meant to see."""

from collections.abc import Iterable
from difflib import get_close_matches

NO_CATALOGUE = (
    "There is no catalogue. Give --edits an XML export with text, give --pages an export or a "
    "table of items, or set catalogue.texts for a crawl."
)


class InputError(ValueError):
    """Bad input. The message names the cause and the remedy, and is shown without a traceback."""


class InvalidPrediction(InputError):
    """A model gave lists, scores or ratings that break the rules. Trying again won't help."""


class CannotSave(InputError):
    """A fitted model can't be saved in full."""


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence that suggests the closest of `choices` to a misspelt word, or lists them all.

    >>> suggest("min_vists", ["min_visits", "k"]), suggest("x", ["a", "b"])
    ('Did you mean min_visits?', 'The choices are: a, b.')
    """
    choices = list(choices)
    if close := get_close_matches(word, choices, n=1):
        return f"Did you mean {close[0]}?"
    return f"The choices are: {', '.join(choices)}." if choices else "There are none to choose."
