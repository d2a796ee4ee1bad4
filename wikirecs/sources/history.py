"""Wikimedia's `mediawiki_history` dumps: tab-separated events, with no header and no quoting."""

import re
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from wikirecs.errors import InputError
from wikirecs.io import compression, values
from wikirecs.io.parquet import TIMESTAMP
from wikirecs.sources.base import Batches, ReadContext

# Wikimedia has inserted columns over the years, so the number of fields tells the layout.
LAYOUTS = (70, 74, 76, 77, 78)
_FIELDS = {
    # Wikimedia's name            type           position in each layout
    "event_entity":              (pa.string(),   (1, 1, 1, 1, 2)),
    "event_type":                (pa.string(),   (2, 2, 2, 2, 3)),
    "event_timestamp":     (pa.timestamp("us"),  (3, 3, 3, 3, 4)),
    "event_comment":             (pa.string(),   (4, 4, 4, 4, 5)),
    "event_user_id":             (pa.int64(),    (5, 5, 5, 5, 6)),
    "event_user_text_historical": (pa.string(),  (6, 6, 7, 7, 8)),
    "event_user_text":           (pa.string(),   (7, 7, 8, 8, 9)),
    "event_user_is_bot_by_historical": (pa.string(), (12, 12, 13, 13, 14)),
    "event_user_is_bot_by":      (pa.string(),   (13, 13, 14, 14, 15)),
    "page_id":                   (pa.int64(),    (23, 25, 26, 27, 28)),
    "page_title_historical":     (pa.string(),   (24, 26, 27, 28, 29)),
    "page_title":                (pa.string(),   (25, 27, 28, 29, 30)),
    "page_namespace_historical": (pa.int32(),    (26, 28, 29, 30, 31)),
    "page_namespace":            (pa.int32(),    (28, 30, 31, 32, 33)),
    "page_is_redirect":          (pa.bool_(),    (30, 32, 33, 34, 35)),
    "page_is_deleted":           (pa.bool_(),    (31, 33, 34, 35, 36)),
    "revision_id":               (pa.int64(),    (52, 56, 58, 59, 60)),
    "revision_minor_edit":       (pa.bool_(),    (54, 58, 60, 61, 62)),
    "revision_text_bytes_diff":  (pa.int64(),    (58, 62, 64, 65, 66)),
    "revision_tags":             (pa.string(),   (69, 73, 75, 76, 77)),
}  # fmt: skip

_FIRST_ROW = re.compile(rb"\s*(\w+)\t(?:\d*\t)?(?:revision|page|user)\t[a-z-]+\t(?:\d{4}-|\t)")
# A language's code and a project. Wikis such as `commonswiki` have addresses of their own.
_DATABASE = re.compile(
    r"([a-z]{2,3}(?:_[a-z]+)*|simple)"
    r"(wiki|wiktionary|wiki(?:books|news|quote|source|versity|voyage))"
)


def recognises(head: bytes) -> bool:
    """Whether the file starts with a row of a `mediawiki_history` dump."""
    return bool(_FIRST_ROW.match(head))


def read(path: Path, reading: ReadContext) -> Batches:
    """Yield the dump's edits in batches. Other events are counted as skipped."""
    first = compression.head(path).lstrip().partition(b"\n")[0].split(b"\t")
    if len(first) not in LAYOUTS:
        raise InputError(
            f"It is a mediawiki_history dump with {len(first)} fields, and the known layouts have "
            f"{', '.join(map(str, LAYOUTS))}. Upgrade WikiRecs, or use an older snapshot."
        )
    reading.article_url = _article_url(first[0].decode())
    layout = LAYOUTS.index(len(first))
    ours = {places[layout]: name for name, (_, places) in _FIELDS.items()}
    with compression.open_bytes(path) as stream:
        try:
            with csv.open_csv(
                stream,
                csv.ReadOptions(
                    column_names=[ours.get(place, str(place)) for place in range(len(first))],
                    block_size=compression.MAX_LINE,
                    use_threads=False,  # or errors would not name their line
                ),
                csv.ParseOptions(delimiter="\t", quote_char=False),
                csv.ConvertOptions(
                    column_types={name: kind for name, (kind, _) in _FIELDS.items()},
                    include_columns=list(_FIELDS),
                    null_values=[""],
                    strings_can_be_null=True,
                ),
            ) as batches:
                for events in batches:
                    yield _edits(events, reading)
        except pa.ArrowInvalid as error:
            cause = str(error).replace("Row #", "Line ")[:200]
            if "straddl" in cause:
                cause = f"A line is over the limit of {compression.MAX_LINE:,} bytes"
            raise InputError(f"{cause}. Download the dump again.") from error


def _edits(events: pa.RecordBatch, reading: ReadContext) -> pa.RecordBatch:
    revisions = pc.match_like(events["event_entity"], "revision")
    created = pc.match_like(events["event_type"], "create")
    events = reading.keep(events, pc.and_(revisions, created), "not an edit")
    events = reading.keep_filled(events, ["page_id"], "no page")
    events = reading.keep_filled(events, ["event_timestamp"], "no time")

    def latest(name: str) -> pa.Array:
        """The current value, else the historical one, which is all IPs and deleted pages have."""
        return pc.coalesce(events[name], events[f"{name}_historical"])

    ids = events["event_user_id"].cast(pa.string())
    # The dump also calls anyone a bot whose name holds "bot", such as Talbot.
    now, then = (
        pc.match_substring(events[f"event_user_is_bot_by{when}"], "group").fill_null(False)
        for when in ("", "_historical")
    )
    return pa.record_batch(
        {
            "editor_id": values.null_where(pc.match_like(ids, "0"), ids),
            "editor": latest("event_user_text"),
            "page_id": events["page_id"].cast(pa.string()),
            "page": pc.replace_substring(latest("page_title"), "_", " "),
            "former_page": pc.replace_substring(events["page_title_historical"], "_", " "),
            "timestamp": events["event_timestamp"].cast(TIMESTAMP),
            "revision": events["revision_id"],
            "namespace": latest("page_namespace"),
            "size_change": events["revision_text_bytes_diff"],
            "minor": events["revision_minor_edit"],
            "tags": pc.split_pattern(events["revision_tags"], ","),
            "summary": _unescaped(events["event_comment"]),
            "bot": pc.or_(now, then),
            "page_gone": pc.or_kleene(events["page_is_redirect"], events["page_is_deleted"]),
        }
    )


def _unescaped(column: pa.Array) -> pa.Array:
    return pc.replace_substring(pc.replace_substring(column, r"\t", "\t"), r"\n", "\n")


def _article_url(database: str) -> str:
    """The article URL pattern for a wiki's database name, or empty if it is unknown.

    >>> _article_url("zh_yuewiki"), _article_url("commonswiki")
    ('https://zh-yue.wikipedia.org/wiki/$1', '')
    """
    if not (parts := _DATABASE.fullmatch(database)):
        return ""
    project = "wikipedia" if parts[2] == "wiki" else parts[2]
    return f"https://{parts[1].replace('_', '-')}.{project}.org/wiki/$1"
