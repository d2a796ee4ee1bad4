"""Links from titles to their wiki."""

from urllib.parse import quote

from wikirecs.data.summary import SourceSummary


def article_url(log: SourceSummary, fallback: str) -> str:
    """The pattern for a log's links, in which `$1` stands for a title; empty if it has none."""
    url = log.article_url or (fallback if log.wiki and not log.simulated else "")
    # A dump says where it is from, and could name a script.
    return url if url.startswith(("https://", "http://")) else ""


def link(pattern: str, title: str | None) -> str:
    """The URL of the article `title`, from a pattern in which `$1` stands for the title.

    >>> link("https://en.wikipedia.org/wiki/$1", "Who? & Me")
    'https://en.wikipedia.org/wiki/Who%3F_%26_Me'
    """
    return pattern.replace("$1", quote(title.replace(" ", "_"), safe="/:(),")) if title else ""
