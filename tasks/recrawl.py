"""Forcing a crawl: reading the wiki again, only to see whether it still says the same."""

import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa

from data_lake.lake import Lake
from data_lake.outputs import Output
from tasks.crawl import crawl
from tasks.source import Source
from wikirecs import exports
from wikirecs.clock import to_datetime
from wikirecs.sources.api.settings import CrawlSettings


def recrawl(
    lake: Lake,
    settings: CrawlSettings,
    max_visits: int,
    refresh: bool,
    base: tuple[Output, ...],
    keep: Sequence[str],
) -> Source:
    stored = crawl(lake, settings, max_visits, refresh, base, keep)
    if not stored.steps[0].cached:
        return stored
    assert stored.crawl
    started, end = time.perf_counter(), to_datetime(stored.crawl.facts["end"])
    with TemporaryDirectory() as scratch:
        fresh = crawl(Lake.open(Path(scratch)), settings, max_visits, base=base, keep=keep, now=end)
        matched = _edits(fresh).equals(_edits(stored))
    seconds = time.perf_counter() - started
    step = replace(stored.steps[0], cached=False, seconds=seconds, reason="forced", matched=matched)
    return replace(stored, steps=(step,))


def _edits(source: Source) -> pa.Table:
    return pa.concat_tables(exports.edits(source.log)).sort_by("revision")
