"""The layout of score tables, shared by plain text, Markdown and HTML."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from wikirecs.scoring import wording
from wikirecs.scoring.ratings import ERRORS
from wikirecs.scoring.results import Results, Row, select

_WIDEST = 10


class Column(NamedTuple):
    """One metric of one subset."""

    # What its group of columns is about, and on how much data.
    group: str
    size: str
    label: str
    subset: str
    metric: str


class Cell(NamedTuple):
    """One model's score in one column."""

    score: Row | None
    # Against the reference, where this is the primary metric.
    verdict: str
    best: bool
    # The lowest and the highest value over the folds, if there are several.
    spread: tuple[float, float] | None
    # How all the numbers of its column are written.
    style: str

    @property
    def text(self) -> str:
        """The formatted score."""
        value = self.score["value"] if self.score else None
        if value and self.style == ".0%":
            return wording.percent(value, 0)
        # A real value never shows as 0.
        hidden = value and not float(self.write(value))
        return wording.number(value) if hidden else self.write(value)

    def write(self, value: float | None) -> str:
        """Format a number in the column's style."""
        return "–" if value is None else format(value, self.style)

    @property
    def mark(self) -> str:
        """The symbol for the verdict against the reference."""
        return wording.MARKS.get(self.verdict, "")


class Table(NamedTuple):
    """Columns, and a row of cells for each model."""

    columns: list[Column]
    rows: dict[str, list[Cell]]

    @property
    def groups(self) -> list[tuple[Column, int]]:
        """Each group's first column, and its number of columns."""
        runs = [list(run) for _, run in groupby(self.columns, lambda column: column.group)]
        return [(run[0], len(run)) for run in runs]


def tables(results: Results) -> Iterator[Table]:
    """Lay the scores out in tables, with as many groups of columns side by side as fit."""
    yield from _tables(results)
    for k in dict.fromkeys(row["k"] for row in results.cutoffs):
        for table in _tables(Results(select(results.cutoffs, k=k))):
            yield table._replace(
                columns=[c._replace(group=f"{c.group}, at {k}") for c in table.columns]
            )


def _tables(results: Results) -> Iterator[Table]:
    packed: list[list[Column]] = [[]]
    for group in _groups(results):
        rates = group[0].group == "Ratings"
        if packed[-1] and (rates or len(packed[-1]) + len(group) > _WIDEST):
            packed.append([])
        packed[-1] += group
    for columns in packed:
        cells = {m: [_cell(results, m, column) for column in columns] for m in results.models}
        yield Table(columns, {m: row for m, row in cells.items() if any(c.score for c in row)})


def _groups(results: Results) -> list[list[Column]]:
    groups: dict[str, dict[str, Column]] = {}
    subsets = {row["subset"] for row in results.scores if row["queries"]}
    for row in results.scores:
        subset, metric = row["subset"], row["metric"]
        # A subset that is empty, or that holds everything, says nothing of its own.
        if subset != "all" and (len(subsets) < 3 or metric == "seen"):
            continue
        group, size = subset.capitalize(), wording.count(row["queries"], "query")
        if not row["k"]:
            group, size = "Ratings", wording.count(row["editors"], results.say("editor"))
        elif metric == "seen":
            group, size = "List", ""
        elif metric.startswith("ips_"):
            group, size = f"{group}, by propensity", f"effective size {row['editors']:,}"
        column = Column(group, size, wording.label(metric), subset, metric)
        groups.setdefault(group, {})[metric] = column
    order = sorted(groups, key=lambda g: (g == "Ratings", "propensity" in g, g == "List"))
    return [list(groups[g].values()) for g in order if g != "List" or "resurfacing" in subsets]


def _cell(results: Results, model: str, column: Column) -> Cell:
    where = {"subset": column.subset, "metric": column.metric}
    rivals = [row["value"] for row in select(results.scores, **where) if row["value"] is not None]
    score = results.score(model, **where)
    top = (min if column.metric in ERRORS else max)(rivals, default=None)
    best = bool(score and top and score["value"] == top and column.metric != "seen")
    versus = select(results.comparisons, kind="reference", model=model, **where)
    folds = [
        r["value"] for r in select(results.folds, model=model, **where) if r["value"] is not None
    ]
    spread = (min(folds), max(folds)) if folds else None
    style = ".0%" if column.metric == "seen" else ".3f" if max(rivals, default=0) >= 0.1 else ".4f"
    return Cell(
        score, versus[0]["verdict"] if versus else "", best and len(rivals) > 1, spread, style
    )


def legend(results: Results) -> str:
    """A sentence that explains the marks."""
    versus = select(results.comparisons, kind="reference")
    if not versus:
        return ""
    # Lists come first and ratings last, and each have one reference.
    first, last = versus[0]["reference"], versus[-1]["reference"]
    against = first if first == last else f"{first} (for MSE, {last})"
    return f"Against {against} on the same queries: ▲ better, ▼ worse, ≈ can't tell."


def as_text(table: Table) -> str:
    """Render a table as aligned plain text."""
    widths = [
        max(len(column.label), *(len(row[i].text) for row in table.rows.values()))
        for i, column in enumerate(table.columns)
    ]
    margin = max(map(len, table.rows))
    lines = [[""], [""], [""], *([model] for model in table.rows)]
    start = 0
    for first, count in table.groups:
        span = range(start, start := start + count)
        body = [
            " ".join(table.columns[i].label.rjust(widths[i]) + " " for i in span),
            *(
                " ".join(row[i].text.rjust(widths[i]) + (row[i].mark or " ") for i in span)
                for row in table.rows.values()
            ),
        ]
        block = [first.group, first.size, *body]
        for line, text in zip(lines, block, strict=True):
            line.append(text.ljust(max(map(len, block))))
    return "\n".join(
        "│".join([line[0].ljust(margin + 1), *line[1:]]).replace("│", "│ ").rstrip()
        for line in lines
    )


def as_markdown(table: Table) -> str:
    """Render as Markdown, with a table per group of columns, since the Prefect UI is narrow."""
    parts = []
    for first, _ in table.groups:
        own = [i for i, column in enumerate(table.columns) if column.group == first.group]
        header = [first.group + (first.size and f" ({first.size})")]
        rows = [header + [table.columns[i].label for i in own]]
        rows += [
            [m, *(f"{r[i].mark} {r[i].text}".strip() for i in own)] for m, r in table.rows.items()
        ]
        parts.append(markdown(rows))
    return "\n\n".join(parts)


def markdown(rows: Sequence[Sequence[str]]) -> str:
    """Render rows as a Markdown table, with the first as its header."""
    header, *body = [[escaped(cell) for cell in row] for row in rows]
    rule = ["---", *["--:"] * (len(header) - 1)]
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, rule, *body])


def escaped(text: str) -> str:
    """Text that Markdown shows as it is."""
    # An underscore inside a word is no markup.
    return re.sub(
        r"[\\`*\[\]<>&|!~$\r\n]|(?<![^\W_])_|_(?![^\W_])", lambda c: f"&#{ord(c[0])};", text
    )
