"""Incremental crawling: fetching what the lake lacks of a wiki, and saving it in checkpoints."""

import logging
import math
import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import Any, TypeVar

import pyarrow as pa

from data_lake.files import digest
from data_lake.outputs import Output
from tasks.support.crawl_store import CHANGES, FETCH, HELD, HELD_SCHEMA, CrawlStore, span_of
from tasks.support.source import FORMER_TITLES, ROSTER
from wikirecs.cleaning.bots import is_bot_name
from wikirecs.data import edits
from wikirecs.errors import InputError
from wikirecs.io import parquet
from wikirecs.runtime import progress
from wikirecs.runtime.clock import DAY, HOUR, SECOND, to_iso
from wikirecs.sources.api import changes, contributions, plan, site, stored, texts
from wikirecs.sources.api.client import Client, Json
from wikirecs.sources.api.settings import CrawlSettings
from wikirecs.sources.api.spans import CHANGES_KEPT, OVERLAP, Bounds, Span, gaps, merged, time_of

log = logging.getLogger("wikirecs.crawl")

_MOST_UNSAVED_ROWS = 300_000
# The share of `crawl.minutes` that edits may take, if texts follow.
_EDITS_SHARE = 0.7

Item = TypeVar("Item", changes.Changes, contributions.Reading)


def fetch(
    store: CrawlStore,
    settings: CrawlSettings,
    bounds: Bounds,
    max_visits: int,
    keep: Collection[str],
    now: int,
    text_requests: int = 0,
) -> tuple[dict[str, pa.Table], dict[str, Any]]:
    """Fetch what the crawl lacks, and return its files and facts.

    The announced time includes `text_requests`, which follow the crawl.
    """
    started, allowed = time.monotonic(), 60 * settings.minutes or math.inf
    files = [output.path / edits.FILE for output in store.base]
    # The pause between one month's last edit and the next month's first is not a gap.
    dumped = merged(map(stored.span_of, files), slack=HOUR)
    with Client(settings) as client:
        checked = {c for crawl in store.crawls for c in crawl.manifest.settings["base"]}
        for dump in store.base:
            if dump.content not in checked:
                _require_same_wiki(client, dump)
        fetcher = _Fetcher(store, client, bounds.history, dumped, max_visits)
        known = store.named()
        known |= site.find_editors(client, sorted(set(settings.editors) - set(known)))
        named = {name: known[name] for name in sorted(settings.editors)}
        sample = fetcher.sample(bounds.sample, settings.sample_edits, now)
        chosen = dict(named.values()) | sample.names
        if not chosen:
            raise InputError(
                f"{client.url} lists no article edits by registered editors from "
                f"{to_iso(bounds.sample.start)} to {to_iso(bounds.sample.end)}. Name editors in "
                "crawl.editors, import a dump, or, if those dates are old, add --refresh."
            )
        ids = sorted(chosen, key=int)
        former, since = store.former_bots(bounds.history.start)
        former |= site.former_bots(client, since)

        def is_bot(editor: str, name: str) -> bool:
            return editor in fetcher.wiki.bots or name in former or is_bot_name(name)

        names = chosen | fetcher.names
        people = [e for e in ids if not is_bot(e, names[e]) or e in keep or names[e] in keep]
        if settings.minutes:
            # Ids are in order of age, and those who are read must be a fair sample.
            first = {editor for editor, _ in named.values()}
            people.sort(key=lambda editor: (editor not in first, digest(editor)))
        deadline = started + allowed * (_EDITS_SHARE if text_requests else 0.95)
        unread = fetcher.read(people, sample.rates, text_requests, deadline)
        ids, people = ([e for e in group if e not in unread] for group in (ids, people))
        former_titles, most_texts = fetcher.follow_moves(bounds.dev_start), None
        if settings.minutes and text_requests:
            most_texts = fetcher.texts_within(started + allowed, bounds.sample)
    names, unfinished = chosen | fetcher.names, fetcher.lacking(people)
    # An editor who was skipped as a bot stays a bot, even if just renamed.
    bots = {e for e in ids if is_bot(e, names[e])} | ({*ids} - {*people})
    roster = {
        "editor_id": ids,
        "editor": [names[editor] for editor in ids],
        "bot": [editor in bots for editor in ids],
        "capped": [editor in unfinished for editor in ids],
    }
    counts = {
        "editors": len(ids),
        "bots": len(bots),
        "capped": len(unfinished),
        "most_texts": most_texts,
    }
    facts = {"article_url": fetcher.wiki.article_url, "named": named, "former_bots": sorted(former)}
    return {ROSTER: pa.table(roster), FORMER_TITLES: former_titles}, facts | counts


