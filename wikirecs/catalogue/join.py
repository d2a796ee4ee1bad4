"""Matching a catalogue's pages to a log's, and giving the others page numbers too."""

from dataclasses import replace
from urllib.parse import urlsplit

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wikirecs.catalogue.build import BuiltCatalogue
from wikirecs.cleaning.reading import Chunk, Reader
from wikirecs.data.edits import EditLog
from wikirecs.data.page_content import COMPLETE, PageContent
from wikirecs.data.summary import SourceSummary
from wikirecs.data.visits import Catalogue, Visits, numbers_of
from wikirecs.errors import InputError
from wikirecs.io.strings import hashes_of
from wikirecs.runtime.clock import FOREVER
from wikirecs.runtime.ragged import Array
from wikirecs.sources.titles import normalised

_PAGES = pa.schema(dict.fromkeys(("id", "name", "first_name"), pa.large_string()))
# The share of pages that must have the same titles in one wiki's log and catalogue: where their
# ids contradict each other, and where they have too few ids in common to tell.
_DESPITE_IDS, _WITHOUT_IDS = 0.5, 0.05


def join(visits: Visits, log: SourceSummary, catalogue: BuiltCatalogue) -> Visits:
    """The visits with the catalogue's content, and with all its pages among theirs.

    All are numbered anew, by a hash of their first titles. If the log's came first, a number would
    say whether a page will ever be visited, and so would the breaking of ties.
    """
    known = visits.catalogue
    nodes, first_visits = match(known.pages, log, catalogue), np.full(known.n_pages, FOREVER)
    np.minimum.at(first_visits, visits.page, visits.time)
    pages, page_of = _all_pages(known, catalogue, nodes, first_visits)
    first = pc.if_else(pc.equal(pages["first_name"], ""), pages["id"], pages["first_name"])
    order = np.argsort(hashes_of(pc.coalesce(first, pages["name"], pages["id"])), kind="stable")
    numbers = np.empty(len(order), np.int32)
    numbers[order] = np.arange(len(order), dtype=np.int32)
    covered = np.count_nonzero(catalogue.content.revisions.lengths[nodes[nodes >= 0]]) / len(nodes)
    complete = bool(catalogue.summary.complete and covered >= COMPLETE)
    summary = catalogue.summary.model_copy(update={"complete": complete, "covered": covered})
    content = PageContent.of(
        catalogue.content, summary, numbers[page_of], editors_of(catalogue.content.authors, known)
    )
    return _with(replace(visits, page=numbers[visits.page]), pages.take(order), content)


def extend(visits: Visits, catalogue: BuiltCatalogue, editor: int) -> Visits:
    """As `join`, for one editor's own revisions and models that are already fitted.

    Pages are matched by title, and none is renumbered.
    """
    known = visits.catalogue
    nodes = _by_title(known.pages, catalogue)
    pages, page_of = _all_pages(known, catalogue, nodes, np.full(known.n_pages, FOREVER))
    editors = np.array([editor] * len(catalogue.content.authors) + [-1], np.int32)
    return _with(
        visits, pages, PageContent.of(catalogue.content, catalogue.summary, page_of, editors)
    )


def match(pages: pa.Table, log: SourceSummary, catalogue: BuiltCatalogue) -> Array:
    """Each of the log's pages' node, or -1: int32, (pages,). `pages` has `id` and `name`.

    Raises `InputError` if the catalogue is not of this log.
    """
    names = catalogue.names
    by_id = _rows(pages["id"], names["id"])
    if not catalogue.summary.wiki:
        ways = [by_id, _rows(pages["name"], names["name"]), _rows(pages["name"], names["id"])]
        nodes = max([*ways, _rows(pages["id"], names["name"])], key=lambda way: (way >= 0).sum())
        if (nodes < 0).all():
            raise InputError(
                f"The table of items matches none of the log's. It has {_examples(names)}, and the "
                f"log has {_examples(pages)}. Check --pages, or set catalogue.columns."
            )
        return _once(nodes)
    by_title, shared = _by_title(pages, catalogue), by_id >= 0
    is_named = pages["name"].null_count < len(pages)
    ids_agree = shared.any() and (not is_named or (by_id == by_title)[shared].mean() >= 0.5)
    hosts = {urlsplit(source.article_url).netloc for source in (log, catalogue.summary)} - {""}
    written = np.count_nonzero(catalogue.content.revisions.lengths[by_title[by_title >= 0]])
    overlap = written / max(min(len(pages), catalogue.summary.pages), 1)
    least = _DESPITE_IDS if shared.sum() >= 10 else _WITHOUT_IDS
    if not (ids_agree and is_named) and (len(hosts) > 1 or not (ids_agree or overlap >= least)):
        evidence = (
            " and ".join(sorted(hosts)) if len(hosts) > 1 else f"{written:,} titles in common"
        )
        raise InputError(
            f"The catalogue and the log seem to be of different wikis ({evidence}). Give --pages "
            "an export of the wiki that the edits are from."
        )
    if not ids_agree:
        return by_title
    # The id wins where a page has been moved. A crawl knows most pages only by links to them.
    return _once(np.where(shared, by_id, np.where(np.isin(by_title, by_id), -1, by_title)))


