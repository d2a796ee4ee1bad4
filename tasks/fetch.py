"""Filling the gaps in what the lake holds of a wiki, saving as it goes."""

import logging
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

import pyarrow as pa

from tasks.holdings import CHANGES, FETCH, HELD, HELD_SCHEMA, Holdings
from wikirecs import edits, parquet, progress
from wikirecs.cleaning.rules import is_bot_name
from wikirecs.clock import DAY, HOUR, SECOND, to_iso
from wikirecs.errors import InputError
from wikirecs.sources.api import changes, contributions, plan, site, stored
from wikirecs.sources.api.client import Client, Json
from wikirecs.sources.api.settings import CrawlSettings
from wikirecs.sources.api.spans import CHANGES_KEPT, OVERLAP, Bounds, Span, gaps, merged

log = logging.getLogger("wikirecs.crawl")

Item = TypeVar("Item")


def fetch(
    holdings: Holdings, settings: CrawlSettings, bounds: Bounds, max_visits: int, now: int
) -> tuple[pa.Table, dict[str, Any]]:
    """Fetch what the crawl lacks, and return its roster and facts."""
    history, dumped = bounds.history, _dumped(holdings)
    with Client(settings) as client:
        wiki = site.describe(client)
        known = holdings.named()
        known |= site.find_editors(client, sorted(set(settings.editors) - set(known)))
        named = {name: known[name] for name in sorted(settings.editors)}
        sample = _sample(holdings, client, wiki, bounds.sample, settings.sample_edits, now)
        chosen = dict(named.values()) | sample.names
        if not chosen:
            raise InputError(
                f"{client.url} lists no article edits by registered editors from "
                f"{to_iso(bounds.sample.start)} to {to_iso(bounds.sample.end)}. Name editors in "
                "crawl.editors, import a dump, or, if those dates are old, add --refresh."
            )

        held, names = holdings.editors(history)
        bots = {e for e in chosen if e in wiki.bots or is_bot_name(names.get(e, chosen[e]))}
        people = sorted(chosen.keys() - bots, key=int)
        lacking = {e: found for e in people if (found := gaps(history, held[e] + dumped))}
        # Counted afresh each time, since a sliding window can bring an editor back under the cap.
        heavy = stored.over_cap(holdings.files(history), lacking, history, max_visits)
        jobs = plan.plan_jobs({e: lacking[e] for e in lacking if e not in heavy}, history)
        _read(holdings, client, wiki, jobs, sample, names, history, max_visits)
        _retitle(holdings, client, dumped)

    held, names = holdings.editors(history)
    ids = sorted(chosen, key=int)
    present = [names.get(e, chosen[e]) for e in ids]
    roster = {
        "editor_id": ids,
        "editor": present,
        "bot": [e in bots or is_bot_name(name) for e, name in zip(ids, present, strict=True)],
        "capped": [e not in bots and bool(gaps(history, held[e] + dumped)) for e in ids],
    }
    counts = {"editors": len(ids), "bots": sum(roster["bot"]), "capped": sum(roster["capped"])}
    return pa.table(roster), {"article_url": wiki.article_url, **counts, "named": named}


def _dumped(holdings: Holdings) -> list[Span]:
    """The spans that dumps hold for every editor."""
    files = [output.path / edits.FILE for output in holdings.base]
    # The lull between one month's last edit and the next month's first is no gap.
    return merged(filter(None, map(stored.span_of, files)), slack=HOUR)


def _sample(
    holdings: Holdings, client: Client, wiki: site.Site, span: Span, size: int, now: int
) -> changes.Sample:
    def held() -> pa.Table:
        files = [output.path / changes.FILE for output in holdings.touching(CHANGES, span)]
        return pa.concat_tables([changes.SCHEMA.empty_table(), *map(parquet.read_table, files)])

    for gap in gaps(span, (Span(**output.facts) for output in holdings.sound[CHANGES])):
        wanted = size - len(changes.within(held(), Span(gap.end, span.end)))
        if wanted <= 0:
            break
        if gap.start < now - CHANGES_KEPT - DAY:
            log.warning("The wiki may have dropped changes as old as this crawl's. Add --refresh.")
        longest = plan.roughly(wanted / wiki.rows_per_reply * client.interval)
        log.info("Sampling editors from up to %s changes takes %s.", f"{wanted:,}", longest)
        end = gap.end
        with progress.track("Sampling editors", wanted) as advance:
            for chunk in _checkpoints(changes.read_changes(client, gap, wanted, advance)):
                start, rows = chunk[-1][0], [row for _, rows in chunk for row in rows]
                # Nothing at all is not worth keeping, and would fix the bounds of a failed crawl.
                if rows or holdings.touching(CHANGES, span):
                    table = pa.Table.from_pylist(rows, changes.SCHEMA)
                    holdings.add(CHANGES, Span(start, end), {changes.FILE: table})
                    end = start
    return changes.sample_of(held(), span, size)


