"""The clean stage: edits → visits."""

from pathlib import Path

from data_lake.lake import Lake
from tasks.support.code_versions import code_of
from tasks.support.outputs import StageOutput
from tasks.support.source import Source
from tasks.support.task import task
from wikirecs.cleaning import clean as cleaning
from wikirecs.cleaning.settings import CleanSettings
from wikirecs.data.summary import LogSummary, Ties


class CleanedLog(StageOutput[LogSummary], stage="clean"):
    """Visits, the names of their editors and pages, and the accounts that were removed."""


@task(name="clean", retries=1)
def clean(lake: Lake, source: Source, settings: CleanSettings, ties: Ties) -> CleanedLog:
    """Remove bots, IPs and tool-assisted edits, and collapse bursts into visits.

    `ties` says whether edits with equal times have an order, which bursts depend on.
    """

    def make(folder: Path) -> LogSummary:
        order = ties if source.describe(LogSummary()).has_times else "file"
        return source.describe(cleaning.clean(source.log, settings, folder, order))

    parts = {f"edits {number}": part for number, part in enumerate(source.parts, 1)}
    return CleanedLog.build(
        lake,
        make,
        settings={"clean": settings.model_dump(), "split": {"ties": ties}},
        inputs=parts | ({"crawl": source.crawl} if source.crawl else {}),
        code=code_of(__name__, "tasks.support.source", cleaning),
    )
