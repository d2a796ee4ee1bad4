"""Finding the history page that shares most editors, or most title words, with a listed page."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wikirecs.data.visits import Catalogue, Visits
from wikirecs.data.words import hashed_words
from wikirecs.runtime.inverted import grouped
from wikirecs.runtime.kernel import kernel
from wikirecs.runtime.ragged import Array, Ragged

# A word is no evidence if it is in more than this share of titles, like "the" and "list".
_COMMON, _SAMPLED_TITLES = 0.01, 20_000
_FILLERS = "a an and at by de for from in list of on s the to with"
# Only this many of a page's editors are compared. They are in hash order, so two pages' samples
# overlap as far as they can.
_EDITORS = 2000


class Related(NamedTuple):
    """What connects pages. Each method's results have the shape of `pages.values`."""

    editors_of: Ragged  # int32, a row per page
    common_words: Array  # int64 hashes, ascending

    @staticmethod
    def of(visits: Visits, names: Catalogue, pages: Array | None = None) -> "Related":
        """For all pages, or only for these."""
        rows = ~visits.is_return
        if pages is not None:
            wanted = np.zeros(max(names.n_pages, visits.catalogue.n_pages), bool)
            wanted[pages] = True
            rows &= wanted[visits.page]
        cells = np.flatnonzero(rows).astype(np.int32)
        editors = grouped(visits.editor[cells], visits.page, cells, cells + 1)
        # Pages are in hash order, so the first of them are a random sample.
        sample = names.pages["name"].slice(0, _SAMPLED_TITLES)
        words, counts = np.unique(hashed_words(sample).values, return_counts=True)
        fillers = hashed_words(pa.array([_FILLERS])).values
        return Related(editors, np.union1d(words[counts > max(_COMMON * len(sample), 20)], fillers))

    def by_editors(self, asking: Array, history: Ragged, pages: Ragged) -> tuple[Array, Array]:
        """Each page's closest index in `history.values` or -1, and how many others they share."""
        rows = self.editors_of
        best, counts = np.full(len(pages.values), -1), np.zeros(len(pages.values), np.int64)
        editors, own, listed = ((part.offsets, part.values) for part in (rows, history, pages))
        _share_editors(editors, own, listed, asking.astype(np.int32), best, counts)
        return best, counts

    def by_titles(self, names: Catalogue, history: Ragged, pages: Ragged) -> Array:
        """Each page's closest index in `history.values`, by uncommon words, or -1."""
        titles = names.pages["name"].take(np.append(history.values, pages.values))
        # "(film)" says what a page is, and a year when, but not what it is about.
        words = hashed_words(pc.replace_substring_regex(titles, r" \(.*|\d+", " "))
        at = np.searchsorted(self.common_words, words.values)
        words = words.keep(self.common_words.take(at, mode="clip") != words.values)
        best = np.full(len(pages.values), -1)
        _share_words(words.offsets, words.values, history.offsets, pages.offsets, best)
        return best


@kernel
def _share_editors(
    editors: tuple[Array, Array],
    history: tuple[Array, Array],
    pages: tuple[Array, Array],
    asking: Array,
    best: Array,
    counts: Array,
) -> None:
    starts, values = editors
    # A hash table of the editors of 64 history pages at a time, each with a bit for each page.
    shared, size = np.empty(64, np.int64), 1 << 18
    keys, bits, used = np.zeros(size, np.int32), np.empty(size, np.uint64), np.empty(size, np.int32)
    for query in range(len(asking)):
        listed = range(pages[0][query], pages[0][query + 1])
        for first in range(history[0][query], history[0][query + 1] if len(listed) else 0, 64):
            count = 0
            for bit, page in enumerate(history[1][first : min(first + 64, history[0][query + 1])]):
                for editor in _sample(starts, values, page):
                    slot = _slot(keys, editor)
                    if not keys[slot]:
                        keys[slot], bits[slot], used[count] = editor + 1, 0, slot
                        count += 1
                    bits[slot] |= np.uint64(editor != asking[query]) << np.uint64(bit)
            for cell in listed:
                shared[:] = 0
                for editor in _sample(starts, values, pages[1][cell]):
                    slot = _slot(keys, editor)
                    if keys[slot]:
                        for bit in range(64):
                            shared[bit] += np.int64(bits[slot] >> np.uint64(bit) & np.uint64(1))
                if shared.max() > counts[cell]:
                    best[cell], counts[cell] = first + shared.argmax(), shared.max()
            keys[used[:count]] = 0


@kernel
def _sample(starts: Array, values: Array, page: int) -> Array:
    start, stop = starts[min(page, len(starts) - 1)], starts[min(page + 1, len(starts) - 1)]
    return values[start : min(stop, start + _EDITORS)]


@kernel
def _slot(keys: Array, editor: int) -> int:
    slot = (editor * 0x9E3779B1 >> 7) & (len(keys) - 1)
    while keys[slot] and keys[slot] != editor + 1:
        slot = (slot + 1) & (len(keys) - 1)
    return slot


@kernel
def _share_words(starts: Array, words: Array, history: Array, pages: Array, best: Array) -> None:
    """The rows of `words` are the history's pages, and then the listed ones."""
    for query in range(len(history) - 1):
        for cell in range(pages[query], pages[query + 1]):
            own, most = words[starts[history[-1] + cell] : starts[history[-1] + cell + 1]], 0
            for source in range(history[query], history[query + 1]):
                count = 0
                for at in range(starts[source], starts[source + 1]):
                    for word in own:
                        count += word == words[at]
                if count > most:
                    best[cell], most = source, count
