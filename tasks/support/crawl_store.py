"""The crawled data that the lake stores for one wiki. Use it only under that wiki's lock."""

from collections import defaultdict
from collections.abc import Mapping
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any

import pyarrow as pa

from data_lake.files import digest
from data_lake.lake import Lake
from data_lake.outputs import Output, Recipe
from tasks.support.source import CrawlFacts
from wikirecs.data import edits
from wikirecs.io import parquet
from wikirecs.sources.api.spans import Span, gaps

# None of these can be rebuilt, since a wiki's past changes.
CHANGES, FETCH, CRAWL = STAGES = "changes", "fetch", "crawl"

# In a fetch: the spans in which it has every edit of an editor, and their name if it is new.
HELD = "held.parquet"
HELD_SCHEMA = pa.schema(
    {"editor_id": pa.string(), "editor": pa.string(), "start": pa.int64(), "end": pa.int64()}
)


class CrawlStore:
    """One wiki's stored recent changes, fetched edits and finished crawls.

    `request` is the hash of the crawl being made, and `base` the imported files that it continues.
    """

    def __init__(self, lake: Lake, wiki: str, request: str, base: tuple[Output, ...]) -> None:
        self.lake, self.wiki, self.request, self.base = lake, wiki, request, base
        self.end = 0
        listed = {
            stage: [o for o in lake.outputs(stage) if o.manifest.settings["wiki"] == wiki]
            for stage in STAGES
        }
        self.crawls, self._fetched = listed[CRAWL], listed[CHANGES] + listed[FETCH]
        self._number = max(map(_number, self._fetched), default=0)

    def settle_end(self, midnight: int, refresh: bool) -> int:
        """Set and return the crawl's end time. With `refresh`, it is at least `midnight`.

        It is where this request's last crawl ended, finished or not; else where the wiki's did.
        """
        recipes = [output.manifest.settings for output in self._fetched]
        ends = [(settings["request"], settings["for_end"]) for settings in recipes]
        for output in self.crawls:
            request = {k: v for k, v in output.manifest.settings.items() if k != "end"}
            ends.append((digest(request), CrawlFacts.of(output).end))
        own = [end for request, end in ends if request == self.request]
        last = max(own or [end for _, end in ends] or [midnight])
        self.end = max(last, midnight) if refresh else last
        return self.end

    def finished(self, request: Mapping[str, Any]) -> tuple[Output, tuple[Output, ...]] | None:
        """The stored crawl for `request` and its parts, if all of them are undamaged."""
        for output in reversed(self.crawls):
            if output.manifest.settings == request:
                keys = _fetches(output)
                parts = [part for key in keys if (part := self.lake.get(key))]
                if len(parts) == len(keys) and self.lake.get(output.key):
                    return output, (*self.base, *parts)
        return None

    @cached_property
    def undamaged(self) -> dict[str, list[Output]]:
        """The changes and fetches that pass their checksums, by stage, in the order fetched."""
        undamaged = sorted((o for o in self._fetched if self.lake.get(o.key)), key=_number)
        return {s: [o for o in undamaged if o.manifest.stage == s] for s in (CHANGES, FETCH)}

    def overlapping(self, stage: str, span: Span) -> list[Output]:
        """The undamaged outputs of `stage` whose time spans overlap `span`."""
        spans = {output: span_of(output) for output in self.undamaged[stage]}
        return [o for o, own in spans.items() if own.start < span.end and span.start < own.end]

    def parts(self, span: Span) -> tuple[Output, ...]:
        """The outputs with the edits of `span`: the base, then the fetches that overlap it."""
        return (*self.base, *self.overlapping(FETCH, span))

    def files(self, span: Span) -> list[Path]:
        """The edit files of `parts(span)`."""
        return [part.path / edits.FILE for part in self.parts(span)]

    def editors(self, span: Span) -> tuple[dict[str, list[Span]], dict[str, str]]:
        """The spans that were fetched for each editor, and the latest names."""
        spans: dict[str, list[Span]] = defaultdict(list)
        names = {}
        for output in self.overlapping(FETCH, span):
            columns = parquet.read_table(output.path / HELD).to_pydict().values()
            for editor_id, name, start, end in zip(*columns, strict=True):
                known = spans[editor_id]
                # Merging adjacent spans keeps the list short after a year of nightly crawls.
                if known and known[-1].end == start:
                    start = known.pop().start
                known.append(Span(start, end))
                if name:
                    names[editor_id] = name
        return spans, names

    def named(self) -> dict[str, tuple[str, str]]:
        """The id and wiki's spelling of each editor name that earlier crawls were given.

        The editor may since have been renamed.
        """
        return {name: found for o in self.crawls for name, found in CrawlFacts.of(o).named.items()}

    def former_bots(self, start: int) -> tuple[set[str], int]:
        """The bots that earlier crawls found in the rights log, and the time to read it from."""
        facts = [f for f in map(CrawlFacts.of, self.crawls) if f.former_bots is not None]
        unread = gaps(Span(start, self.end), (Span(f.start, f.end) for f in facts))
        since = unread[-1].start if unread else self.end
        return {name for found in facts for name in found.former_bots or ()}, since

    def titles_checked(self, dumped: list[Span]) -> int:
        """A time up to which the stored titles reflect every page move."""
        base, keys = [o.content for o in self.base], {o.key for o in self.undamaged[FETCH]}
        complete: list[int] = [
            CrawlFacts.of(crawl).end
            for crawl in self.crawls
            if crawl.manifest.settings["base"] == base and keys.issuperset(_fetches(crawl))
        ]
        loaded: list[int] = [
            output.manifest.settings["for_end"] for output in self.undamaged[FETCH]
        ]
        return max(complete or [min([self.end, *loaded, *(span.end for span in dumped)])])

    def add(self, stage: str, span: Span, tables: Mapping[str, pa.Table]) -> None:
        """Store `tables`, by file name, as a new output of `stage` that covers `span`."""

        def make(folder: Path) -> dict[str, int]:
            for name, table in tables.items():
                parquet.write_table(folder / name, table)
            return span._asdict()

        self._number += 1
        settings = {
            "wiki": self.wiki,
            "number": self._number,
            "fetched": datetime.now(UTC).isoformat(),
            "request": self.request,
            "for_end": self.end,
        }
        outputs = self.undamaged[stage]
        outputs.append(self.lake.build(Recipe(stage, settings, label=self.wiki), make).output)


def span_of(output: Output) -> Span:
    """The span of time that stored changes or a stored fetch covers."""
    return Span(**output.facts)


def _fetches(crawl: Output) -> list[str]:
    """The keys of a crawl's inputs, after those of its base."""
    keys = [entry["key"] for entry in crawl.manifest.inputs.values()]
    return keys[len(crawl.manifest.settings["base"]) :]


def _number(output: Output) -> int:
    return int(output.manifest.settings["number"])