def _read(
    holdings: Holdings,
    client: Client,
    wiki: site.Site,
    jobs: list[plan.Job],
    sample: changes.Sample,
    names: dict[str, str],
    history: Span,
    max_visits: int,
) -> None:
    if not jobs:
        return
    requests = {
        (job.editor_id, job.gap): 1 / wiki.editors_per_request
        + plan.likely_edits(job, sample.rates.get(job.editor_id, 0), max_visits)
        / wiki.rows_per_reply
        for job in jobs
    }
    total, editors = sum(requests.values()), len({job.editor_id for job in jobs})
    likely = plan.roughly(total * max(client.interval, client.seconds))
    log.info(
        f"Reading {editors:,} editors is likely to take {likely} (some {total:,.0f} requests). "
        "If it is interrupted, the next run resumes it."
    )
    tags = stored.tags_in_overlap(holdings.files(history), jobs)

    def readings() -> Iterator[contributions.Reading]:
        with progress.track("Reading edits", total) as advance:
            for read in contributions.read_jobs(client, jobs, max_visits, wiki.editors_per_request):
                yield read
                if read.last:
                    advance(requests[read.job.editor_id, read.job.gap])

    reached: dict[tuple[str, Span], int] = {}
    for chunk in _checkpoints(readings()):
        rows, spans, news = [], defaultdict(list), {}
        for read in chunk:
            editor, gap = key = read.job.editor_id, read.job.gap
            rows += [row for row in read.rows if tags.get(row["revision"]) != row["tags"]]
            # A fetch vouches only for its own part of the gap, so that losing another is noticed.
            span = Span(max(read.since, gap.start), reached.get(key, gap.end))
            reached[key] = span.start
            spans[editor].append(span)
            if read.name and read.name != names.get(editor):
                news[editor] = names[editor] = read.name
        held = [
            {"editor_id": editor, "editor": news.get(editor), **span._asdict()}
            for editor in spans
            for span in merged(spans[editor])
        ]
        _add_edits(holdings, rows, held)


def _retitle(holdings: Holdings, client: Client, dumped: list[Span]) -> None:
    since = holdings.titles_checked()
    if since is None:
        since = min([holdings.end, *(span.end for span in dumped[-1:])])
    titles = site.new_titles(client, since - OVERLAP)
    if rows := stored.retitled(holdings.files(Span(0, 2**62)), titles):
        _add_edits(holdings, rows, [])


def _add_edits(holdings: Holdings, rows: list[Json], held: list[Json]) -> None:
    times = [row["timestamp"] for row in rows]
    starts = times + [span["start"] for span in held]
    ends = [time + SECOND for time in times] + [span["end"] for span in held]
    tables = {
        edits.FILE: pa.Table.from_pylist(rows, contributions.SCHEMA),
        HELD: pa.Table.from_pylist(held, HELD_SCHEMA),
    }
    holdings.add(FETCH, Span(min(starts), max(ends)), tables)


def _checkpoints(items: Iterable[Item]) -> Iterator[list[Item]]:
    """Chunks to save: a kill loses a tenth of the time so far, and a minute at most."""
    chunk: list[Item] = []
    started = saved = time.monotonic()
    try:
        for item in items:
            chunk.append(item)
            if (now := time.monotonic()) - saved > min(max((now - started) / 10, 2), 60):
                full, chunk, saved = chunk, [], now
                yield full
    except (Exception, KeyboardInterrupt):
        if chunk:
            yield chunk
        raise
    if chunk:
        yield chunk