def pages_in(log: EditLog) -> pa.Table:
    """The distinct `id`s and `name`s of the articles or items in a log, before cleaning."""
    reader = Reader(log)

    def distinct(chunk: Chunk) -> pa.Table:
        rows, columns = chunk.rows, chunk.rows.schema.names
        if log.wiki and "namespace" in columns:
            rows = rows.filter(pc.equal(rows["namespace"].fill_null(0), 0))
        labels = [rows[n] if n in columns else pa.nulls(len(rows)) for n in ("page_id", "page")]
        table = pa.table(labels, ["id", "name"]).cast(_PAGES.remove(2))
        return table.group_by(["id", "name"], use_threads=False).aggregate([])

    parts = [
        _PAGES.remove(2).empty_table(),
        *reader.map(distinct, ["page_id", "page", "namespace"]),
    ]
    return pa.concat_tables(parts).group_by(["id", "name"], use_threads=False).aggregate([])


def _by_title(pages: pa.Table, catalogue: BuiltCatalogue) -> Array:
    nodes = _rows(pages["name"], catalogue.names["name"])
    missing = np.flatnonzero(nodes < 0)
    spelt = normalised(
        pages["name"].take(missing).combine_chunks(), catalogue.summary.case_sensitive
    )
    nodes[missing] = _rows(spelt, catalogue.names["name"])
    return _once(nodes)


def _rows(labels: pa.Array | pa.ChunkedArray, column: pa.ChunkedArray) -> Array:
    if labels.null_count == len(labels):
        return np.full(len(labels), -1, np.int32)
    return numbers_of(labels.cast(column.type), column)


def _once(nodes: Array) -> Array:
    """Where several pages match one node, only the first keeps it."""
    first = np.empty(nodes.max(initial=0) + 2, np.int64)
    first[nodes[::-1]] = np.arange(len(nodes))[::-1]
    return np.where(first[nodes] == np.arange(len(nodes)), nodes, np.int32(-1))


def _examples(names: pa.Table) -> str:
    return ", ".join(
        repr(label[:40]) for label in names["id"].fill_null(names["name"])[:3].to_pylist()
    )


def _all_pages(
    known: Catalogue, catalogue: BuiltCatalogue, nodes: Array, first_visits: Array
) -> tuple[pa.Table, Array]:
    """The log's pages followed by the catalogue's others, and each node's row among them."""
    matched, is_other = nodes >= 0, np.ones(len(catalogue.names), bool)
    is_other[nodes[matched]] = False
    page_of = (np.cumsum(is_other) + len(nodes) - 1).astype(np.int32)
    page_of[nodes[matched]] = np.flatnonzero(matched)

    own = pa.concat_tables([_PAGES.empty_table(), known.pages], promote_options="permissive")
    theirs = catalogue.names.take(pa.array(nodes, mask=~matched))
    # A wiki's log keeps its own titles, if it has any. A table's replace the log's ids and labels.
    borrows = pc.is_valid(theirs["name"])
    borrows = pc.and_(borrows, pc.is_null(own["name"])) if catalogue.summary.wiki else borrows
    # Models get a borrowed title only if it was known by the page's first visit.
    is_late = catalogue.content.known_since[nodes] > first_visits
    own_first = own["first_name"].fill_null(own["name"]).fill_null("")
    borrowed = pc.if_else(is_late, own_first, theirs["first_name"])
    name = pc.if_else(borrows, theirs["name"], own["name"])
    first = pc.if_else(borrows, borrowed, own["first_name"].fill_null(theirs["first_name"]))
    logged = pa.table([own["id"], name, first], _PAGES.names)
    return pa.concat_tables([logged, catalogue.names.filter(is_other)]), page_of


def _with(visits: Visits, pages: pa.Table, content: PageContent) -> Visits:
    tables = {"editors": visits.catalogue.editors, "pages": pages}
    catalogue = Catalogue(visits.catalogue.n_editors, len(pages), tables.__getitem__)
    return replace(visits, catalogue=catalogue, content=content)


def editors_of(authors: Array, known: Catalogue) -> Array:
    """Each author's editor number or -1, and a last -1."""
    editors = np.full(len(authors) + 1, -1, np.int32)
    for column in ("name", "id"):
        keys = hashes_of(known.editors[column])
        rows = np.searchsorted(authors, keys).clip(max=len(authors) - 1)
        found = (authors[rows] == keys) & (keys != 0)
        editors[rows[found]] = np.flatnonzero(found)
    return editors
