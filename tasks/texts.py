"""The texts stage: a crawl → the wikitext of its editors' latest revisions."""

import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from data_lake.files import digest
from data_lake.lake import Built, Lake
from data_lake.outputs import Output, Recipe
from tasks.support.source import CrawlFacts, Source
from tasks.support.task import task
from wikirecs.io import parquet
from wikirecs.runtime import progress
from wikirecs.sources.api.settings import CrawlSettings
from wikirecs.sources.titles import TitleRules

if TYPE_CHECKING:
    from wikirecs.sources.api.client import Client

log = logging.getLogger("wikirecs.crawl")

# Like crawled edits, these are facts: they depend on no code, and can't be rebuilt.
TEXTS = "texts"
_FILE = "texts.parquet"
# A kill loses at most this many seconds of reading.
_CHECKPOINT = 10


@dataclass(frozen=True)
class Texts:
    """The wanted revisions, and the outputs that hold them and their parents."""

    revisions: tuple[int, ...] = ()
    parts: tuple[Output, ...] = ()
    # What to add to the run's record.
    steps: tuple[Built, ...] = ()

    @property
    def rules(self) -> TitleRules:
        """The wiki's rules for titles, as last read."""
        return TitleRules(**self.parts[-1].facts)

    def read(self, columns: list[str] | None = None) -> pa.Table:
        """The rows of all the parts."""
        return pa.concat_tables(parquet.read_table(p.path / _FILE, columns) for p in self.parts)


@task(name="texts", retries=2)
def fetch_texts(lake: Lake, source: Source, settings: CrawlSettings, count: int) -> Texts:
    """Read the text of `count` of a crawl's revisions and of their parents, unless it is stored."""
    from wikirecs.sources.api import stored, texts

    assert source.crawl
    count = min(count, CrawlFacts.of(source.crawl).most_texts or count)
    wanted, wiki = (
        stored.latest_revisions(source.log, count),
        source.crawl.manifest.settings["wiki"],
    )
    with lake.lock(f"wiki.{digest(wiki)}"):
        store = _TextStore(lake, settings.model_copy(update={"wiki": wiki}))
        if own := store.get(wanted):
            parents = texts.parents_of(Texts(parts=own).read(["revision", "parent"]), wanted)
            own = store.get([*wanted, *parents])
    steps = (store.built.get(part) or Built(part, cached=True, seconds=0) for part in own)
    return Texts(tuple(wanted), own, tuple(steps))


class _TextStore:
    """One wiki's stored texts. Use it only under that wiki's lock."""

    def __init__(self, lake: Lake, settings: CrawlSettings) -> None:
        self.lake, self.settings = lake, settings
        self.built: dict[Output, Built] = {}
        self._holder: dict[int, Output] = {}
        self._rules: TitleRules | None = None
        for part in lake.outputs(TEXTS):
            if part.manifest.settings["wiki"] == settings.wiki and lake.get(part.key):
                self._note(part)

    def get(self, revisions: Sequence[int]) -> tuple[Output, ...]:
        """The outputs that hold these revisions, oldest first. Those it lacks are fetched."""
        if lacking := sorted(set(revisions) - self._holder.keys()):
            from wikirecs.sources.api.client import Client

            with Client(self.settings) as client:
                self._fetch(client, lacking)
        parts = {self._holder[revision] for revision in revisions}
        return tuple(sorted(parts, key=lambda part: part.manifest.created))

    def _fetch(self, client: "Client", revisions: list[int]) -> None:
        from wikirecs.sources.api import plan, texts

        self._rules = self._rules or texts.title_rules(client)
        seconds = -(-len(revisions) // texts.PER_REQUEST) * client.pace
        log.info(f"Reading {len(revisions):,} texts is likely to take {plan.roughly(seconds)}.")
        rows, saved = [], time.monotonic()
        try:
            with progress.track("Reading texts", len(revisions)) as advance:
                for reply in texts.read_texts(client, revisions):
                    rows += reply
                    advance(len(reply))
                    if time.monotonic() > saved + _CHECKPOINT:
                        full, rows, saved = rows, [], time.monotonic()
                        self._save(pa.Table.from_pylist(full, texts.SCHEMA), self._rules)
        finally:
            if rows:
                self._save(pa.Table.from_pylist(rows, texts.SCHEMA), self._rules)

    def _save(self, rows: pa.Table, rules: TitleRules) -> None:
        def make(folder: Path) -> dict[str, Any]:
            parquet.write_table(folder / _FILE, rows)
            return rules._asdict()

        wiki, revisions = self.settings.wiki, digest(rows["revision"].to_pylist())
        built = self.lake.build(
            Recipe(TEXTS, {"wiki": wiki, "revisions": revisions}, label=wiki), make
        )
        self.built[built.output] = built
        self._note(built.output)

    def _note(self, part: Output) -> None:
        revisions = parquet.read_table(part.path / _FILE, ["revision"])["revision"].to_pylist()
        self._holder |= dict.fromkeys(revisions, part)
