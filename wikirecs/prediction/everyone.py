"""Adding back to a log the people whom cleaning dropped, and finding pages never to list."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wikirecs.catalogue.join import editors_of
from wikirecs.cleaning.clean import clean
from wikirecs.cleaning.reading import Reader
from wikirecs.cleaning.settings import CleanSettings
from wikirecs.data.catalogue_view import CatalogueView
from wikirecs.data.edits import EditLog
from wikirecs.data.summary import LogSummary
from wikirecs.data.visit_files import read_visits
from wikirecs.data.visits import Catalogue, Visits, numbers_of
from wikirecs.runtime.clock import FOREVER
from wikirecs.runtime.ragged import Array, Ragged


def with_everyone(kept: Visits, edits: EditLog | None, summary: LogSummary) -> Visits:
    """`kept`, followed by the visits of everyone else who is not a bot or anonymous.

    Their editors and any further pages are numbered after the others, whose numbers stay. The last
    editor has no name, and stands for anyone from outside the log.
    """
    known, others = kept.catalogue, kept.take(np.arange(0))
    editors, pages = [known.editors], [known.pages]
    if edits:
        with TemporaryDirectory() as scratch:
            clean(edits, CleanSettings(**summary.clean), Path(scratch), summary.ties, everyone=True)
            others = read_visits(Path(scratch))
            editor_of = _numbered(others.catalogue.editors, editors)
            others = others.take(editor_of[others.editor] >= known.n_editors)
            used, page = np.unique(others.page, return_inverse=True)
            page_of = _numbered(others.catalogue.pages.take(used), pages)
        others = replace(others, editor=editor_of[others.editor], page=page_of[page])
    tables = {"editors": _stacked([*editors, pa.table({"name": [""]})]), "pages": _stacked(pages)}
    catalogue = Catalogue(len(tables["editors"]), len(tables["pages"]), tables.__getitem__)
    names = ["editor", "page", "time", *kept.optional]
    names += ["basket"] * (kept.basket is None and others.basket is not None)
    columns: dict[str, Any] = {
        name: np.append(_column(kept, name), _column(others, name)) for name in names
    }
    content = kept.content
    content = content and replace(content, editor_of=editors_of(content.stored.authors, catalogue))
    return Visits(catalogue=catalogue, content=content, **columns)


def unlisted_pages(visits: Visits, edits: EditLog | None) -> Array:
    """Whether each page is known to be a redirect, or deleted: bool, shape (n_pages,)."""
    catalogue, content = visits.catalogue, visits.content
    unlisted = np.zeros(catalogue.n_pages, bool)
    if content and content.summary.wiki:
        view, stored = CatalogueView(content, np.array([FOREVER])), content.stored
        pages = Ragged.of([content.page_of[np.unique(stored.redirects.page)]])
        unlisted[pages.values] = view.resolve(pages) != pages.values
        if content.summary.complete:  # Then it would have any page that was edited before its date.
            pages = Ragged.of([np.unique(visits.page[visits.time < stored.change_times[-1]])])
            unlisted[pages.values] |= view.state(pages).revisions == 0
    if edits and "page_gone" in (reader := Reader(edits)).schema.names:
        # Pages are few beside edits, and the latest word on each is right.
        parts = reader.map(lambda chunk: _last_rows(pa.table(chunk.rows)), ["page_id", "page_gone"])
        pages_gone = _last_rows(pa.concat_tables(parts))
        gone = pages_gone["page_id"].filter(pages_gone["page_gone"]).cast(pa.large_string())
        unlisted |= np.asarray(pc.is_in(catalogue.pages["id"], gone.combine_chunks()))
    return unlisted


def _last_rows(table: pa.Table) -> pa.Table:
    last = table.group_by("page_id", use_threads=False).aggregate([("page_gone", "last")])
    return last.rename_columns({"page_gone_last": "page_gone"})


def _numbered(names: pa.Table, tables: list[pa.Table]) -> Array:
    """Each of these names' row in `tables[0]`. Those that it lacks are appended to `tables`."""
    known, rows = _stacked(tables), np.full(len(names), -1, np.int32)
    ids, labels = (names[column].cast(pa.large_string()) for column in ("id", "name"))
    has_id, without_id = (
        np.asarray(ids.is_valid()),
        pc.if_else(known["id"].is_null(), known["name"], None),
    )
    # A name decides only where one side has no id, as a page that was only linked to has none.
    ways = [
        (has_id, ids, known["id"]),
        (has_id, labels, without_id),
        (~has_id, labels, known["name"]),
    ]
    for applies, theirs, ours in [*ways, (~has_id, labels, known["id"])]:
        if len(at := np.flatnonzero(applies & (rows < 0))):
            rows[at] = numbers_of(theirs.take(at), ours)
    tables.append(names.filter(rows < 0))
    rows[rows < 0] = len(known) + np.arange(len(tables[-1]))
    return rows


def _stacked(tables: list[pa.Table]) -> pa.Table:
    table = pa.concat_tables(tables, promote_options="permissive")
    return table.cast(
        pa.schema(dict.fromkeys(table.column_names, pa.large_string()))
    ).combine_chunks()


def _column(visits: Visits, name: str) -> Array:
    """A column, with the values that its absence stands for."""
    column: Array | None = visits.steps if name == "basket" else getattr(visits, name)
    return np.full(len(visits), name == "edits", np.int32) if column is None else column
