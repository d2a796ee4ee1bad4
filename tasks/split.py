"""The split stage: visits → snapshot."""

import shutil
from functools import lru_cache
from pathlib import Path

from data_lake.files import share
from data_lake.lake import Lake
from tasks.catalogue import StoredCatalogue
from tasks.clean import CleanedLog
from tasks.support.code_versions import code_of
from tasks.support.outputs import StageOutput
from tasks.support.task import task
from wikirecs.catalogue.join import join
from wikirecs.data import page_content
from wikirecs.data.summary import LogSummary, Summary
from wikirecs.data.visit_files import read_visits
from wikirecs.io.parquet import write_table
from wikirecs.splits.context import SplitContext
from wikirecs.splits.protocols import make_snapshot
from wikirecs.splits.settings import SplitSettings
from wikirecs.splits.snapshot import Snapshot, SplitName
from wikirecs.splits.split import Split


class SnapshotFacts(Summary):
    """The summary of a snapshot's log."""

    log: LogSummary
    # Whether the protocol keeps the order of visits.
    ordered: bool


class StoredSnapshot(StageOutput[SnapshotFacts], stage="split"):
    """One fold's train, dev and test, with their queries."""

    def open(self, on: SplitName) -> Split:
        """Its dev or its test."""
        return open_split(self.path, on)


@task(name="split", retries=1, distributed=True)
def split(
    lake: Lake,
    visits: CleanedLog,
    catalogue: StoredCatalogue | None,
    settings: SplitSettings,
    fold: int,
) -> StoredSnapshot:
    """Freeze one fold's train, dev and test, with any catalogue."""

    def make(folder: Path) -> SnapshotFacts:
        log = read_visits(visits.path)
        log = join(log, visits.facts, catalogue.open()) if catalogue else log
        snapshot = make_snapshot(SplitContext(log, settings, fold, visits.facts, visits.path))
        snapshot.save(folder)
        shutil.copyfile(visits.path / "editors.parquet", folder / "editors.parquet")
        if catalogue:
            write_table(folder / "pages.parquet", log.catalogue.pages)
            share(catalogue.path / page_content.FOLDER, folder / page_content.FOLDER)
        else:
            shutil.copyfile(visits.path / "pages.parquet", folder / "pages.parquet")
        return SnapshotFacts(log=visits.facts, ordered=snapshot.rules.ordered)

    return StoredSnapshot.build(
        lake,
        make,
        settings={"split": settings.model_dump(), "fold": fold},
        inputs={"visits": visits.output} | ({"catalogue": catalogue.output} if catalogue else {}),
        code=code_of(__name__, make_snapshot)
        | (code_of("tasks.catalogue", join) if catalogue else {}),
        label=f"fold {fold}" if fold else "",
    )


@lru_cache(maxsize=1)  # Tasks that follow each other in one process mostly share their snapshot.
def open_split(folder: Path, on: SplitName) -> Split:
    """Load a snapshot's dev or test."""
    opened = Split(Snapshot.load(folder), on)
    opened.require_queries()
    return opened
