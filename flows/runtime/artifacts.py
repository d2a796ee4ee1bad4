"""What a run's page in the Prefect UI shows: the funnel, the scores and the main plot."""

import time
from base64 import b64encode
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from prefect.artifacts import (
    create_markdown_artifact,
    create_progress_artifact,
    update_progress_artifact,
)

from flows.runtime.result import RunResult
from wikirecs.report import charts, drawing, text
from wikirecs.runtime import progress
from wikirecs.scoring import tables, wording
from wikirecs.scoring.results import Results


def publish(result: RunResult) -> None:
    """Add a finished run's artifacts to the current flow run."""
    if log := result.log:
        _show("cleaning-funnel", text.totals(log), tables.markdown(text.funnel_rows(log)))
    if scores := result.scored:
        results, report = scores.results, result.report
        _show(
            "scores",
            text.totals(scores.facts.log),
            *map(tables.escaped, wording.verdict(results)),
            _main_plot(results),
            *map(tables.as_markdown, tables.tables(results)),
            tables.escaped(tables.legend(results)),
            f"The report is at {tables.escaped(str(report))}" if report else "",
        )
    if findings := result.findings:
        _show("audit", *map(tables.escaped, text.findings(findings).splitlines()))
    if toml := result.record.notes.get("toml"):
        _show("tuned-settings", "\n".join(f"    {line}" for line in toml.splitlines()))


@contextmanager
def progress_bar(
    terminal: progress.Display | None, description: str, total: float
) -> Iterator[progress.Advance]:
    """A bar on the run's page, for work that lasts more than a few seconds."""
    done, shown = 0.0, time.monotonic()
    artifact: Any = None

    with ExitStack() as stack:
        also = stack.enter_context(terminal(description, total)) if terminal else None

        def advance(amount: float) -> None:
            nonlocal done, shown, artifact
            done += amount
            if also:
                also(amount)
            if time.monotonic() - shown > 3:
                shown, percent = time.monotonic(), min(100 * done / max(total, 1), 100)
                if artifact:
                    update_progress_artifact(artifact, percent, description)
                else:
                    artifact = create_progress_artifact(percent, description=description)

        yield advance
    if artifact:
        update_progress_artifact(artifact, 100, description)


def _show(key: str, *paragraphs: str) -> None:
    create_markdown_artifact("\n\n".join(filter(None, paragraphs)), key=key)


def _main_plot(results: Results) -> str:
    with drawing.styled():
        plot = charts.trade_off(results) or next(charts.recall_curves(results), None)
        png = b64encode(drawing.png(plot)).decode() if plot else ""
    return png and f"![The main plot](data:image/png;base64,{png})"
