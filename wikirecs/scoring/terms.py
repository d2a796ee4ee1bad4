"""What to call things: editors, pages and visits on a wiki; else users, items and interactions."""

import re

_PLAIN = {
    "an editor": "a user",
    "a page": "an item",
    "a visit": "an interaction",
    "an edit": "a row",
    "visit to": "interaction with",
    "visits to": "interactions with",
    "editor": "user",
    "page": "item",
    "visit": "interaction",
    "edit": "row",
    "visited": "chosen",
    "edited": "chose",
}
# Not within the name of an option, a setting or a model.
_WORDS = re.compile(rf"(?<![\w.`-])({'|'.join(_PLAIN)})(s?)(?![\w`])", re.IGNORECASE)


def in_terms(text: str, wiki: bool) -> str:
    """Our own text, which speaks of a wiki, in the words that suit the log.

    >>> in_terms("Editors of a page, by clean.min_visits or --pages", wiki=False)
    'Users of an item, by clean.min_visits or --pages'
    """

    def plain(found: re.Match[str]) -> str:
        words = _PLAIN[found[1].lower()] + found[2]
        return words.capitalize() if found[1][0].isupper() else words

    return text if wiki else _WORDS.sub(plain, text)