def _require_same_wiki(client: Client, dump: Output) -> None:
    """Raise `InputError` unless the wiki has some of a sample of the dump's revisions."""
    times = stored.sample_revisions(dump.path / edits.FILE, texts.PER_REQUEST)
    found = texts.read_revisions(client, list(times), "size")
    if not any(time_of(revision) == times[revision["revid"]] for _, revision in found):
        raise InputError(
            f"{dump.manifest.label} is not a dump of {client.url}, which has none of {len(times)} "
            "revisions sampled from it. Give --edits a dump of that wiki, or leave it out."
        )


class _Fetcher:
    """Fetches the missing parts of one crawl, and adds them to the store."""

    def __init__(
        self, store: CrawlStore, client: Client, history: Span, dumped: list[Span], max_visits: int
    ) -> None:
        self.store, self.client, self.history = store, client, history
        self.dumped, self.max_visits = dumped, max_visits
        self.wiki = site.describe(client)
        self.held, self.names = store.editors(history)

    def lacking(self, editors: Iterable[str]) -> dict[str, list[Span]]:
        """The unfetched time spans of each editor who has any."""
        found = {editor: gaps(self.history, self.held[editor] + self.dumped) for editor in editors}
        return {editor: spans for editor, spans in found.items() if spans}

    def sample(self, span: Span, size: int, now: int) -> changes.Sample:
        """Sample the editors of the last `size` changes in `span`, fetching any missing."""
        for gap in gaps(span, (span_of(o) for o in self.store.overlapping(CHANGES, span))):
            wanted = size - len(self._changes(Span(gap.end, span.end)))
            if wanted <= 0:
                break
            if gap.start < now - CHANGES_KEPT - DAY:
                log.warning("The wiki may no longer list changes this old. Consider --refresh.")
            longest = plan.roughly(wanted / self.wiki.rows_per_reply * self.client.pace)
            log.info(f"Sampling editors from recent changes takes up to {longest}.")
            with progress.track("Sampling editors", wanted) as advance:
                end = gap.end
                for chunk in self._chunks(changes.read_changes(self.client, gap, wanted, advance)):
                    start, rows = chunk[-1].since, [row for read in chunk for row in read.rows]
                    # Saving nothing at all would fix the bounds of a crawl that is about to fail.
                    if rows or self.store.overlapping(CHANGES, span):
                        table = pa.Table.from_pylist(rows, changes.SCHEMA)
                        self.store.add(CHANGES, Span(start, end), {changes.FILE: table})
                        end = start
        return changes.sample_of(self._changes(span), span.end, size)

    def read(
        self, editors: list[str], rates: dict[str, float], text_requests: int, deadline: float
    ) -> set[str]:
        """Fetch and store the editors' missing edits, except for editors over the visit cap.

        Returns those who were not read by the `deadline`, which is a `time.monotonic`.
        """
        lacking, files = self.lacking(editors), self.store.files(self.history)
        # The sliding window can bring an editor back under the cap, once it has reached the oldest
        # of their stored edits. Only then are they counted again.
        start = self.history.start
        capped = {
            e for e in self._last_capped() if any(g.start == start for g in lacking.get(e, ()))
        }
        capped |= stored.over_cap(files, lacking.keys() - capped, self.history, self.max_visits)
        jobs = plan.plan_jobs({e: lacking[e] for e in lacking if e not in capped}, self.history)
        if not jobs:
            return set()
        tags = stored.tags_in_overlap(files, jobs)
        reached = {job: job.gap.end for job in jobs}
        unread = {*jobs}
        for chunk in self._chunks(self._readings(jobs, rates, text_requests, deadline)):
            unread -= {read.job for read in chunk if read.last}
            rows, spans, new_names = [], defaultdict(list), {}
            for read in chunk:
                job, editor = read.job, read.job.editor_id
                rows += [row for row in read.rows if tags.get(row["revision"]) != row["tags"]]
                # A fetch records only its own part of a gap, so that a lost fetch is noticed.
                spans[editor].append(Span(max(read.since, job.gap.start), reached[job]))
                reached[job] = spans[editor][-1].start
                if read.name and read.name != self.names.get(editor):
                    new_names[editor] = self.names[editor] = read.name
            held = [(editor, span) for editor in spans for span in merged(spans[editor])]
            self._save(
                rows, [{"editor_id": e, "editor": new_names.get(e), **s._asdict()} for e, s in held]
            )
            for editor, span in held:
                self.held[editor].append(span)
        if left := {job.editor_id for job in unread}:
            log.info(f"To keep to crawl.minutes, {len(left):,} editors are left out.")
        return left

    def texts_within(self, deadline: float, sample: Span) -> int:
        """How many texts, with their parents, fit before the `deadline`. One request is timed."""
        if revisions := self._changes(sample)["revision"][: texts.PER_REQUEST].to_pylist():
            next(texts.read_texts(self.client, revisions))
        seconds = 2 * max(self.client.pace, self.client.latest_cost)
        return texts.PER_REQUEST * max(int((deadline - time.monotonic()) / seconds), 1)

    def follow_moves(self, dev_start: int) -> pa.Table:
        """Store new titles. Returns the titles that pages moved since `dev_start` had then."""
        since = self.store.titles_checked(self.dumped[-1:]) - OVERLAP
        moves = site.moves_since(self.client, min(since, dev_start))
        titles = {move.page_id: move.new_title for move in moves if move.time >= since}
        # Edits outside the history count too, since a later crawl may reach further back.
        if rows := stored.retitled(self.store.files(Span(0, 2**62)), titles):
            self._save(rows, [])
        former = {move.page_id: move.old_title for move in moves[::-1] if move.time >= dev_start}
        schema = pa.schema({"id": pa.string(), "first_name": pa.string()})
        return pa.table([list(former), list(former.values())], schema=schema)

    def _last_capped(self) -> list[str]:
        """The editors whom the latest crawl found over this cap, or over a higher one."""
        for crawl in self.store.crawls[-1:]:
            fits = crawl.manifest.settings["max_visits"] >= self.max_visits
            # Their edits may have been in a dump that this crawl is not given.
            fits &= crawl.manifest.settings["base"] == [dump.content for dump in self.store.base]
            if fits and crawl.facts["end"] <= self.history.end and self.store.lake.get(crawl.key):
                roster = parquet.read_table(crawl.path / ROSTER)
                return list(roster.filter(roster["capped"])["editor_id"].to_pylist())
        return []

    def _changes(self, span: Span) -> pa.Table:
        files = [output.path / changes.FILE for output in self.store.overlapping(CHANGES, span)]
        tables = [changes.SCHEMA.empty_table(), *map(parquet.read_table, files)]
        return changes.within(pa.concat_tables(tables), span)

    def _readings(
        self, jobs: list[plan.Job], rates: dict[str, float], text_requests: int, deadline: float
    ) -> Iterator[contributions.Reading]:
        client, wiki, cap = self.client, self.wiki, self.max_visits
        costs = {job: plan.likely_requests(job, rates, cap, wiki) for job in jobs}
        total, editors = sum(costs.values()), len({job.editor_id for job in jobs})
        requests = total + text_requests
        started, asked, done = time.monotonic(), client.requests, 0.0
        seconds = min(
            requests * client.pace, (deadline - started) / _EDITS_SHARE ** bool(text_requests)
        )
        log.info(
            f"Reading {editors:,} editors{' and their latest texts' * bool(text_requests)} is "
            f"likely to take {plan.roughly(seconds)} (some {requests:,.0f} requests). "
            "If it is interrupted, the next run resumes it."
        )
        estimate = plan.Estimate(started + seconds, asked)
        with progress.track("Reading edits", total) as advance:
            for read in contributions.read_jobs(client, jobs, cap, wiki.editors_per_request):
                yield read
                now = time.monotonic()
                if read.last:
                    advance(costs[read.job])
                    done += costs[read.job]
                if done and now > deadline:
                    return
                if done and deadline == math.inf:
                    left = (client.requests - asked) * (total - done) / done + text_requests
                    if estimate.revise(now, seconds := left * client.pace, client.requests):
                        log.info(f"At the wiki's pace, the rest takes {plan.roughly(seconds)}.")

    def _save(self, rows: list[Json], held: list[Json]) -> None:
        times = [row["timestamp"] for row in rows]
        starts = times + [span["start"] for span in held]
        ends = [time + SECOND for time in times] + [span["end"] for span in held]
        tables = {
            edits.FILE: pa.Table.from_pylist(rows, contributions.SCHEMA),
            HELD: pa.Table.from_pylist(held, HELD_SCHEMA),
        }
        self.store.add(FETCH, Span(min(starts), max(ends)), tables)

    def _chunks(self, items: Iterable[Item]) -> Iterator[list[Item]]:
        """Group items into checkpoints to save.

        A kill loses a tenth of a first crawl, and a minute at most.

        Later crawls save less often, or a year of nights would leave too many files.
        """
        least, most = (300, 300) if self.store.crawls else (2, 60)
        chunk: list[Item] = []
        started = saved = time.monotonic()
        rows = 0
        try:
            for item in items:
                chunk.append(item)
                rows, now = rows + len(item.rows), time.monotonic()
                due = saved + min(max((now - started) / 10, least), most)
                if now > due or rows > _MOST_UNSAVED_ROWS:
                    full, chunk, rows, saved = chunk, [], 0, now
                    yield full
        except (Exception, KeyboardInterrupt):
            if chunk:
                yield chunk
            raise
        if chunk:
            yield chunk
