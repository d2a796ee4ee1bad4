"""Results in plain words, for the terminal, the Prefect UI and the report alike."""

from collections.abc import Iterator
from math import floor, log10

from wikirecs.metrics import METRICS
from wikirecs.scoring import ratings
from wikirecs.scoring.results import Results, Row, select

LABELS = {name: metric.label for name, metric in METRICS.items()} | ratings.LABELS
LABELS |= {"seen": "Seen", "ips_recall": "Weighted recall", "ips_ndcg": "Weighted nDCG"}
MARKS = {"better": "▲", "worse": "▼", "can't tell": "≈"}
_TOPICS = {"all": "Overall", "discovery": "At discovery", "resurfacing": "At resurfacing"}


def label(metric: str) -> str:
    return LABELS.get(metric, metric)


def number(value: float | None, sign: str = "") -> str:
    """Three decimals, or four where three would hide a small value.

    >>> number(0.91709), number(0.00652), number(None), number(0.25, "+")
    ('0.917', '0.0065', '–', '+0.250')
    """
    if value is None:
        return "–"
    return f"{value:{sign}.{4 if value and floor(log10(abs(value))) < -2 else 3}f}"


def interval(row: Row, sign: str = "") -> str:
    return f"{number(row['low'], sign)} to {number(row['high'], sign)}"


def verdict(results: Results) -> Iterator[str]:
    """Who leads where, whether the lead is real, and what limits every model."""
    for lead in select(results.comparisons, kind="lead"):
        yield _lead(results, lead)
    if not results.comparisons:
        yield "A score alone says little. Add a baseline such as recent to see whether it is good."
    ceiling, fit_ceiling = results.figure("ceiling"), results.figure("fit_ceiling")
    if ceiling is not None and fit_ceiling is not None and fit_ceiling < 0.95:
        within = (
            f"Discovery recall can't exceed {ceiling:.1%}: no model could know the other targets"
        )
        if f"{ceiling:.1%}" != f"{fit_ceiling:.1%}":
            within += (
                f". For a model that knows only its fit data, the ceiling is {fit_ceiling:.1%}"
            )
        yield f"{within}."
    if (later := results.figure("later_training") or 0) > 0:
        yield (
            f"On average, {later:.1%} of the fit data lies after a target, so models saw some of "
            "the future. The time protocol has no such leak."
        )


def _lead(results: Results, lead: Row) -> str:
    subset, metric, leader, second = (
        lead["subset"],
        lead["metric"],
        lead["model"],
        lead["reference"],
    )
    best = select(results.scores, model=leader, subset=subset, metric=metric)[0]
    topic = "At predicting ratings" if metric == "mse" else _TOPICS[subset]
    measure = label(metric) + (f"@{best['k']}" if best["k"] else "")
    if best["k"] and not best["value"]:
        return f"{topic}, no model has a hit in {best['queries']:,} queries."
    score = f"{measure} {number(best['value'])} ({interval(best)})"
    if lead["verdict"] == "better":
        return f"{topic}, {leader} is best, with {score}: clearly ahead of {second}."
    text = (
        f"{topic}, {leader} leads with {score}, but we can't tell it from {second}: this data "
        f"could only show a difference of {number(lead['detectable'])} or more."
    )
    versus = select(
        results.comparisons, kind="reference", subset=subset, metric=metric, model=leader
    )
    if versus and versus[0]["verdict"] == "better" and versus[0]["reference"] != second:
        text += f" It does beat {versus[0]['reference']}."
    return text
