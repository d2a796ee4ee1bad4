"""Results in plain words, for the terminal, the Prefect UI and the report alike."""

from collections.abc import Iterator, Sequence
from math import floor, isclose, log10

from wikirecs.metrics import METRICS
from wikirecs.runtime.clock import to_minute
from wikirecs.scoring import ratings
from wikirecs.scoring.results import Results, Row, select

LABELS = {name: metric.label for name, metric in METRICS.items()} | ratings.LABELS
LABELS |= {"seen": "Seen", "ips_recall": "Weighted recall", "ips_ndcg": "Weighted nDCG"}
MARKS = {"better": "▲", "worse": "▼", "can't tell": "≈"}
TOO_SMALL = "too small to show any difference reliably"
_TOPICS = {"all": "Overall", "discovery": "At discovery", "resurfacing": "At resurfacing"}


def label(metric: str) -> str:
    """A metric's display name."""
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


def verdict(results: Results) -> Iterator[str]:
    """Who leads where, who beats the baselines, and what limits every model."""
    leads = [row for row in results.comparisons if row["kind"] in ("lead", "twin")]
    for subset, metric in dict.fromkeys((row["subset"], row["metric"]) for row in leads):
        yield _lead(results, select(leads, subset=subset, metric=metric))
    challenges = select(results.comparisons, kind="baseline")
    for model in dict.fromkeys(row["model"] for row in challenges):
        yield _challenge(model, select(challenges, model=model))
    if not results.comparisons:
        yield "A score alone says little. Score other models beside it to see whether it is good."
    ceiling, fit_ceiling = results.figure("ceiling"), results.figure("fit_ceiling")
    if (without := results.figure("ceiling_without_catalogue")) is not None:
        yield (
            f"The ceiling on discovery recall is {ceiling:.1%} with the catalogue, {without:.1%} "
            f"without it, and {fit_ceiling:.1%} for a model that knows only the visits of its fit."
        )
    elif ceiling is not None and fit_ceiling is not None and fit_ceiling < 0.95:
        yield _ceiling(f"{ceiling:.1%}", f"{fit_ceiling:.1%}")
    yield from _catalogue_limits(results)
    yield from (row["text"] for row in results.notes)
    if (later := results.figure("later_training") or 0) > 0:
        yield (
            f"On average, {_share(later)} of the fit data lies after a target, so models saw some "
            "of the future. The time protocol has no such leak."
        )
    if tied := results.figure("tied_histories"):
        yield (
            f"The file's order is taken as true, so {_share(tied)} of queries have a visit of the "
            "same time in their history. If those were made together, it gives away the answer."
        )


def _catalogue_limits(results: Results) -> Iterator[str]:
    if (covered := results.figure("catalogue_coverage")) is not None:
        yield f"The catalogue has the content of only {_share(covered)} of the log's pages."
    if (cut := results.figure("catalogue_cut")) is not None:
        yield (
            f"The catalogue is used as it stood at {to_minute(int(cut))} UTC, since later content "
            "would give away hidden edits. The time protocol uses it up to each query."
        )
    if share := results.figure("before_catalogue"):
        start = to_minute(int(results.figure("catalogue_start") or 0))
        yield (
            f"The catalogue is too new for {'all' if share == 1 else _share(share)} of the "
            f"queries, which don't use it: it is known only from {start} UTC. Give --pages an "
            "older export, one with history, or a table with earlier dates."
        )


def _share(share: float) -> str:
    return f"{share:.1%}" if share >= 0.001 else "under 0.1%"


def _ceiling(ceiling: str, fit_ceiling: str) -> str:
    if ceiling == "100.0%":
        return f"For a model that knows only its fit data, discovery recall stops at {fit_ceiling}."
    sentence = f"Discovery recall can't exceed {ceiling}: no model could know the other targets."
    if ceiling == fit_ceiling:
        return sentence
    return f"{sentence} For a model that knows only its fit data, the ceiling is {fit_ceiling}."


def _topic(row: Row) -> str:
    return "At predicting ratings" if row["metric"] == "mse" else _TOPICS[row["subset"]]


def _listed(names: Sequence[str], last: str = "and") -> str:
    return f" {last} ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def _challenge(model: str, rows: list[Row]) -> str:
    """A filtered model sets out to discover, so that is all that it is judged on."""
    discovery = select(rows, subset="discovery") if model.endswith("_filtered") else []
    words = {"better": "better", "worse": "worse", "can't tell": "not clearly better or worse"}
    topics = {
        word: _listed([_topic(row).lower() for row in select(discovery or rows, verdict=found)])
        for found, word in words.items()
    }
    if len(rows) == len(_TOPICS) and len({row["verdict"] for row in rows}) == 1 and not discovery:
        found = rows[0]["verdict"]
        topics = {words[found]: "in any subset" if found == "can't tell" else "in every subset"}
    parts = [f"{word} {where}" for word, where in topics.items() if where]
    return f"Against the best baseline, {model} is {', and '.join(parts)}."


def _lead(results: Results, rows: list[Row]) -> str:
    """`rows` set one subset's leader against another model, if there is one, and then its twins."""
    first = rows[0]
    topic, leader, second = _topic(first), first["model"], first["reference"]
    scores = select(results.scores, subset=first["subset"], metric=first["metric"])
    best = select(scores, model=leader)[0]
    measure = label(first["metric"]) + (f"@{best['k']}" if best["k"] else "")
    if best["k"] and not best["value"]:
        queries = count(best["queries"], "query")
        # A hit on a target that is rated 0 adds nothing to nDCG.
        if any(r["value"] for r in select(results.scores, subset=best["subset"], metric="recall")):
            return f"{topic}, every model has an {measure} of 0."
        return f"{topic}, no model has a hit in {queries}."
    score = f"{measure} {number(best['value'])} ({interval(best)})"
    if first["kind"] == "lead" and first["verdict"] == "better":
        sentence = f"{topic}, {leader} is best, with {score}: clearly ahead of {second}"
        if twins := [row["reference"] for row in rows if row["verdict"] != "better"]:
            use = "uses" if len(twins) == 1 else "use"
            sentence += f", though not of {_listed(twins, 'or')}, which {use} the same model"
        return f"{sentence}."
    smallest = detectable(first)
    limit = f"this data could only show a difference of {smallest} or more reliably"
    if smallest == "none":
        limit = f"with {count(best['editors'], 'editor')}, this data is {TOO_SMALL}"
    tied = [row["model"] for row in scores if isclose(row["value"], best["value"])]
    if second in tied:  # They share the score, but not its interval.
        score = f"{measure} {number(best['value'])}"
        sentence = f"{topic}, {_listed(tied)} tie for the lead, with {score}"
        return f"{sentence}: {limit}." if first["kind"] == "lead" else f"{sentence}."
    lead = f"{leader} leads with {score}"
    if len(tied) > 1:
        lead += f", level with {_listed([name for name in tied if name != leader])}"
    if first["kind"] == "twin":
        versus = "clearly" if first["verdict"] == "better" else "not clearly"
        return f"{topic}, {lead}, {versus} ahead of {second}, which uses the same model."
    return f"{topic}, {lead}, but we can't tell it from {second}: {limit}."
