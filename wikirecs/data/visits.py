"""Visits as arrays, and the catalogue that names their editors and pages."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from wikirecs.data.page_content import PageContent
from wikirecs.data.task import Task
from wikirecs.io.parquet import read_table
from wikirecs.runtime.machine import in_chunks, threaded_map
from wikirecs.runtime.ragged import Array, Ragged

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

# The columns that `Visits` may lack.
OPTIONAL = ("rating", "basket", "edits", "seconds")
# About how many visits are worth a thread.
_CHUNK = 250_000


@dataclass(frozen=True, eq=False)
class Catalogue:
    """Editors and pages by number: tables of `id` and `name`, either of which can be null.

    They are numbered in the order of a stable hash of their identity. So a number says nothing
    about time or popularity, and breaking a tie by the lower number is breaking it by that hash.
    """

    n_editors: int
    n_pages: int
    read: Callable[[str], pa.Table]

    @staticmethod
    def load(folder: Path) -> "Catalogue":
        """The catalogue in `folder`. Its tables are read on first use."""
        return Catalogue(
            pq.read_metadata(folder / "editors.parquet").num_rows,
            pq.read_metadata(folder / "pages.parquet").num_rows,
            lambda name: read_table(folder / f"{name}.parquet"),
        )

    @cached_property
    def editors(self) -> pa.Table:
        """The `id` and `name` of each editor, a row per editor number."""
        return self.read("editors")

    @cached_property
    def pages(self) -> pa.Table:
        """The `id` and `name` (title) of each page, a row per page number."""
        return self.read("pages")

    def table(self, name: str) -> pa.Table:
        """`pages` or `editors`, without keeping it in memory if it is not there yet."""
        return vars(self)[name] if name in vars(self) else self.read(name)

    @cached_property
    def with_first_titles(self) -> "Catalogue":
        """The catalogue as models see it: each page has the title that it was first known by.

        A renamed page has that title as its `first_name`, which is empty if it had none.
        """

        def read(name: str) -> pa.Table:
            import pyarrow.compute as pc

            table = self.table(name)
            if "first_name" not in table.column_names:
                return table
            if (first := table["first_name"]).null_count == len(first):
                return table.select(["id", "name"])
            titles = first.fill_null(table["name"])
            return pa.table(
                {"id": table["id"], "name": pc.if_else(pc.equal(titles, ""), None, titles)}
            )

        return Catalogue(self.n_editors, self.n_pages, read)

    @cached_property
    def editor_keys(self) -> pa.Array:
        """A unique label for each editor, as used in exports."""
        return _unique_labels(self.editors)

    @cached_property
    def page_keys(self) -> pa.Array:
        """A unique label for each page, as used in exports."""
        return _unique_labels(self.pages)

    def editor_labels(self, editors: Array) -> pa.ChunkedArray:
        """Each editor's name, or else their id."""
        return _labels(self.editors.take(editors))

    def page_labels(self, pages: Array) -> pa.ChunkedArray:
        """Each page's title, or else its id."""
        return _labels(self.pages.take(pages))


def _labels(table: pa.Table) -> pa.ChunkedArray:
    return table["name"].fill_null(table["id"])


def _unique_labels(names: pa.Table) -> pa.Array:
    """Labels to tell all editors or pages apart by: `Title (id)` where ids share a name."""
    import pyarrow.compute as pc

    labels = _labels(names).combine_chunks()
    if len(names) in (names["id"].null_count, names["name"].null_count):
        return labels
    codes = labels.dictionary_encode().indices.to_numpy()
    shared = (np.bincount(codes)[codes] > 1) & np.asarray(names["id"].is_valid())
    if not shared.any():
        return labels
    rows = names.filter(shared).to_pylist()
    return pc.replace_with_mask(
        labels, shared, pa.array([f"{r['name']} ({r['id']})" for r in rows], labels.type)
    )


def numbers_of(labels: pa.Array | pa.ChunkedArray, *columns: pa.Array | pa.ChunkedArray) -> Array:
    """Each label's row in one of `columns`, such as titles or ids, or -1: int32, (labels,).

    One column serves for all, whichever holds most, since a title such as 1984 can look like an id.
    """
    import pyarrow.compute as pc

    # The labels are far fewer than a catalogue's, so it is they that go in the hash table.
    distinct = pc.unique(labels).drop_null()
    best = np.full(len(distinct), -1, np.int32)
    for column in columns:
        if (best < 0).any():
            label = pc.index_in(column, distinct, skip_nulls=True).fill_null(-1).to_numpy()
            rows = np.flatnonzero(label >= 0)[::-1]
            found = np.full_like(best, -1)
            found[label[rows]] = rows
            best = found if (found < 0).sum() < (best < 0).sum() else best
    which = pc.index_in(labels, distinct).fill_null(-1)
    numbers: Array = np.append(best, np.int32(-1))[np.asarray(which)]
    return numbers


