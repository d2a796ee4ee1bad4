"""HTTP sessions and retry rules for Wikimedia's API and dumps."""

import re
import string
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from importlib.metadata import version
from typing import TYPE_CHECKING
from urllib.parse import quote, urlsplit

from wikirecs.errors import InputError

if TYPE_CHECKING:
    from requests import Session

_WIKIMEDIA = re.compile(
    r"(^|\.)(wik(ipedia|imedia|tionary|ibooks|inews|iquote|isource|iversity|ivoyage|idata"
    r"|ifunctions)|mediawiki)\.org\.?$"
)
# What Wikimedia's gateway takes for a contact. It cuts a URL at a second colon, so those who give
# their user page's would all share one limit.
_RECOGNISED = re.compile(
    r"[\w.+-]+@[\w-]*[A-Za-z][\w-]*\.[\w.-]+|https?://[^\s:]+(\s|$)"
    r"|\[\[User:[^\]]+\]\]|^\(?[\w-]+:[\w-]+; User:.",
    re.ASCII,
)


class TransientError(Exception):
    """A failure worth retrying. `wait` is any delay that the server asked for, in seconds."""

    def __init__(self, cause: str, wait: float | None = None) -> None:
        super().__init__(cause)
        self.wait = wait


def session_for(url: str, contact: str) -> "Session":
    """A `requests` session whose User-Agent gives the operator's contact."""
    import requests

    if not contact.strip():
        raise InputError(
            "A wiki's operators need a way to reach whoever reads it by program. "
            "Give your own email address or web page with --contact."
        )
    if _WIKIMEDIA.search(urlsplit(url).hostname or ""):
        _require_recognised(contact.strip())
    contact = quote(contact.strip(), safe=string.punctuation + " ")
    library = requests.utils.default_user_agent()
    session = requests.Session()
    session.headers["User-Agent"] = f"WikiRecs/{version('wikirecs')} ({contact}) {library}"
    # A proxy named in the environment would take loopback traffic off the machine.
    session.trust_env = not is_loopback(url)
    return session


def _require_recognised(contact: str) -> None:
    if re.search(r"[@/.]example\.(org|com|net)\b|User:(Your name|Name)\]", contact, re.IGNORECASE):
        raise InputError(f"{contact} is only an example. Give your own address with --contact.")
    if not _RECOGNISED.search(contact):
        raise InputError(
            f"Wikimedia would not recognise the contact {contact!r}, and would allow 10 requests a "
            "minute in place of 200. Give --contact '[[User:Your name]]', an https:// page with no "
            "colon in its path, or an email address whose domain doesn't start with digits alone."
        )


def is_loopback(url: str) -> bool:
    """Whether the URL's host is localhost, 127.0.0.1 or ::1."""
    return urlsplit(url).hostname in ("localhost", "127.0.0.1", "::1")


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds to wait that a `Retry-After` header gives, or None.

    >>> [retry_after({"Retry-After": text}) for text in ("1.5", "Thu, 01 Jan 1970 00:00:00 GMT")]
    [1.5, 0.0]
    """
    text = headers.get("Retry-After", "")
    with suppress(ValueError):
        return max(0.0, float(text))
    with suppress(ValueError):
        return max(0.0, parsedate_to_datetime(text).timestamp() - time.time())
    return None
