"""A table of scores for a paper, in LaTeX or Markdown."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from wikirecs.scoring import tables, wording
from wikirecs.scoring.comparisons import SubsetScores
from wikirecs.scoring.outcomes import Outcomes
from wikirecs.scoring.ratings import ERRORS
from wikirecs.scoring.results import Results, Row, select

_METRICS = ("recall", "ndcg", "mrr", "map", "rmse", "mae")
_LATEX = {c: f"\\{c}" for c in "#$%&_{}"} | {
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}",
    "<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}",
    "-": "{-}", "\n": " ", "\r": " ",
}  # fmt: skip


class Cell(NamedTuple):
    """A score, with any spread over seeds."""

    value: str
    spread: str = ""
    best: bool = False
    # Whether it surely beats every other in its column.
    significant: bool = False


class Table(NamedTuple):
    """One subset's scores."""

    caption: str
    header: list[str]
    rows: dict[str, list[Cell]]


def paper_tables(results: Results, outcomes: Outcomes) -> Iterator[Table]:
    """A table for all queries and, if both have some, for discovery and for resurfacing."""
    subsets = [subset for subset, part in outcomes.subsets.items() if len(part)]
    for subset in subsets if len(subsets) == 3 else ["all"]:
        rows, part = select(results.all_scores, subset=subset), outcomes.subsets[subset]
        keys = sorted(
            {(_METRICS.index(r["metric"]), r["k"] or 0) for r in rows if r["metric"] in _METRICS}
        )
        header, columns = ["Model"], []
        for metric, k in ((_METRICS[at], k) for at, k in keys):
            header.append(wording.label(metric) + f"@{k}" * bool(k))
            own = {r["model"]: r for r in rows if (r["metric"], r["k"] or 0) == (metric, k)}
            columns.append(
                _column(own, SubsetScores.of(outcomes, subset, metric, k) if k else None)
            )
        cells = {
            model: [column.get(model, Cell("n/a")) for column in columns]
            for model in results.models
        }
        size = part.size
        caption = [
            f"Scores on {rows[0]['split']} for {subset} targets: {size['queries']:,} queries by "
            f"{size['editors']:,} users.",
            "Each query has one target, so recall is the hit rate."
            * (size["queries"] == len(part)),
            "The best is in bold, with a star if its lists beat all the others (paired t-tests "
            "over users, at 5% with Bonferroni's correction for the column's pairs).",
            "Spreads are standard deviations over seeds."
            * any(row.get("spread") is not None for row in rows),
        ]
        yield Table(" ".join(filter(None, caption)), header, cells)


def _column(rows: dict[str, Row], scored: SubsetScores | None) -> dict[str, Cell]:
    pick = min if next(iter(rows.values()))["metric"] in ERRORS else max
    top, pairs, cells = (
        pick(row["value"] for row in rows.values()),
        len(rows) * (len(rows) - 1) // 2,
        {},
    )
    for model, row in rows.items():
        best, others = bool(pairs and top and row["value"] == top), rows.keys() - {model}
        sure = (
            best
            and scored is not None
            and all(scored.difference(model, other, pairs).verdict == "better" for other in others)
        )
        spread = "" if row.get("spread") is None else f"{row['spread']:.4f}"
        cells[model] = Cell(f"{row['value']:.4f}", spread, best, sure)
    return cells


def as_latex(table: Table) -> str:
    """A `table` environment, which needs the package booktabs."""

    def line(name: str, cells: Sequence[str]) -> str:
        return " & ".join([name.translate(escapes), *cells]) + r" \\"

    def cell(one: Cell) -> str:
        text = rf"\textbf{{{one.value}}}" if one.best else one.value
        return text + "$^{*}$" * one.significant + rf" $\pm$ {one.spread}" * bool(one.spread)

    escapes = str.maketrans(_LATEX)
    return "\n".join([
        r"\begin{table}", r"\centering", rf"\caption{{{table.caption.translate(escapes)}}}",
        rf"\begin{{tabular}}{{l{'r' * (len(table.header) - 1)}}}", r"\toprule",
        line(table.header[0], table.header[1:]), r"\midrule",
        *(line(model, [*map(cell, cells)]) for model, cells in table.rows.items()),
        r"\bottomrule", r"\end{tabular}", r"\end{table}", "",
    ])  # fmt: skip


def as_markdown(table: Table) -> str:
    """A table, with its caption below."""

    def cell(one: Cell) -> str:
        text = f"**{one.value}**" if one.best else one.value
        return text + r"\*" * one.significant + f" ± {one.spread}" * bool(one.spread)

    rows = [table.header, ["---", *["--:"] * (len(table.header) - 1)]]
    rows += [[tables.escaped(model), *map(cell, cells)] for model, cells in table.rows.items()]
    return "".join(f"| {' | '.join(row)} |\n" for row in rows) + f"\n{table.caption}\n"
