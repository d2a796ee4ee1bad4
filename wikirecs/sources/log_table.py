"""Reading any table of interactions, with columns for the editor, the page and any time."""

import logging
import re
from dataclasses import replace
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from wikirecs.data import edits
from wikirecs.errors import InputError
from wikirecs.io import identifiers, values
from wikirecs.io.columns import Wanted, plain
from wikirecs.io.parquet import TIMESTAMP
from wikirecs.io.tables import Table, open_table
from wikirecs.io.timestamps import Times
from wikirecs.sources import item_names
from wikirecs.sources.base import Batches, ReadContext
from wikirecs.sources.settings import SourceSettings

log = logging.getLogger("wikirecs.import")

_ALIASES = {
    "editor_id": "user_id contributor_id rev_user customer_id visitor_id",
    "editor": "user_name user_text contributor_name rev_user_text editor_name "
    "user contributor customer customer_name",
    "page_id": "rev_page item_id movie_id product_id article_id sku asin isbn item movie product "
    "parent_asin",
    "page": "page_title item_name item_title movie_title product_name product_title "
    "title article page_name",
    "timestamp": "rev_timestamp revision_timestamp event_timestamp date_time time date ts "
    "created_at order_date purchase_date event_time",
    "revision": "revid revision_id",
    "sequence": "seq sequence_number sequence_no seq_no seq_num event_index event_sequence",
    "namespace": "ns page_ns page_namespace",
    "size_change": "sizediff revision_text_bytes_diff",
    "minor": "is_minor rev_minor_edit revision_minor_edit",
    "tags": "revision_tags",
    "summary": "comment rev_comment",
    "bot": "is_bot",
    "rating": "stars star_rating",
    "propensity": "propensity_score pscore",
}
# The names in public data sets and in Quarry's results. They count only where none above is found.
_RARER = {
    "editor_id": "reviewer_id actor_user",
    "editor": "actor_name rc_user_text",
    "page_id": "stock_code book_id business_id track_id artist_id rc_cur_id",
    "page": "artist_name rc_title",
    "timestamp": "unix_review_time invoice_date t_dat date_added rc_timestamp review_date",
    "revision": "rc_this_oldid",
    "namespace": "rc_namespace",
    "summary": "comment_text",
}
# Columns whose names say what they are only beside another.
_BESIDE = {"stockcode": ("page", "description"), "reviewerid": ("rating", "overall")}
NO_TIMES = "It has no times, so each editor's rows are taken to be in the order of the file."
_TIME_NAME = r"time|date|stamp|^(day|when|created)"
_TIME_VALUE = r"\d[-/.]\w+[-/.]\d|\d:\d\d|^\d{9,19}(\.\d*)?$|[A-Za-z]{3}.*(19|20)\d\d$"
_EDITOR, _PAGE = ["editor", "editor_id"], ["page", "page_id"]

# Beginnings of column names that tell a wiki's log from a shop's.
_WIKI_WORDS = ("title", "page", "rctitle", "editor", "contributor", "article", "revuser", "revpage")
_OTHER_WORDS = ("item", "movie", "product", "customer", "visitor", "price", "sku", "asin", "isbn")


def recognises(head: bytes) -> bool:
    """Always true: this reader is the fallback for any file."""
    return True


def read(path: Path, reading: ReadContext) -> Batches:
    """Yield a table file's rows as batches of edits."""
    settings = reading.settings
    with open_table(path, _wanted(settings), settings, reading.scratch) as table:
        yield from read_table(table, reading)


def read_table(table: Table, reading: ReadContext) -> Batches:
    """Identify an open table's columns, and yield its rows as batches of edits."""
    found = _identify(table, reading)
    reading.columns = {table.names[place].strip(): ours for ours, place in found.items()}
    parsers = {ours: _parser(ours, table, place, reading) for ours, place in found.items()}
    if table.skipped_lines:
        reading.skipped["above the first full row"] += table.skipped_lines
    for batch in table.parsed(found, parsers):
        yield _complete(batch if reading.has_times else untimed(batch), reading)


def untimed(batch: pa.RecordBatch) -> pa.RecordBatch:
    """Add the timestamps of a log with no times, which are all 0."""
    zeros = pa.Array.from_buffers(
        TIMESTAMP, len(batch), [None, pa.py_buffer(bytes(8 * len(batch)))]
    )
    return batch.append_column("timestamp", zeros)


