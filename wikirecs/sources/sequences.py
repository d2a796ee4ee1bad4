"""The files of the sequential-recommendation papers: lines of a user and their items, in order."""

import io
import logging
import re
from collections import Counter
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from wikirecs.errors import InputError
from wikirecs.io import compression
from wikirecs.sources import log_table
from wikirecs.sources.base import Batches, ReadContext

log = logging.getLogger("wikirecs.import")

_LINE = re.compile(rb"[\w.-]*\d[\w.-]*([ \t]+[\w.-]+)*")
_HEADER = re.compile(rb"(?i)\s*user(_?id)? +item(_?id)?s?\s*?[\r\n]")


def recognises(head: bytes) -> bool:
    """Whether its lines are ids between spaces or tabs, and not a table with further columns."""
    lines = [line.strip() for line in _HEADER.sub(b"", head, 1).splitlines() if line.strip()]
    lines = lines[:-1] if len(head) > 60_000 and len(lines) > 1 else lines  # It may be cut short.
    if not lines or not all(map(_LINE.fullmatch, lines)):
        return False
    rows = [line.split() for line in lines]
    widths, users = Counter(map(len, rows)), {row[0] for row in rows}
    ((width, count),) = widths.most_common(1)
    if max(widths) == 2:
        return True
    # Where lines have the same few fields, or users repeat, the last may be ratings or times.
    is_table = count >= 0.9 * len(rows) and (len(users) < len(rows) or width < 5)
    ends_in_time = all(len(row) > 2 and len(row[-1]) >= 9 > len(row[-2]) for row in rows)
    return not (is_table or ends_in_time or 2 * len(users) < len(rows))


def read(path: Path, reading: ReadContext) -> Batches:
    """Yield an edit for each item, in the file's order. With `source.columns`, it is a table."""
    if reading.settings.columns:
        yield from log_table.read(path, reading)
        return
    reading.wiki, reading.has_times = reading.settings.kind == "wiki", False
    log.info("Reading each line as a user and their items. %s", log_table.NO_TIMES)
    with compression.open_bytes(path) as stream, io.TextIOWrapper(stream, "utf-8-sig") as text:
        try:
            if _HEADER.match(compression.head(path)):
                next(line for line in text if line.strip())
            while lines := text.readlines(compression.MAX_LINE):
                yield _edits(pa.array(lines), reading)
        except UnicodeDecodeError as error:
            raise InputError("It is not UTF-8 text. Save it in UTF-8.") from error


def _edits(lines: pa.Array, reading: ReadContext) -> pa.RecordBatch:
    fields = pc.utf8_split_whitespace(pc.utf8_trim_whitespace(lines))
    users, items = pc.list_element(fields, 0), pc.list_slice(fields, 1)
    alone = pc.and_(pc.equal(items.value_lengths(), 0), pc.not_equal(users, "")).true_count
    reading.skipped.update({"no page": alone} if alone else {})
    columns = {"editor_id": users.take(pc.list_parent_indices(items)), "page_id": items.flatten()}
    return log_table.untimed(pa.record_batch(columns))
