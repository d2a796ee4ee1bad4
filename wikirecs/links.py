"""Links from titles to their wiki."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import quote


def article_url(log: Mapping[str, Any], fallback: str) -> str:
    """The pattern for a log's links, in which `$1` stands for a title; empty if it has none."""
    url = log.get("article_url") or (
        fallback if log.get("wiki") and not log.get("simulated") else ""
    )
    # A dump says where it is from, and could name a script.
    return url if url.startswith(("https://", "http://")) else ""


def link(pattern: str, title: str | None) -> str:
    """
    >>> link("https://en.wikipedia.org/wiki/$1", "Who? & Me")
    'https://en.wikipedia.org/wiki/Who%3F_%26_Me'
    """
    return pattern.replace("$1", quote(title.replace(" ", "_"), safe="/:(),")) if title else ""
