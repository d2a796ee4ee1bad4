"""What a run's page in the Prefect UI shows: the report's link, the funnel and the scores."""

import logging
import time
from base64 import b64encode
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any
from urllib.parse import urljoin

import httpx
from prefect.artifacts import (
    create_markdown_artifact,
    create_progress_artifact,
    update_progress_artifact,
)
from prefect.settings import get_current_settings

from flows.runtime.nights import Night, is_night, nightly_scores, nights_of
from flows.runtime.report_server import OWN_HEADER, PREFIX
from flows.runtime.result import RunResult
from tasks.score import Scores
from wikirecs.report import charts, drawing, text
from wikirecs.runtime import progress
from wikirecs.runtime.clock import to_minute
from wikirecs.scoring import tables, wording
from wikirecs.scoring.means import PRIMARY
from wikirecs.scoring.results import select
from wikirecs.scoring.verdict import verdict


def publish(result: RunResult) -> None:
    """Add a finished run's artifacts to the current flow run."""
    link, notes = _report_link(result), result.record.notes
    if link:
        _show("report", link)
    if log := result.log:
        _show("cleaning-funnel", text.totals(log), tables.markdown(text.funnel_rows(log)))
    if scores := result.scored:
        results = scores.results
        with drawing.styled():
            plot = _image(charts.main_plot(results), "The main plot")
        _show(
            "scores",
            f"## {text.heading(results)}",
            link,
            text.totals(scores.facts.log),
            *map(tables.escaped, verdict(results)),
            plot,
            *map(tables.as_markdown, tables.tables(results)),
            tables.escaped(tables.legend(results)),
        )
        if is_night(result.record):
            _show("night", *_night(result, scores))
    if findings := result.findings:
        _show("audit", *map(tables.escaped, text.findings(findings).splitlines()))
    if toml := notes.get("toml"):
        _show(
            "tuned-settings",
            *(tables.escaped(text.tuned(*item)) for item in notes["tuned"].items()),
            "\n".join(f"    {line}" for line in toml.splitlines()),
        )


def announce_report(run: str) -> None:
    """Put the report's address at the top of the run's log, which its page opens with."""
    if _has_reports():
        ui = get_current_settings().ui_url or ""
        logging.getLogger("wikirecs.run").info(
            "The report will be at %s", urljoin(ui, PREFIX + run)
        )


def _report_link(result: RunResult) -> str:
    if result.report and _has_reports():
        # With no host, it also works through a forwarded port.
        return f"**[Open the report]({PREFIX}{result.record.id})**"
    return f"The report is at {tables.escaped(str(result.report))}" if result.report else ""


def _has_reports() -> bool:
    """Whether the server is one of ours, which serves reports."""
    api = get_current_settings().api
    with suppress(httpx.HTTPError):
        if api.url and api.auth_string:
            name, _, password = api.auth_string.get_secret_value().partition(":")
            reply = httpx.head(urljoin(api.url, PREFIX), auth=(name, password), trust_env=False)
            return OWN_HEADER in reply.headers
    return False


def _night(result: RunResult, scores: Scores) -> Iterator[str]:
    """The period, each model's change since the night before, and the trend."""
    night = Night.of(result.record)
    records = nights_of(result.lake, night.series)
    before = next((Night.of(r) for r in reversed(records) if r.id != result.record.id), None)
    start, end = (to_minute(int(time)) for time in scores.facts.period)
    yield f"## Test period: {start} to {end} UTC"
    yield tables.escaped(result.record.error)
    yield (
        f"Changes are since the night whose period ended at {to_minute(before.reading.end)} UTC."
        if before is not None
        else "This is the first night with these settings."
    )
    then = {(r["model"], r["subset"]): r["value"] for r in (before.headline if before else ())}
    for subset, metric in PRIMARY.items():
        table = [[f"{subset.capitalize()}: {wording.label(metric)}", "Tonight", "Before", "Change"]]
        for row in select(night.headline, subset=subset):
            now, old = row["value"], then.get((row["model"], subset))
            change = None if now is None or old is None else now - old
            table.append(
                [row["model"], *map(wording.number, (now, old)), wording.number(change, "+")]
            )
        yield tables.markdown(table) if table[1:] else ""
    if before is not None:
        with drawing.styled():
            trend: Any = next(charts.nights(nightly_scores(records), scores.results.models))
            trend.figure.set_figwidth(6)
            trend.set_position((0.15, 0.18, 0.55, 0.7))
            trend.legend(scores.results.models, loc="upper left", bbox_to_anchor=(1, 1))
            yield _image(trend, "The trend")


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


def _image(plot: Any, name: str) -> str:
    return (
        f"![{name}](data:image/png;base64,{b64encode(drawing.png(plot)).decode()})" if plot else ""
    )
