"""The catalogue's links, categories and text over time, in memory and on disk.

These hold the future too, so models never read them: they get a `CatalogueView`.
"""

from collections.abc import Iterator
from dataclasses import dataclass, fields, is_dataclass, replace
from pathlib import Path
from typing import Any, get_type_hints

import numpy as np

from wikirecs.data.summary import CatalogueSummary
from wikirecs.data.timed_index import TimedIndex
from wikirecs.runtime.clock import FOREVER
from wikirecs.runtime.memory import mapped
from wikirecs.runtime.ragged import Array, Ragged

# The folder of these files, in a catalogue and in a snapshot.
FOLDER = "content"
_SUMMARY = "content.json"
# A catalogue that has a smaller share of the log's pages lacks some of the wiki's.
COMPLETE = 0.9


@dataclass(frozen=True, eq=False)
class StoredContent:
    """What a catalogue knows. Its own pages and red links are numbered as **nodes**.

    Nodes, categories and words are numbered in the order of a hash, which says nothing of time.
    """

    # Their values are nodes. A link's tag is its author's row in `authors`, or -1.
    links: TimedIndex
    redirects: TimedIndex
    categories: TimedIndex
    # A tag is a row of `openings`.
    words: TimedIndex
    # int64 times, a row per node, and the int32 size in bytes at each.
    revisions: Ragged
    sizes: Array
    # The node (int32) and the time of every revision, oldest first.
    changed_nodes: Array
    change_times: Array
    # int64, shape (nodes,): when each was first written or linked to.
    known_since: Array
    # int64: the hash of each author's id, or else their name.
    authors: Array
    # UTF-8 bytes, a row per text.
    openings: Ragged
    category_names: Ragged

    def __post_init__(self) -> None:
        # As they are when mapped from disk, so that kernels compile once and no model can write.
        for _, array in _arrays(self):
            array.flags.writeable = False

    def save(self, folder: Path) -> None:
        """Write each array as a `.npy` file, in `FOLDER`."""
        (folder / FOLDER).mkdir()
        for name, array in _arrays(self):
            np.save(folder / FOLDER / f"{name}.npy", array)

    @staticmethod
    def load(folder: Path) -> "StoredContent":
        """Map the files that `save` wrote. Only what is looked up is read."""
        loaded: StoredContent = _load(StoredContent, folder / FOLDER, "")
        return loaded


def derived(revisions: Ragged, *linked: TimedIndex) -> dict[str, Any]:
    """The fields of `StoredContent` that follow from its revisions, its links and its redirects."""
    since, written = np.full(len(revisions), FOREVER), revisions.lengths > 0
    since[written] = revisions.values[revisions.offsets[:-1][written]]
    for index in linked:
        nodes = np.flatnonzero(index.by_value.lengths)
        first = index.start[index.by_value.values[index.by_value.offsets[nodes]]]
        since[nodes] = np.minimum(since[nodes], first)
    order = np.argsort(revisions.values, kind="stable")
    changed, times = revisions.owners[order].astype(np.int32), revisions.values[order]
    return {"known_since": since, "changed_nodes": changed, "change_times": times}


@dataclass(frozen=True, eq=False)
class PageContent:
    """A catalogue's content, joined to the page and editor numbers of one log."""

    stored: StoredContent
    summary: CatalogueSummary
    page_of: Array  # int32, shape (nodes,)
    # int32, shape (authors + 1,): each author's editor number or -1, and a last -1 for no author.
    editor_of: Array
    # int32: each page's node or -1, and a last -1 for any later page.
    node_of: Array
    # Nothing from this time on is shown, whatever the moment.
    horizon: int = FOREVER
    # Texts just read from a wiki, whose links replace the stored ones.
    newer: "PageContent | None" = None

    @staticmethod
    def of(
        stored: StoredContent, summary: CatalogueSummary, page_of: Array, editor_of: Array
    ) -> "PageContent":
        """From each node's page and each author's editor."""
        node_of = np.full(page_of.max(initial=0) + 2, -1, np.int32)
        node_of[page_of] = np.arange(len(page_of), dtype=np.int32)
        return PageContent(stored, summary, page_of, editor_of, node_of)

    def until(self, horizon: int) -> "PageContent":
        """The same content, hiding what a wiki's editors did from `horizon` on.

        A table of items is not made by the log's visits, and so has none to give away.
        """
        return replace(self, horizon=min(horizon, self.horizon)) if self.summary.wiki else self

    def nodes_of(self, pages: Array) -> Array:
        """Each page's node, or -1: int32, in the shape of `pages`."""
        return self.node_of.take(pages, mode="clip")

    def is_known(self, pages: Array, moments: Array | int) -> Array:
        """Whether each page was written or linked to before its moment: bool, shape of `pages`."""
        nodes = self.nodes_of(pages)
        return (nodes >= 0) & (self.stored.known_since[nodes] < np.minimum(moments, self.horizon))

    def save(self, folder: Path) -> None:
        """Write the join, beside which the caller puts the catalogue's own `FOLDER`."""
        (folder / _SUMMARY).write_text(self.summary.model_dump_json(), encoding="utf-8")
        np.save(folder / "page-of-node.npy", self.page_of)
        np.save(folder / "editor-of-author.npy", self.editor_of)

    @staticmethod
    def load(folder: Path) -> "PageContent | None":
        """The content of the snapshot in `folder`, if it has any."""
        if not (folder / _SUMMARY).exists():
            return None
        return PageContent.of(
            StoredContent.load(folder),
            CatalogueSummary.model_validate_json((folder / _SUMMARY).read_bytes()),
            np.load(folder / "page-of-node.npy"),
            np.load(folder / "editor-of-author.npy"),
        )


def _arrays(value: Any, name: str = "") -> Iterator[tuple[str, Array]]:
    if not is_dataclass(value):
        yield name, value
        return
    for field in fields(value):
        yield from _arrays(getattr(value, field.name), f"{name}.{field.name}".lstrip("."))


def _load(kind: Any, folder: Path, name: str) -> Any:
    if not (isinstance(kind, type) and is_dataclass(kind)):
        return mapped(folder / f"{name}.npy")
    parts = get_type_hints(kind).items()
    return kind(*(_load(inner, folder, f"{name}.{field}".lstrip(".")) for field, inner in parts))
