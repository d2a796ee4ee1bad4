"""The verdict in words, for the terminal, the Prefect UI and the report alike."""

from collections.abc import Iterator, Sequence
from math import isclose

from wikirecs.runtime.clock import to_minute
from wikirecs.scoring.results import Results, Row, select
from wikirecs.scoring.slices import BANDS
from wikirecs.scoring.wording import TOO_SMALL, count, detectable, label, number

_TOPICS = {"all": "Overall", "discovery": "At discovery", "resurfacing": "At resurfacing"}
# A smaller group of queries says little of where a model is weak.
_FEWEST_QUERIES = 30


def verdict(results: Results) -> Iterator[str]:
    """The headlines, and then the remarks."""
    yield from headlines(results)
    yield from remarks(results)


def headlines(results: Results) -> Iterator[str]:
    """For each subset: the winner, its lead over the best baseline, and whether that is sure."""
    for rows in _leads(results):
        yield _lead(results, rows) + _over_baseline(results, rows)
    if not results.comparisons:
        yield "A score alone says little. Score other models beside it to see whether it is good."


def winners(results: Results) -> list[str]:
    """The models that lead in some subset."""
    return list(dict.fromkeys(rows[0]["model"] for rows in _leads(results)))


def remarks(results: Results) -> Iterator[str]:
    """Where the winner is weakest, how other models fare, and what limits them all."""
    yield from _weakest(results)
    challenges = select(results.comparisons, kind="baseline")
    for model in dict.fromkeys(row["model"] for row in challenges):
        if model not in winners(results):
            yield _challenge(model, select(challenges, model=model))
    yield from map(results.say, _limits(results))


def _leads(results: Results) -> Iterator[list[Row]]:
    leads = [row for row in results.comparisons if row["kind"] in ("lead", "twin")]
    for subset, metric in dict.fromkeys((row["subset"], row["metric"]) for row in leads):
        yield select(leads, subset=subset, metric=metric)


def _over_baseline(results: Results, leads: list[Row]) -> str:
    lead = leads[0]
    where = {name: lead[name] for name in ("subset", "metric")}
    scores = {row["model"]: row["value"] for row in select(results.scores, **where)}
    if not any(scores.values()):
        return ""
    challenges = select(results.comparisons, kind="baseline", **where)
    if not (found := select(challenges, model=lead["model"])):
        return " It is itself a baseline." * bool(challenges)
    gain, baseline = abs(found[0]["value"]), found[0]["reference"]
    theirs = scores[baseline]
    share = f" ({gain / theirs:.0%})" if theirs else ""
    # The test for the lead corrects for more comparisons, and the two must not disagree in a line.
    tests = found[0], *select(leads, reference=baseline)
    sure = "sure" if all(test["verdict"] == "better" for test in tests) else "not sure"
    return f" Its lead over the best baseline, {baseline}, is {number(gain)}{share}, and is {sure}."


def _weakest(results: Results) -> Iterator[str]:
    """The group of queries in which the overall winner does least well against the others."""
    for lead in select(results.comparisons, kind="lead", subset="all", metric="ndcg"):
        twins = select(results.comparisons, kind="twin", subset="all", metric="ndcg")
        winner, scores = lead["model"], select(results.scores, metric="ndcg")
        own, (overall,) = (
            {winner, *(r["reference"] for r in twins)},
            select(scores, model=winner, subset="all"),
        )
        groups: dict[str, list[Row]] = {}
        for row in scores:
            groups.setdefault(f"at {row['subset']}", []).append(row)
        for row in select(results.slices, metric="ndcg"):
            groups.setdefault("where “{}” is “{}”".format(*slice_names(results, row)), []).append(
                row
            )
        found = []
        for where, rows in groups.items():
            (ours,) = select(rows, model=winner)
            if _FEWEST_QUERIES <= ours["queries"] < overall["queries"]:
                rival = max((r for r in rows if r["model"] not in own), key=lambda r: r["value"])
                # Where no model does well, a ratio is noise, unless the intervals are apart.
                apart = ours["high"] < rival["low"]
                if apart or rival["value"] > overall["value"] / 10:
                    found.append((not apart, ours["value"] / rival["value"], where, ours, rival))
        if found:
            _, ratio, where, ours, rival = min(found, key=lambda group: group[:2])
            start = (
                f"Against the others, {winner} is weakest"
                if ratio < 1
                else f"{winner}'s lead is smallest"
            )
            yield (
                f"{start} {where}: nDCG {number(ours['value'])} to {rival['model']}'s "
                f"{number(rival['value'])}, on {count(ours['queries'], 'query')}."
            )


def slice_names(results: Results, row: Row) -> tuple[str, str]:
    """The names of a slice and its group, to show. Those of the log's own columns stay."""
    name, group = row["slice"], row["group"]
    return (results.say(name), results.say(group)) if name in BANDS else (name, group)


def _limits(results: Results) -> Iterator[str]:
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
    if first["metric"] != "mse" and select(results.scores, metric="mse"):
        topic = "At making lists" if first["subset"] == "all" else f"{topic}, in lists"
    scores = select(results.scores, subset=first["subset"], metric=first["metric"])
    best = select(scores, model=leader)[0]
    measure = label(first["metric"]) + (f"@{best['k']}" if best["k"] else "")
    if best["k"] and not best["value"]:
        queries = count(best["queries"], "query")
        # A hit on a target that is rated 0 adds nothing to nDCG.
        if any(r["value"] for r in select(results.scores, subset=best["subset"], metric="recall")):
            return f"{topic}, every model has an {measure} of 0."
        return f"{topic}, no model has a hit in {queries}."
    score = f"{measure} {number(best['value'])}"
    # Whether `_over_baseline` says the same of this rival.
    same = {name: first[name] for name in ("model", "reference", "subset", "metric", "verdict")}
    named = select(results.comparisons, kind="baseline", **same)
    if first["kind"] == "lead" and first["verdict"] == "better":
        sentence = f"{topic}, {leader} is best, with {score}"
        if named and all(row["verdict"] == "better" for row in rows):
            return f"{sentence}."
        sentence += f": clearly ahead of {second}"
        if twins := [row["reference"] for row in rows if row["verdict"] != "better"]:
            use = "uses" if len(twins) == 1 else "use"
            sentence += f", though not of {_listed(twins, 'or')}, which {use} the same model"
        return f"{sentence}."
    smallest = detectable(first)
    limit = f"this data could only show a difference of {smallest} or more reliably"
    if smallest == "none":
        limit = f"with {count(best['editors'], results.say('editor'))}, this data is {TOO_SMALL}"
    tied = [row["model"] for row in scores if isclose(row["value"], best["value"])]
    if second in tied:
        sentence = f"{topic}, {_listed(tied)} tie for the lead, with {score}"
        return f"{sentence}: {limit}." if first["kind"] == "lead" else f"{sentence}."
    lead = f"{leader} leads with {score}"
    if len(tied) > 1:
        lead += f", level with {_listed([name for name in tied if name != leader])}"
    if first["kind"] == "twin":
        versus = "clearly" if first["verdict"] == "better" else "not clearly"
        return f"{topic}, {lead}, {versus} ahead of {second}, which uses the same model."
    if named and smallest != "none":
        return f"{topic}, {lead}."
    return f"{topic}, {lead}, but we can't tell it from {second}: {limit}."
