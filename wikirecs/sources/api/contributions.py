"""Reading editors' article edits."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby, islice

import pyarrow as pa

from wikirecs.data import edits
from wikirecs.runtime.clock import SECOND
from wikirecs.sources.api.changes import split_last_second
from wikirecs.sources.api.client import SLOW, Client, Json, QueryTimeout
from wikirecs.sources.api.plan import Job, VisitCounter
from wikirecs.sources.api.settings import CrawlSettings
from wikirecs.sources.api.site import article_url, find_editors
from wikirecs.sources.api.spans import Span, time_of

SCHEMA = pa.schema(
    column
    for column in edits.SCHEMA
    if column.name not in ("former_page", "sequence", "bot", "page_gone", "rating", "propensity")
)
_ARTICLE_EDITS: Json = {
    "ucnamespace": 0,
    "ucprop": "ids|title|timestamp|comment|sizediff|flags|tags",
    "uclimit": "max",
}


@dataclass(frozen=True)
class Reading:
    """One step of a job: all its edits from `since` on that were not yielded before."""

    job: Job
    # The editor's present name, unless the wiki hides it.
    name: str | None
    since: int
    rows: list[Json]
    # Whether the job is done: read to its start, or stopped at too many visits.
    last: bool


@dataclass
class _Cursor:
    """The progress of one job within a batch of editors."""

    job: Job
    visits: VisitCounter = field(default_factory=VisitCounter)
    # The rows of the oldest second so far.
    pending: list[Json] = field(default_factory=list)
    name: str | None = None
    done: bool = False

    def advance(self, rows: list[Json], max_visits: int) -> Reading:
        """Take a reply's rows, and return those of the seconds that are now complete."""
        complete, self.pending = split_last_second(self.pending + rows)
        self.done = self.visits.add(complete) > max_visits
        return Reading(
            self.job, self.name, self.pending[0]["timestamp"] + SECOND, complete, self.done
        )

    def finish(self) -> Reading:
        """End the job, and return the rows that were held back."""
        self.done = True
        return Reading(self.job, self.name, self.job.asked.start, self.pending, True)

    def remaining(self) -> Job:
        """A job for the span that is still unread."""
        end = self.pending[0]["timestamp"] + SECOND if self.pending else self.job.asked.end
        return replace(self.job, asked=Span(self.job.asked.start, end))


def read_jobs(client: Client, jobs: Iterable[Job], max_visits: int, most: int) -> Iterator[Reading]:
    """Fetch the jobs' edits, for up to `most` editors at once, and fewer while the wiki is slow."""
    queue, size = deque(jobs), most
    while queue:
        _, same_span = next(groupby(queue, lambda job: job.asked))
        count = len(list(islice(same_span, size)))
        cursors = [_Cursor(queue.popleft()) for _ in range(count)]
        try:
            yield from _read_batch(client, cursors, max_visits)
            size = max(size // 2, min(size, 10)) if client.seconds > SLOW else min(size + 5, most)
        except QueryTimeout:
            size = count // 2
        # A batch that loses an editor can't be continued, so the others start a new one.
        remaining = [cursor.remaining() for cursor in cursors if not cursor.done]
        queue.extendleft(sorted(remaining, key=lambda job: -job.asked.end))


def _read_batch(client: Client, cursors: list[_Cursor], max_visits: int) -> Iterator[Reading]:
    by_id = {cursor.job.editor_id: cursor for cursor in cursors}
    ids = "|".join(by_id)
    # Asking for the names too costs no request, and notices an idle editor's new name.
    replies = client.query(
        divisible=len(cursors) > 1,
        list="usercontribs|users",
        ucuserids=ids,
        ususerids=ids,
        **_ARTICLE_EDITS,
        **cursors[0].job.asked.parameters("uc"),
    )
    current = None
    for reply in replies:
        for user in reply.get("users", ()):
            by_id[str(user["userid"])].name = user.get("name")
        # Each editor's rows are contiguous, and newest first.
        for editor_id, rows in groupby(_rows(reply), lambda row: row["editor_id"]):
            if current and current is not by_id[editor_id] and not current.done:
                yield current.finish()
            current = by_id[editor_id]
            yield current.advance(list(rows), max_visits)
        if current and current.done:
            return
    yield from (cursor.finish() for cursor in cursors if not cursor.done)


def latest_edits(settings: CrawlSettings, name: str, limit: int = 1_000) -> tuple[pa.Table, str]:
    """An editor's last `limit` article edits, oldest first, and the wiki's pattern for links."""
    with Client(settings, patient=False) as client:
        editor_id, _ = find_editors(client, [name])[name]
        replies = client.query(list="usercontribs", ucuserids=editor_id, **_ARTICLE_EDITS)
        rows = list(islice((row for reply in replies for row in _rows(reply)), limit))
        return pa.Table.from_pylist(rows[::-1], SCHEMA), article_url(client)


def _rows(reply: Json) -> list[Json]:
    return [
        {
            "editor_id": str(edit["userid"]),
            "editor": edit["user"],
            "page_id": str(edit["pageid"]),
            "page": edit["title"],
            "timestamp": time_of(edit),
            "revision": edit["revid"],
            "namespace": edit["ns"],
            "size_change": edit.get("sizediff"),
            "minor": edit["minor"],
            "tags": sorted(edit["tags"]),
            "summary": edit.get("comment"),
        }
        for edit in reply.get("usercontribs", ())
        if "userhidden" not in edit
    ]
