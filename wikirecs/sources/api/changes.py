"""Sampling editors from recent changes."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from wikirecs.cleaning.anonymous import is_anonymous_name
from wikirecs.data import edits
from wikirecs.runtime.clock import SECOND
from wikirecs.runtime.progress import Advance
from wikirecs.sources.api.client import Client, Json
from wikirecs.sources.api.spans import Span, time_of

FILE = "changes.parquet"
SCHEMA = pa.schema(map(edits.SCHEMA.field, ["editor_id", "editor", "timestamp", "revision"]))


@dataclass(frozen=True)
class Sample:
    """The editors sampled from recent changes, with their edit rates."""

    # Each editor's name, by id.
    names: dict[str, str]
    # Each editor's edits per unit of time, from which the length of a crawl is estimated.
    rates: dict[str, float]


@dataclass(frozen=True)
class Changes:
    """One step of reading recent changes: all rows from `since` on that were not yielded before."""

    since: int
    rows: list[Json]


def read_changes(client: Client, span: Span, wanted: int, advance: Advance) -> Iterator[Changes]:
    """Yield the latest article edits by registered editors, until at least `wanted` are read."""
    replies = client.query(
        list="recentchanges",
        rcnamespace=0,
        rctype="edit|new",
        rcshow="!bot|!anon",
        rcprop="user|userid|timestamp|ids",
        rclimit="max",
        **span.parameters("rc"),
    )
    rows: list[Json] = []
    for reply in replies:
        rows += [
            {
                "editor_id": str(change["userid"]),
                "editor": change["user"],
                "timestamp": time_of(change),
                "revision": change["revid"],
            }
            for change in reply.get("recentchanges", ())
            if change.get("userid") and not is_anonymous_name(change["user"])
        ]
        if rows:
            complete, rows = split_last_second(rows)
            yield Changes(rows[0]["timestamp"] + SECOND, complete)
            advance(min(len(complete), wanted))
            if (wanted := wanted - len(complete)) <= 0:
                return
    yield Changes(span.start, rows)


def split_last_second(rows: list[Json]) -> tuple[list[Json], list[Json]]:
    """Split off the rows of the oldest second, of which the next reply may bring more."""
    complete = sum(row["timestamp"] > rows[-1]["timestamp"] for row in rows)
    return rows[:complete], rows[complete:]


def within(changes: pa.Table, span: Span) -> pa.Table:
    """The changes whose time is in `span`."""
    time = changes["timestamp"].cast(pa.int64())
    return changes.filter(pc.and_(pc.greater_equal(time, span.start), pc.less(time, span.end)))


def sample_of(changes: pa.Table, end: int, size: int) -> Sample:
    """The editors of the last `size` of these changes, which run up to `end`."""
    order = [("timestamp", "descending"), ("revision", "descending")]
    latest = changes.sort_by(order).slice(0, size)
    ids, names = latest["editor_id"].to_pylist(), latest["editor"].to_pylist()
    length = end - latest["timestamp"][-1].value if ids else 1
    # An editor's first edit only says that they were sampled.
    rates = {editor: (count - 1) / length for editor, count in Counter(ids).items()}
    return Sample(dict(zip(reversed(ids), reversed(names), strict=True)), rates)