def _wanted(settings: SourceSettings) -> Wanted:
    aliases = {ours: names.split() for ours, names in _ALIASES.items()}
    given = {}
    for name, theirs in settings.columns.items():
        # The setting may use any of the usual names, such as `user` or `item`.
        if not (ours := next(iter(Wanted(aliases, []).find([name])), None)):
            raise InputError(
                f"source.columns names {name!r}, which is not one of: {', '.join(aliases)}. "
                'Put our name first, as in {editor = "who"}.'
            )
        given[ours] = theirs
    # Once the user has said who the editor is, a column that merely looks like it must not win.
    for pair in (_EDITOR, _PAGE):
        if pair[0] in given:
            aliases.pop(pair[1])
    return Wanted(
        aliases,
        [_EDITOR, _PAGE],
        given,
        "Say which is which, as in --set 'source.columns.timestamp=Sold on' or, if there is no "
        "header, --set 'source.columns={editor = 1, page = 2, timestamp = 3}'. If they ran "
        "together, set source.separator.",
    )


def _confirmed(wanted: Wanted, table: Table, settings: SourceSettings) -> Wanted:
    """`wanted` without the names that this table's values show to mean something else."""
    found, aliases, names = (
        wanted.find(table.names),
        dict(wanted.aliases),
        {*map(plain, table.names)},
    )
    for group in (_EDITOR, _PAGE, ["timestamp"], ["revision"], ["namespace"], ["summary"]):
        if not found.keys() & {*group}:
            aliases |= {
                ours: [*aliases[ours], *_RARER[ours].split()] for ours in group if ours in aliases
            }
    for ours, name in (pair for beside, pair in _BESIDE.items() if beside in names):
        aliases[ours] = [*aliases.get(ours, ()), name]
    if "bookid" in names and names & {"isread", "readat"} and "rating" not in wanted.given:
        log.info("Goodreads gives an unrated book a rating of 0, so its ratings are not used.")
        aliases.pop("rating")
    detected = {
        ours: plain(table.names[at]) for ours, at in found.items() if ours not in wanted.given
    }
    if "sequence" in detected and not _is_sequence(table, found["sequence"]):
        del aliases["sequence"]
    # On a wiki, a title that changes is a page that was moved.
    wiki = settings.kind == "wiki" or {"revision", "namespace"} & {*found}
    if detected.get("page") == "title" and "page_id" in found and not wiki:
        ids = table.names[found["page_id"]]
        rows = table.read([found["page_id"], found["page"]])
        if "page" not in plain(ids) and not item_names.names_items(rows, table.names):
            log.info("The titles don't go with %r, so they are not the items' names.", ids)
            aliases["page"] = [name for name in aliases["page"] if name != "title"]
    return replace(wanted, aliases=aliases)


