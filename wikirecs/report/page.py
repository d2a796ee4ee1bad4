"""Putting the report together: one HTML file that works offline, and one text file."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import tomli_w

from wikirecs.report import charts, drawing, inspector, rating_charts, text
from wikirecs.report.context import ReportContext
from wikirecs.report.templating import fill
from wikirecs.runtime.clock import to_minute
from wikirecs.scoring import ratings, tables, verdict
from wikirecs.scoring.outcomes import Fold, Outcomes
from wikirecs.scoring.results import Results

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def write_report(folder: Path, results: Results, fold: Fold, context: ReportContext) -> None:
    """Write `report.html` and `results.txt`. Examples are from `fold`; figures are pooled."""
    (folder / "report.html").write_text(render(results, fold, context), encoding="utf-8")
    parts = [
        context.alarm,
        text.funnel(context.log),
        text.scores(results, context.faults, context.exported_only),
        text.findings(context.findings) if context.findings else "",
        f"Snapshot {', '.join(context.snapshots)}; scores {context.scores_version}.",
        f"Settings that differ from the defaults:\n\n{tomli_w.dumps(context.settings)}",
    ]
    (folder / "results.txt").write_text("\n\n".join(filter(None, parts)), encoding="utf-8")


def render(results: Results, fold: Fold, context: ReportContext) -> str:
    """The report, as one HTML page."""
    split, colours = fold.split, drawing.colours(results.models)
    rules, k = split.snapshot.rules, context.score.length
    wiki = context.log.wiki
    outcomes = (
        Outcomes.pool([Outcomes.of(fold)])
        if not rules.single or split.ratings is not None
        else None
    )
    positive = results.figure("positive_rating") or 0
    if outcomes and not positive and "lowest_rating" in outcomes.columns:
        positive = ratings.positive_rating(outcomes, context.score.positive_rating)
    with ThreadPoolExecutor(1) as pool, drawing.styled():
        inspection = pool.submit(inspector.inspect, fold, results, context.article_url, positive)
        figures = {
            "trade_off": [charts.trade_off(results), charts.trade_off(results, width=4)],
            "curves": charts.recall_curves(results),
            "distributions": charts.distributions(split.fit, wiki),
            "nights": charts.nights(context.nights, results.models),
        }
        if outcomes:
            figures["errors"] = rating_charts.squared_errors(outcomes, split.fit, colours, wiki)
            figures["roc"] = rating_charts.roc_curves(outcomes, split.fit, positive, colours, wiki)
            if not rules.single:
                figures["gains"] = rating_charts.gain_curves(
                    outcomes, split.fit.catalogue, k, colours
                )
        drawn = {name: _drawn(panels) for name, panels in figures.items()}
    return fill(
        "report.html",
        results=results,
        context=context,
        split=split.name,
        rules=rules,
        periods=list(map(to_minute, rules.periods)),
        k=k,
        positive=positive,
        colours=colours,
        charts=drawn,
        totals=text.totals(context.log),
        say=results.say,
        funnel=text.funnel_rows(context.log),
        headlines=[*verdict.headlines(results)],
        winners=verdict.winners(results),
        remarks=[
            *verdict.remarks(results),
            *text.fault_sentences(context.faults, context.exported_only, wiki),
        ],
        slice_names=partial(verdict.slice_names, results),
        all_settings=tomli_w.dumps(context.all_settings),
        tables=list(tables.tables(results)),
        legend=tables.legend(results),
        inspection=inspection.result(),
        top=inspector.TOP,
        has_catalogue=bool(split.content),
        finding=text.finding,
        settings=tomli_w.dumps(context.settings),
    )


def _drawn(panels: "Iterable[Axes | None]") -> list[str]:
    return [drawing.svg(axes) for axes in panels if axes]
