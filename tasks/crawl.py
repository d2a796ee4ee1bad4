"""The crawl stage: a wiki → edits."""

import logging
import time
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow as pa

from data_lake.files import digest
from data_lake.lake import Built, Lake
from data_lake.outputs import Output, Recipe
from tasks.support.crawl_store import CRAWL, CrawlStore
from tasks.support.source import CrawlFacts, Source
from tasks.support.task import task
from wikirecs.evaluation import exports
from wikirecs.io import parquet
from wikirecs.runtime.clock import DAY, to_datetime, to_iso, to_time
from wikirecs.sources.api.settings import CrawlSettings
from wikirecs.sources.api.spans import Bounds

log = logging.getLogger("wikirecs.crawl")


@task(name="crawl", retries=2)
def crawl(
    lake: Lake,
    settings: CrawlSettings,
    max_visits: int,
    refresh: bool = False,
    base: tuple[Output, ...] = (),
    keep: Sequence[str] = (),
    now: datetime | None = None,
    texts: int = 0,
) -> Source:
    """The edits of a sample of a wiki's editors, up to a UTC midnight.

    That midnight stays as it is until `refresh` moves it to the last one before `now`. Reading
    stops for an editor with more than `max_visits` visits. `base` holds imported dumps of the same
    wiki, and what they span is not fetched. Bots are not read, unless `keep` names them. The
    announced time allows for reading `texts` revisions afterwards.
    """
    started, moment = time.perf_counter(), to_time(now or datetime.now(UTC))
    wiki = settings.api_url
    request = {
        **settings.model_dump(exclude={"contact", "requests_per_minute", "minutes"}),
        "wiki": wiki,
        "editors": sorted(set(settings.editors)),
        "max_visits": max_visits,
        "base": [output.content for output in base],
    } | ({"keep": sorted(set(keep))} if keep else {})
    request |= {"minutes": settings.minutes} if settings.minutes else {}
    lock = f"wiki.{digest(wiki)}"
    with lake.lock(lock, wait=False) as free:
        if not free:
            log.info("Another run is crawling %s into this lake. Waiting for it.", wiki)
    with lake.lock(lock):
        store = CrawlStore(lake, wiki, digest(request), base)
        end = store.settle_end(moment // DAY * DAY, refresh)
        request["end"] = to_iso(end)
        if finished := store.finished(request):
            output, parts = finished
            step = Built(output, True, time.perf_counter() - started)
            if CRAWL in lake.forced:
                # Read the wiki again into a scratch lake, only to see whether it says the same.
                with TemporaryDirectory() as scratch:
                    empty, then = Lake.open(scratch), to_datetime(end)
                    fresh = crawl.fn(empty, settings, max_visits, base=base, keep=keep, now=then)
                    matched = _edits(fresh).equals(_edits(Source(parts, output)))
                step = Built(output, False, time.perf_counter() - started, "forced", matched)
            return Source(parts, output, (step,))

        # Only now, so that reusing a crawl doesn't pay for importing requests.
        from tasks.support.fetch import fetch
        from wikirecs.sources.api.texts import PER_REQUEST

        bounds = Bounds.ending(end, settings)
        text_requests = 2 * -(-texts // PER_REQUEST)  # Each may need its parent too.
        tables, facts = fetch(store, settings, bounds, max_visits, keep, moment, text_requests)

        def make(folder: Path) -> dict[str, Any]:
            for name, table in tables.items():
                parquet.write_table(folder / name, table)
            periods = {"dev_start": bounds.dev_start, "test_start": bounds.test_start}
            return CrawlFacts(**bounds.history._asdict(), **periods, **facts).as_json()

        parts = store.parts(bounds.history)
        inputs = {f"part {number}": part for number, part in enumerate(parts)}
        built = lake.build(Recipe(CRAWL, request, inputs, label=wiki), make)
    return Source(parts, built.output, (replace(built, seconds=time.perf_counter() - started),))


def _edits(source: Source) -> pa.Table:
    return pa.concat_tables(exports.edits(source.log)).sort_by("revision")
