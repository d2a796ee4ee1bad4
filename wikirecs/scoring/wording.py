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
    """Who leads where, who beats the baselines, and what limits every model."""
    for lead in select(results.comparisons, kind="lead"):
        yield _lead(results, lead)
    challenges = select(results.comparisons, kind="baseline")
    for model in dict.fromkeys(row["model"] for row in challenges):
        yield _challenge(model, select(challenges, model=model))
    if not results.comparisons:
        yield "A score alone says little. Score other models beside it to see whether it is good."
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


def _topic(row: Row) -> str:
    return "At predicting ratings" if row["metric"] == "mse" else _TOPICS[row["subset"]]


def _challenge(model: str, rows: list[Row]) -> str:
    """A filtered model sets out to discover, so that is all that it is judged on."""
    discovery = select(rows, subset="discovery") if model.endswith("_filtered") else []
    words = {"better": "better", "worse": "worse", "can't tell": "too close to call"}
    topics = {
        word: " and ".join(_topic(row).lower() for row in select(discovery or rows, verdict=found))
        for found, word in words.items()
    }
    if len(rows) == len(_TOPICS) and len({row["verdict"] for row in rows}) == 1 and not discovery:
        topics = {words[rows[0]["verdict"]]: "in every subset"}
    parts = [f"{word} {where}" for word, where in topics.items() if where]
    return f"Against the best baseline, {model} is {', and '.join(parts)}."


def _lead(results: Results, lead: Row) -> str:
    subset, metric, leader, second = (
        lead["subset"],
        lead["metric"],
        lead["model"],
        lead["reference"],
    )
    best = select(results.scores, model=leader, subset=subset, metric=metric)[0]
    topic = _topic(lead)
    measure = label(metric) + (f"@{best['k']}" if best["k"] else "")
    if best["k"] and not best["value"]:
        return f"{topic}, no model has a hit in {best['queries']:,} queries."
    score = f"{measure} {number(best['value'])} ({interval(best)})"
    if lead["verdict"] == "better":
        return f"{topic}, {leader} is best, with {score}: clearly ahead of {second}."
    if not lead["value"]:
        return f"{topic}, {leader} and {second} tie for the lead, with {score}."
    return (
        f"{topic}, {leader} leads with {score}, but we can't tell it from {second}: this data "
        f"could only show a difference of {number(lead['detectable'])} or more."
    )
