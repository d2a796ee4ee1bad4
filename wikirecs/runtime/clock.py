"""Time units and conversions. Times in arrays are int64 microseconds since 1970, UTC."""

from datetime import UTC, datetime, timedelta

SECOND = 1_000_000
HOUR = 3_600 * SECOND
DAY = 24 * HOUR
# Longer than any span between two times.
FOREVER = 1 << 62

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


def to_time(moment: datetime) -> int:
    """Convert a datetime to microseconds since 1970. One without a zone is UTC.

    >>> to_time(datetime.fromisoformat("1970-01-02")) == DAY
    True
    """
    return ((moment if moment.tzinfo else moment.replace(tzinfo=UTC)) - _EPOCH) // _MICROSECOND


def to_datetime(time: int) -> datetime:
    """Convert microseconds since 1970 to a UTC datetime."""
    return _EPOCH + timedelta(microseconds=int(time))


def to_iso(time: int) -> str:
    """Format a time as ISO 8601, in UTC.

    >>> to_iso(DAY)
    '1970-01-02T00:00:00Z'
    """
    return to_datetime(time).isoformat().replace("+00:00", "Z")


def to_minute(time: int) -> str:
    """Format a time to the minute, in UTC, for display.

    >>> to_minute(DAY + HOUR)
    '1970-01-02 01:00'
    """
    return to_iso(time)[:16].replace("T", " ")
