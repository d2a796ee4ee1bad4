"""A run's results as plain text, for the terminal and for checking in."""

from collections.abc import Iterator, Mapping, Sequence
from textwrap import fill

from wikirecs.data.summary import CatalogueSummary, LogSummary
from wikirecs.scoring import tables, wording
from wikirecs.scoring.means import PRIMARY
from wikirecs.scoring.results import Results, Row, select
from wikirecs.scoring.terms import in_terms
from wikirecs.scoring.verdict import verdict

WIDTH = 92
EXPORTED_ONLY = "Every model is scored on the exported queries alone, one per editor."


def totals(log: LogSummary) -> str:
    """One sentence with the counts of edits, visits, editors and pages."""
    counts = {"edit": log.edits, "visit": log.visits, "editor": log.editors, "page": log.pages}
    edits, visits, editors, pages = (
        wording.count(
            size, "simulated " * (log.simulated and name == "edit") + in_terms(name, log.wiki)
        )
        for name, size in counts.items()
    )
    return f"{edits} became {visits} by {editors} {'to' if log.wiki else 'with'} {pages}."


def funnel_rows(log: LogSummary) -> list[list[str]]:
    """A header, the rows that were not edits at all, and what each rule that applies removed."""
    rows = [[f"Skipped: {why}", f"{count:,}", ""] for why, count in log.skipped.items()]
    rows.append(["Edits", "", f"{log.edits:,}"])
    rows += [
        [s.label, f"{s.removed:,}", f"{s.left:,}"] for s in log.funnel if log.wiki or s.removed
    ]
    return [["Rule", "Removed", "Left"], *([in_terms(rule, log.wiki), *n] for rule, *n in rows)]


def funnel(log: LogSummary) -> str:
    """Any skipped rows, the totals, and a line for each rule that removed something."""
    rows = [row for row in funnel_rows(log)[1:] if row[1] not in ("", "0")]
    lines = [f"{removed:>12} removed: {rule}" for rule, removed, _ in rows]
    lines.insert(sum(map(bool, log.skipped.values())), totals(log))
    return "\n".join(lines)


def catalogue(summary: CatalogueSummary) -> str:
    """One sentence with the catalogue's counts."""
    categories = wording.count(summary.categories, "category")
    if not summary.wiki:
        return f"The catalogue has {wording.count(summary.pages, 'item')} and {categories}."
    return (
        f"The catalogue has {wording.count(summary.pages, 'page')}, {categories}, and "
        f"{wording.count(summary.links, 'link')} over time, which also name "
        f"{wording.count(summary.only_linked, 'other title')}."
    )


def heading(results: Results) -> str:
    """Which split the scores are on, and at which cut-off."""
    first = results.scores[0]
    return f"Scores on {first['split']}" + (f" at {first['k']}" if first["k"] else "")


def scores(results: Results, faults: Mapping[str, Mapping[str, int]], exported_only: bool) -> str:
    """The score tables, the verdict, and any faults in lists made elsewhere."""
    parts = [
        heading(results),
        *map(tables.as_text, tables.tables(results)),
        tables.legend(results),
        _spread(results),
        "\n".join(_bullet(sentence) for sentence in verdict(results)),
        "\n".join(map(_bullet, fault_sentences(faults, exported_only, results.wiki))),
    ]
    return "\n\n".join(filter(None, parts))


def fault_sentences(
    faults: Mapping[str, Mapping[str, int]], exported_only: bool, wiki: bool
) -> Iterator[str]:
    """A sentence for each model from a file, with its counts of faulty entries."""
    for model, counts in faults.items():
        yield (
            f"In the file for {model}: "
            + ", ".join(f"{n:,} {in_terms(what, wiki)}" for what, n in counts.items())
            + "."
        )
    if exported_only:
        yield in_terms(EXPORTED_ONLY, wiki)


def findings(rows: Sequence[Row]) -> str:
    """The audit's result: a line for each subject that passed, and for each failure."""
    lines = []
    for subject in dict.fromkeys(row["subject"] for row in rows):
        failures = [row for row in select(list(rows), subject=subject) if row["faults"]]
        lines += [f"FAILED  {subject}: {row['check']} ({finding(row)})" for row in failures]
        lines += [] if failures else [f"passed  {subject}"]
    return "\n".join(["Audit", *lines])


def finding(row: Row) -> str:
    """The size of one audit finding, in words."""
    if row["queries"] is None:
        return f"{row['faults']:,} cases against"
    return f"{row['faults']:,} of {row['queries']:,} queries moved"


def tuned(model: str, found: Row) -> str:
    """What tuning found for a model, with its score before and after."""
    winner = ", ".join(f"{name} = {value}" for name, value in found["best"]["settings"].items())
    before, after = (wording.number(t["value"]) for t in (found["trials"][0], found["best"]))
    return (
        f"{model}: {wording.label(found['metric'])} on dev ({found['subset']}) went from {before} "
        f"to {after} in {len(found['trials'])} trials, with {winner or 'the present settings'}. "
        "The best of many is flattered, so confirm it once on test."
    )


def _spread(results: Results) -> str:
    lines = []
    for model in results.models if results.folds else ():
        metric = "mse" if results.score(model, "all", "mse") else PRIMARY["all"]
        folds = select(results.folds, model=model, subset="all", metric=metric)
        values = "  ".join(wording.number(row["value"]) for row in folds)
        lines.append(
            f"{model:<{max(map(len, results.models))}}  {wording.label(metric):<5} {values}"
        )
    return "\n".join(["Fold by fold", *lines]) if lines else ""


def _bullet(sentence: str) -> str:
    return fill(
        sentence, WIDTH, initial_indent="- ", subsequent_indent="  ", break_on_hyphens=False
    )
