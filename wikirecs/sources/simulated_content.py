"""The links, categories and text of a simulated wiki.

Pages link mostly within their topic. Some edits add a link, often to where their editor goes next.
Some pages are red links until such an edit writes them.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wikirecs.data import versions
from wikirecs.io.parquet import read_batches
from wikirecs.io.strings import mix
from wikirecs.runtime import progress
from wikirecs.runtime.ragged import Array

# About as many links as an article of English Wikipedia has in its wikitext.
LINKS = 23
# The shares of edits that change a link, of those whose editor follows it, and of red links.
_LINKING, _FOLLOWED, _RED = 0.15, 0.5, 0.05
_CHUNK = 1 << 15


class Layout(NamedTuple):
    """The words of titles. Page `p` has rank `p // len(topics)` in topic `p % len(topics)`."""

    topics: pa.Array
    ranks: pa.Array
    aspects: pa.Array

    def titles(self, pages: Array) -> pa.Array:
        """The title of each page."""
        rank, topic = np.divmod(pages, len(self.topics))
        return pc.binary_join_element_wise(self.topics.take(topic), self.ranks.take(rank), " ")


def simulate_content(layout: Layout, edits: Path, start: int, seed: int, to: Path) -> None:
    """Write a version of most pages at `start`, and one for some of the `edits`."""
    size, random = len(layout.topics) * len(layout.ranks), np.random.default_rng([seed, 1])
    with versions.open_writer(to) as writer, progress.track("Simulating pages", size) as advance:
        for first in range(0, size, _CHUNK):
            pages = np.arange(first, min(first + _CHUNK, size))
            advance(len(pages))
            pages = pages[(pages < size // 10) | (random.random(len(pages)) > _RED)]
            times, nobody = np.full(len(pages), start), pa.nulls(len(pages))
            writer.write_table(_versions(layout, pages, times, nobody, pages, seed))
        for batch in read_batches(edits, ["editor_id", "page_id", "timestamp"]):
            page = batch["page_id"].cast(pa.int64()).to_numpy() - 1
            editor = batch["editor_id"].cast(pa.int64()).to_numpy()
            moves_on = (np.diff(page) != 0) & (np.diff(editor) == 0)
            rows = np.flatnonzero(moves_on & (random.random(len(moves_on)) < _LINKING))
            follows = random.random(len(rows)) < _FOLLOWED
            added = np.where(follows, page[rows + 1], random.integers(size, size=len(rows)))
            times, editors = (batch[name].take(rows) for name in ("timestamp", "editor_id"))
            writer.write_table(_versions(layout, page[rows], times, editors, added, seed))
        versions.VersionsSummary(origin="export", has_history=True).attach(writer)


def _versions(
    layout: Layout, pages: Array, times: Array, editors: pa.Array, added: Array, seed: int
) -> pa.Table:
    """Each page with its lasting links, and one to `added` unless that is the page itself."""
    n_topics, count = len(layout.topics), len(pages)
    source, slot = np.repeat(pages, LINKS), np.tile(np.arange(LINKS), count)
    draws = mix(source, slot + seed * LINKS)
    rank = (len(layout.ranks) * ((draws >> 32) / 2**32) ** 2).astype(np.int64)
    topic = np.where(slot % 4 == 3, (draws % n_topics).astype(np.int64), source % n_topics)
    links = rank * n_topics + topic
    links[LINKS - 1 :: LINKS] = np.where(added == pages, links[LINKS - 1 :: LINKS], added)
    titles, topics = layout.titles(pages), layout.topics.take(pages % n_topics)
    aspects = layout.aspects.take(pages // n_topics % len(layout.aspects))
    kinds = pa.concat_arrays([topics, pc.binary_join_element_wise(topics, aspects, " ")])
    neighbour = layout.titles(links[::LINKS])

    def lists(values: pa.Array, length: int) -> pa.Array:
        return pa.ListArray.from_arrays(np.arange(count + 1, dtype=np.int32) * length, values)

    columns = [
        pa.array(pages + 1),
        titles,
        pa.nulls(count),
        times,
        editors,
        pa.array(1000 + draws[::LINKS] % 9000),
        lists(layout.titles(links), LINKS),
        lists(titles[:0], 0),
        lists(kinds.take(np.arange(2 * count).reshape(2, -1).T.ravel()), 2),
        pc.binary_join_element_wise(titles, "is often compared with the", neighbour, " "),
    ]
    return pa.table(columns, versions.SCHEMA.names).cast(versions.SCHEMA)
