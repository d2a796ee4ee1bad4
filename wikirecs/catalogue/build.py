"""Building a catalogue from files of page versions."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from wikirecs.catalogue import columns
from wikirecs.catalogue.columns import HashedLists, Lists, by_number, numbered
from wikirecs.catalogue.page_files import VersionsFile
from wikirecs.catalogue.spans import History, value_spans, whole_spans
from wikirecs.data.page_content import StoredContent, derived
from wikirecs.data.summary import CatalogueSummary
from wikirecs.data.timed_index import TimedIndex, compact
from wikirecs.data.versions import VersionsSummary
from wikirecs.data.words import hashed_words
from wikirecs.errors import InputError
from wikirecs.io.parquet import read_table, write_table
from wikirecs.io.strings import hashes_of, utf8_of
from wikirecs.runtime.clock import FOREVER
from wikirecs.runtime.machine import require_memory, threaded_map
from wikirecs.runtime.memory import release_memory
from wikirecs.runtime.ragged import Array, Ragged

_NAMES = "names.parquet"
# Indexes count their pairs in 32 bits.
_MAX_VALUES = 2**31 - 1
_REMEDY = "Give --pages an export of current revisions, or set catalogue.use=false."


@dataclass(frozen=True, eq=False)
class BuiltCatalogue:
    """A catalogue that is not yet joined to a log."""

    content: StoredContent
    # Each node's `id`, `name` and `first_name`. One that is only linked to has only a name.
    names: pa.Table
    summary: CatalogueSummary

    def save(self, folder: Path) -> None:
        """Write the content and the names. The caller keeps the summary."""
        self.content.save(folder)
        write_table(folder / _NAMES, self.names)

    @staticmethod
    def load(folder: Path, summary: CatalogueSummary) -> "BuiltCatalogue":
        """Read what `save` wrote."""
        return BuiltCatalogue(StoredContent.load(folder), read_table(folder / _NAMES), summary)


def build(sources: Sequence[VersionsFile]) -> BuiltCatalogue:
    """Merge and index versions. Where two of a page have the same time, the later file is right."""
    if not (files := [source.path for source in sources]):
        raise InputError("The wiki gave no text for any revision. Set catalogue.texts=0.")
    summary = _source_summary([VersionsSummary.of(file) for file in files])
    _require_room(files)
    pages = _Pages(sources, summary.wiki)
    linked = HashedLists(files, "links"), HashedLists(files, "redirect")
    numbers, keys = numbered([pages.keys, *linked[0].hashes, *linked[1].hashes])
    node, *targets = np.split(numbers, np.cumsum([len(pages.keys), linked[0].size]))
    lists = [column.with_numbers(own) for column, own in zip(linked, targets, strict=True)]
    names = pages.names(node, len(keys), list(zip(linked, targets, strict=True)))

    release_memory()
    author, authors = numbered([pages.authors])
    order = np.lexsort((pages.time, node))
    history = History(
        order, node[order], pages.time[order], np.where(pages.authors, author, -1)[order]
    )
    for column in lists:
        _follow_moves(column, pages, node, keys)
    links, redirects = (TimedIndex.of(value_spans(history, c, len(keys))) for c in lists)
    del lists, numbers, targets, column, node
    release_memory()
    categories, category_names = _categories(files, history)
    words, openings = _words(files, history)
    revisions = compact(Ragged.from_owners(history.node, history.time, len(keys)))
    content = StoredContent(
        links, redirects, categories, words, revisions, pages.sizes[order], authors=authors,
        openings=openings, category_names=category_names, **derived(revisions, links, redirects),
    )  # fmt: skip
    written = int(np.count_nonzero(revisions.lengths))
    counts = {
        "complete": summary.complete and not _is_excerpt(names["id"], written),
        "start": int(history.time.min()),
        "pages": written,
        "only_linked": int((content.known_since < FOREVER).sum()) - written,
        "links": len(links.values.values),
        "categories": len(category_names),
    }
    return BuiltCatalogue(content, names, summary.model_copy(update=counts))


def _source_summary(files: Sequence[VersionsSummary]) -> CatalogueSummary:
    urls = {
        urlsplit(file.article_url).netloc: file.article_url for file in files if file.article_url
    }
    if len(urls) > 1:
        raise InputError(
            f"The pages are from different wikis: {' and '.join(urls)}. Give --pages an export of "
            "the wiki that the edits are from."
        )
    return CatalogueSummary(
        wiki=files[0].origin != "items",
        article_url=next(iter(urls.values()), ""),
        case_sensitive=any(file.case_sensitive for file in files),
        complete=any(file.origin == "export" for file in files),
    )


def _is_excerpt(ids: pa.ChunkedArray, pages: int) -> bool:
    """Whether an export's page ids are too far apart for it to have all of a wiki's articles."""
    numbers = ids.filter(pc.match_substring_regex(ids, r"^\d{1,18}$")).cast(pa.int64())
    return bool((pc.max(numbers).as_py() or 0) > max(20 * pages, 1000))


def _require_room(files: Sequence[Path]) -> None:
    metadata = [pq.read_metadata(file) for file in files]
    if not (rows := sum(file.num_rows for file in metadata)):
        raise InputError("The table of items has no rows. Check --pages.")
    groups = (file.row_group(g) for file in metadata for g in range(file.num_row_groups))
    chunks = (group.column(c) for group in groups for c in range(group.num_columns))
    listed = sum(chunk.num_values for chunk in chunks if "list" in chunk.path_in_schema)
    if listed > _MAX_VALUES:
        raise InputError(f"A catalogue of {rows:,} revisions is too large to index. {_REMEDY}")
    require_memory(40 * listed + 600 * rows, f"A catalogue of {rows:,} revisions", _REMEDY)


class _Pages:
    """The versions' plain columns. Each array has a value per version."""

    def __init__(self, sources: Sequence[VersionsFile], wiki: bool) -> None:
        wanted = ["page_id", "page", "former_page", "timestamp", "editor", "size"]
        tables = [read_table(source.path, wanted) for source in sources]
        table = pa.concat_tables(tables)
        self.table = table.select(wanted[:3]).cast(
            pa.schema(dict.fromkeys(wanted[:3], pa.large_string()))
        )
        self.wiki = wiki
        self.sizes = table["size"].to_numpy()
        self.time = table["timestamp"].cast(pa.int64()).fill_null(-FOREVER).to_numpy().copy()
        self.authors = hashes_of(table["editor"])
        stops = np.cumsum([len(own) for own in tables])
        for source, own, stop in zip(sources, tables, stops, strict=True):
            if source.exported is not None:
                self.time[stop - len(own) : stop] = source.exported
                self.authors[stop - len(own) : stop] = 0
        ids, titles = hashes_of(table["page_id"]), hashes_of(table["page"])
        # Links name titles, so a wiki's page is known by the last that its id has in the files.
        self.keys = titles[_last_of(numbered([ids])[0])] if wiki else np.where(ids, ids, titles)

    def names(
        self, node: Array, size: int, linked: Sequence[tuple[HashedLists, Array]]
    ) -> pa.Table:
        """The names of `size` nodes, given each version's node and each link's."""
        last, moved = np.full((2, size), -1)
        last[node] = np.arange(len(node))
        moves = np.flatnonzero(self.table["former_page"].is_valid())
        moved[node[moves]] = moves
        former = self.table["former_page"]
        if not self.wiki:  # An item's first title is that of its earliest row.
            latest_first = np.argsort(self.time, kind="stable")[::-1]
            moved[node[latest_first]], former = latest_first, self.table["page"]
            last[node[latest_first[::-1]]] = latest_first[::-1]
        written, wanted = np.flatnonzero(last >= 0), last < 0
        titles = [(written, self.table["page"].take(last[written]).combine_chunks())]
        titles += [part for column, own in linked for part in column.titles(own, wanted)]
        return pa.table(
            {
                "id": self.table["page_id"].take(pa.array(last, mask=last < 0)),
                "name": by_number(titles),
                "first_name": former.take(pa.array(moved, mask=moved < 0)),
            }
        )