def _is_sequence(table: Table, place: int) -> bool:
    """Whether a column is the only one of its name, and holds whole numbers."""
    try:
        for cells in table.column(place):
            values.integers(cells)
    except (values.BadValue, pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return False
    return [*map(plain, table.names)].count(plain(table.names[place])) == 1


def _may_have_times(table: Table, found: dict[str, int]) -> bool:
    """Whether an unidentified column looks like times, which must not be ignored unasked."""
    others = [place for place in range(len(table.names)) if place not in found.values()]
    cells = next(iter(table.read(others)), None) if others else None
    return any(re.search(_TIME_NAME, plain(table.names[place])) for place in others) or any(
        values.everywhere(values.trimmed(column[:100]).drop_null(), _TIME_VALUE)
        for column in (cells.columns if cells else ())
    )


def _identify(table: Table, reading: ReadContext) -> dict[str, int]:
    """The position of each known column and each extra one. Also sets `reading.wiki`."""
    settings, names = reading.settings, table.names
    wanted = _confirmed(_wanted(settings), table, settings)
    found = wanted.match(names)
    reading.has_times = "timestamp" in found
    if not reading.has_times and _may_have_times(table, found):
        replace(wanted, required=[["timestamp"]]).match(names)
    if wanted.by_position:
        theirs = dict(zip(wanted.given, map(plain, settings.columns), strict=False))
    else:
        theirs = {ours: plain(names[place]) for ours, place in found.items()}
    reading.wiki = _is_wiki(theirs, names) if settings.kind == "auto" else settings.kind == "wiki"
    # Beside an `item`, a `user` is an identifier too.
    if (theirs.get("editor"), theirs.get("page_id")) == ("user", "item"):
        found = {"editor_id": found.pop("editor")} | found
    log.info("Reading %s.", ", ".join(f"{ours} from {names[at]!r}" for ours, at in found.items()))
    for ours, place in found.items():
        usual = {*map(plain, [ours, *wanted.aliases.get(ours, ())])}
        rivals = [n for at, n in enumerate(names) if plain(n) in usual and at not in found.values()]
        if rivals and ours not in wanted.given:
            log.info(
                "Took %r rather than %r. For that, set source.columns.%s.",
                names[place],
                rivals[0],
                ours,
            )
    if not reading.has_times:
        log.info(NO_TIMES)
    if reading.wiki and settings.kind == "auto" and not {"revision", "namespace"} & {*found}:
        log.info(
            "These names suggest a wiki, where consecutive rows for one page are one visit however "
            "far apart they are. For another kind of log, set source.kind=other."
        )
    extra = {}
    for place, name in enumerate(names):
        if name.strip() and place not in found.values():
            label = edits.EXTRA + name.strip()
            extra[f"{label}.{place + 1}" if label in extra else label] = place
    return {ours: found[ours] for ours in edits.SCHEMA.names if ours in found} | extra


def _is_wiki(theirs: dict[str, str], names: list[str]) -> bool:
    if "revision" in theirs or "namespace" in theirs:
        return True
    words = [*theirs.values(), *map(plain, names)]
    if "rating" in theirs or any(word.startswith(_OTHER_WORDS) for word in words):
        return False
    return any(theirs.get(ours, "").startswith(_WIKI_WORDS) for ours in _EDITOR + _PAGE)


def _parser(ours: str, table: Table, place: int, reading: ReadContext) -> values.Parse:
    whole = partial(table.column, place)
    if ours in _EDITOR + _PAGE:
        names = identifiers.parser(table.names[place], whole)
        # MediaWiki's database has underscores for spaces.
        if (
            ours == "page"
            and reading.wiki
            and {"actorname", "rctitle"} & {*map(plain, table.names)}
        ):
            reading.underscores = True
            return lambda titles: pc.replace_substring(names(titles), "_", " ")
        return (lambda ids: values.unrounded(names(ids))) if ours.endswith("_id") else names
    parsers: dict[str, values.Parse] = {
        "timestamp": Times(reading.settings.dates, whole),
        "revision": values.integers,
        "sequence": values.integers,
        "namespace": partial(values.integers, kind=pa.int32()),
        "size_change": values.integers,
        "minor": values.flags,
        "tags": values.tags,
        "bot": values.flags,
        "rating": values.decimals,
        "propensity": values.decimals,
    }
    return parsers.get(ours, values.text)


def _complete(batch: pa.RecordBatch, reading: ReadContext) -> pa.RecordBatch:
    """The rows with an editor, a page and a time.

    On a wiki, cleaning counts those with no editor.
    """
    filled = [name for name in batch.schema.names if reading.has_times or name != "timestamp"]
    batch = reading.keep_filled(batch, filled, "empty row")
    for name, id_ in (_EDITOR, _PAGE):
        if {name, id_} <= {*batch.schema.names} and batch[id_].null_count:
            # A join that finds nothing writes NULL for the name as well as for the id.
            missing = pc.and_(pc.is_null(batch[id_]), identifiers.is_missing(batch[name]))
            names = values.null_where(missing, batch[name])
            batch = batch.set_column(batch.schema.get_field_index(name), name, names)
    batch = reading.keep_filled(batch, _PAGE, "no page")
    batch = reading.keep_filled(batch, ["timestamp"], "no time")
    if not reading.wiki:
        return reading.keep_filled(batch, _EDITOR, "no editor")
    if {*_EDITOR} <= {*batch.schema.names}:
        # An IP's id is 0 or, in a database's export, NULL.
        ids = values.trimmed(batch["editor_id"])
        ids = values.null_where(pc.equal(ids, values.constant(0, pa.string())), ids)
        batch = batch.set_column(batch.schema.get_field_index("editor_id"), "editor_id", ids)
    return batch
