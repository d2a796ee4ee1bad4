"""The rule for IPs and temporary accounts.

The pattern means the same in Python, for the crawler, and in Arrow (RE2), for cleaning.
"""

import re

# IPv4 (early Wikipedia masked the last part), IPv6, and temporary accounts.
ANONYMOUS_NAME = (
    r"^(?:(?:[0-9]{1,3}\.){3}(?:[0-9]{1,3}|xxx)$"
    r"|(?:[0-9A-Fa-f]{1,4}:){7}[0-9A-Fa-f]{1,4}$|[0-9A-Fa-f:]*[0-9A-Fa-f]::[0-9A-Fa-f:]*$|::1$"
    r"|~2)"
)


def is_anonymous_name(name: str) -> bool:
    """Whether a user name is an IP address or a temporary account.

    >>> [is_anonymous_name(name) for name in ("192.0.2.7", "2001:DB8::1", "~2026-1-01", "12345")]
    [True, True, True, False]
    """
    return bool(re.search(ANONYMOUS_NAME, name))
