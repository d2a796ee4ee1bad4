"""Results in plain words, for the terminal, the Prefect UI and the report alike."""

from collections.abc import Iterator
from math import floor, log10

from wikirecs.metrics import METRICS
from wikirecs.scoring import ratings
from wikirecs.scoring.results import Row, select

LABELS = {name: metric.label for name, metric in METRICS.items()} | ratings.LABELS
LABELS |= {"seen": "Seen", "ips_recall": "Weighted recall", "ips_ndcg": "Weighted nDCG"}
MARKS = {"better": "▲", "worse": "▼", "can't tell": "≈"}
TOO_SMALL = "too small to show any difference reliably"


def label(metric: str) -> str:
    """A metric's display name."""
    return LABELS.get(metric, metric)


def number(value: float | None, sign: str = "") -> str:
    """Three decimals, or as many as a small value needs to show two digits.

    >>> number(0.91709), number(0.00652), number(None), number(0.25, "+"), number(0.000031)
    ('0.917', '0.0065', '–', '+0.250', '0.000031')
    """
    if value is None:
        return "–"
    # Anything smaller is a rounding error.
    decimals = max(3, 1 - floor(log10(abs(value)))) if abs(value) > 1e-9 else 3
    return f"{value:{sign}.{decimals}f}"


def interval(row: Row, sign: str = "") -> str:
    """Format a row's `low` and `high`."""
    return f"{number(row['low'], sign)} to {number(row['high'], sign)}"


def count(size: int, noun: str) -> str:
    """A number with its noun.

    >>> count(1, "query"), count(1200, "query"), count(0, "day")
    ('1 query', '1,200 queries', '0 days')
    """
    plural = f"{noun[:-1]}ies" if noun.endswith("ry") else f"{noun}s"
    return f"{size:,} {noun if size == 1 else plural}"


def detectable(comparison: Row) -> str:
    """The smallest difference that the data would show, or `none`."""
    value = comparison["detectable"]
    # Stored scores can hold a value that no ranking metric can reach.
    impossible = value is None or (value > 1 and comparison["metric"] != "mse")
    return "none" if impossible else number(value)


def comparison_notes(comparisons: list[Row]) -> Iterator[str]:
    """How to read a table of comparisons."""
    yield (
        "“Can't tell” is not “equal”: the last column is the smallest true difference that this "
        "data would show four times in five."
    )
    if "none" in map(detectable, comparisons):
        yield f"“None” means that the data is {TOO_SMALL}."
    if select(comparisons, metric="mse"):
        yield "MSE is an error, so a negative difference is better."


def percent(share: float, decimals: int = 1) -> str:
    """A share, which shows as none only if it is.

    >>> percent(0.25), percent(0.0002), percent(0.002, 0), percent(0)
    ('25.0%', '<0.1%', '<1%', '0.0%')
    """
    least = 10 ** -(decimals + 2)
    return f"<{least:.{decimals}%}" if 0 < share < least else f"{share:.{decimals}%}"