def _last_of(numbers: Array) -> Array:
    """The last position of each element's number."""
    last = np.empty(numbers.max() + 1, np.int64)
    last[numbers] = np.arange(len(numbers))
    return np.take(last, numbers)


def _follow_moves(lists: Lists, pages: _Pages, node: Array, keys: Array) -> None:
    """Before a page was moved, its first title named it and its present one did not."""
    moves = np.flatnonzero(pages.table["former_page"].is_valid())
    if not len(moves):
        return
    former = hashes_of(pages.table["former_page"].take(moves))
    old = np.searchsorted(keys, former).clip(max=len(keys) - 1)
    moves, old, is_linked = (
        a[former != keys[node[moves]]] for a in (moves, old, keys[old] == former)
    )
    until, meant = np.full(len(keys), -FOREVER), np.full(len(keys), -1, np.int32)
    until[node[moves]] = pages.time[moves]
    until[old[is_linked]], meant[old[is_linked]] = (
        pages.time[moves][is_linked],
        node[moves][is_linked],
    )
    targets = lists.rows.values
    cells = np.flatnonzero((until > -FOREVER)[targets])
    rows = np.searchsorted(lists.rows.offsets, cells, "right") - 1
    early = cells[pages.time[np.searchsorted(lists.row_of, rows)] < until[targets[cells]]]
    targets[early] = meant[targets[early]]


def _categories(files: Sequence[Path], history: History) -> tuple[TimedIndex, Ragged]:
    column = HashedLists(files, "categories")
    numbers, keys = numbered(column.hashes)
    names = by_number(list(column.titles(numbers, np.ones(len(keys), bool))))
    groups = value_spans(history, column.with_numbers(numbers), len(keys))
    return TimedIndex.of(groups), utf8_of(names)


def _words(files: Sequence[Path], history: History) -> tuple[TimedIndex, Ragged]:
    def read(texts: pa.Array) -> tuple[Array, Ragged, Ragged]:
        written = pc.drop_null(texts)
        return np.asarray(texts.is_valid()), utf8_of(written), hashed_words(written, distinct=False)

    written, texts, words = zip(*threaded_map(read, columns.batches(files, "opening")), strict=True)
    lengths = np.concatenate([part.lengths for part in words])
    numbers = Ragged.from_lengths(lengths, numbered([part.values for part in words])[0])
    del words
    if len(numbers.values) > _MAX_VALUES:
        raise InputError(f"The pages' openings have too many words to index. {_REMEDY}")
    groups = whole_spans(history, columns.rows_of(np.concatenate(written)), numbers)
    return TimedIndex.of(groups, repeats=True), Ragged.stack(texts)