@dataclass(frozen=True, eq=False)
class Counts:
    """The sparse editor-by-page matrix of visit counts, over the editors and pages that have any.

    Row `i` is editor `editors[i]` and column `j` is page `pages[j]`; both ascend. Keeping to these
    stops pages that appear only later from changing a model's weights.
    """

    matrix: "csr_matrix"  # float32, shape (len(editors), len(pages))
    editors: Array  # int32
    pages: Array  # int32


@dataclass(frozen=True, eq=False)
class Visits:
    """The interaction log, as arrays of shape (visits,), sorted by editor and then by time."""

    editor: Array  # int32
    page: Array  # int32
    time: Array  # int64 microseconds since 1970, UTC
    catalogue: Catalogue
    rating: Array | None = None  # float64
    # int32: each visit's basket, counted for each editor. None if no visits are tied.
    basket: Array | None = None
    # int32: the edits of each visit's burst, and the seconds from the first to the last. None if
    # every visit is one edit.
    edits: Array | None = None
    seconds: Array | None = None
    # What the as-of view of these visits shows of links, categories and text.
    content: PageContent | None = None
    # For fit data, what the model will be asked.
    task: Task = field(default_factory=Task)

    def __len__(self) -> int:
        return len(self.page)

    def take(self, rows: Array | slice) -> "Visits":
        """The visits selected by a boolean mask, a slice, or ascending row numbers."""
        columns = {"editor": self.editor, "page": self.page, "time": self.time} | self.optional
        each = threaded_map if len(self) > _CHUNK and not isinstance(rows, slice) else map
        taken: Iterable[Any] = each(lambda column: column[rows], columns.values())
        return replace(self, **dict(zip(columns, taken, strict=True)))

    @property
    def optional(self) -> dict[str, Any]:
        """Those of the `OPTIONAL` columns that it has."""
        return {name: column for name in OPTIONAL if (column := getattr(self, name)) is not None}

    @cached_property
    def has_times(self) -> bool:
        """Whether the log has times. If not, they are all 0."""
        return bool(self.time.any())

    @property
    def steps(self) -> Array:
        """Each visit's basket or else its position, counted for each editor: int32, (visits,)."""
        return self.by_editor.positions.astype(np.int32) if self.basket is None else self.basket

    def basket_starts(self, rows: Array) -> Array:
        """The first row of each row's basket, in the shape of `rows`."""
        return rows if self.basket is None else self._basket_starts[rows]

    @cached_property
    def _basket_starts(self) -> Array:
        assert self.basket is not None
        is_start = (np.diff(self.basket, prepend=-1) != 0) | (np.diff(self.editor, prepend=-1) != 0)
        return np.maximum.accumulate(np.where(is_start, np.arange(len(is_start)), 0))

    @cached_property
    def by_editor(self) -> Ragged:
        """The pages that each editor visited, in order: int32, a row per editor number."""
        return Ragged.from_owners(self.editor, self.page, self.catalogue.n_editors)

    @cached_property
    def is_return(self) -> Array:
        """Whether each visit's editor had visited the page before: bool, shape (visits,)."""
        return self.by_editor.repeats()

    @cached_property
    def editors_per_page(self) -> Array:
        """How many distinct editors visited each page: int64, shape (n_pages,)."""
        return np.bincount(self.page[~self.is_return], minlength=self.catalogue.n_pages)

    def counts(self) -> Counts:
        """The sparse editor-by-page matrix of visit counts."""
        from scipy.sparse import csr_matrix

        offsets, visited = self.by_editor.offsets, np.zeros(self.catalogue.n_pages, bool)

        def count(start: int, stop: int) -> tuple[Array, Array, Array]:
            ends = offsets[start : stop + 1]
            own = slice(ends[0], ends[-1])
            pairs = self.editor[own].astype(np.int64) << 32 | self.page[own]
            pairs.sort()
            firsts = np.flatnonzero(np.diff(pairs, prepend=-1))
            pages, counts = pairs[firsts].astype(np.int32), np.diff(firsts, append=len(pairs))
            visited[pages] = True
            return np.diff(np.searchsorted(firsts, ends - ends[0])), pages, counts.astype("f4")

        size = self.catalogue.n_editors
        parts = in_chunks(count, size, size // (len(self) // _CHUNK + 1) + 1)
        lengths, pages, counts = map(np.concatenate, zip(*parts, strict=True))
        editors, columns = np.flatnonzero(lengths), np.cumsum(visited, dtype=np.int32) - 1
        cells = counts, columns.take(pages), np.append(0, lengths[editors].cumsum())
        pages = np.flatnonzero(visited).astype(np.int32)
        return Counts(
            csr_matrix(cells, (len(editors), len(pages))), editors.astype(np.int32), pages
        )
