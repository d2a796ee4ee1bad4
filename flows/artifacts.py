"""What a run's page in the Prefect UI shows: the funnel, the scores and the main plot."""

from base64 import b64encode

from prefect.artifacts import create_markdown_artifact

from data_lake.lake import Lake
from data_lake.runs import Record
from flows import outcome
from wikirecs.report import charts, drawing, text
from wikirecs.scoring import tables, wording
from wikirecs.scoring.results import Results


def publish(lake: Lake, record: Record) -> None:
    if log := outcome.log_facts(lake, record):
        _show("cleaning-funnel", text.totals(log), tables.markdown(text.funnel_rows(log)))
    if scores := outcome.output_of(lake, record, "score"):
        results, report = Results.load(scores.path), outcome.output_of(lake, record, "report")
        _show(
            "scores",
            text.totals(scores.facts["log"]),
            *map(tables.escaped, wording.verdict(results)),
            _main_plot(results),
            *map(tables.as_markdown, tables.tables(results)),
            tables.escaped(tables.legend(results)),
            f"The report is at {tables.escaped(str(report.path))}/report.html" if report else "",
        )
    if findings := outcome.findings_of(lake, record):
        _show("audit", *map(tables.escaped, text.findings(findings).splitlines()))
    if toml := record.notes.get("toml"):
        _show("tuned-settings", "\n".join(f"    {line}" for line in toml.splitlines()))


def _show(key: str, *paragraphs: str) -> None:
    create_markdown_artifact("\n\n".join(filter(None, paragraphs)), key=key)


def _main_plot(results: Results) -> str:
    with drawing.styled():
        plot = charts.trade_off(results) or next(charts.recall_curves(results), None)
        png = b64encode(drawing.png(plot)).decode() if plot else ""
    return png and f"![The main plot](data:image/png;base64,{png})"
