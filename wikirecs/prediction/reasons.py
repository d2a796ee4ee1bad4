"""Explanations: what connects a recommended page to the editor's history."""

from collections import Counter
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wikirecs.data.visits import Catalogue, Visits
from wikirecs.data.words import hashed_words
from wikirecs.runtime.ragged import Array
from wikirecs.scoring.list_stats import co_editor_vectors

# A word is no evidence if it is in more than this share of titles, like "the" and "list".
COMMON = 0.01
_SAMPLED_TITLES = 20_000
_FILLERS = "a an and at by de for from in list of on s the to with"


class CoEditors(NamedTuple):
    """The history page that shares most other editors with a page, and how many."""

    page: int
    editors: int


class ReasonFinder:
    """Finds history pages that share editors or title words with recommended pages."""

    def __init__(self, visits: Visits, pages: Array, catalogue: Catalogue | None = None) -> None:
        """`pages` are all that will be asked about, in histories or in lists."""
        pages, catalogue = np.unique(pages), catalogue or visits.catalogue
        self._size = visits.catalogue.n_pages
        self._editors = co_editor_vectors(visits, pages[pages < self._size]).sign()
        self._editors.resize(catalogue.n_pages, catalogue.n_editors)
        titles = catalogue.pages["name"]
        # The fit's pages are in hash order, so the first of them are a random sample.
        sample = titles.slice(0, _SAMPLED_TITLES)
        words, counts = np.unique_counts(hashed_words(sample).values)
        common = {*words[counts > max(COMMON * len(sample), 20)].tolist()}
        common.update(hashed_words(pa.chunked_array([[_FILLERS]])).values.tolist())
        # "(film)" says what a page is, and a year when, but not what it is about.
        topics = pc.replace_substring_regex(titles.take(pages), r" \(.*|\d+", " ")
        named = zip(pages.tolist(), hashed_words(topics).tolist(), strict=True)
        self._words = {page: set(own) - common for page, own in named}

    def co_editors(self, editor: int, history: Array, pages: Array) -> list[CoEditors | None]:
        """For each page, the history page that shares most editors other than `editor`."""
        if not (len(history) and len(pages)):
            return [None] * len(pages)
        others = self._editors[pages]
        others.data[others.indices == editor] = 0
        shared = others @ self._editors[history].T
        shared.sort_indices()
        strongest: list[CoEditors | None] = []
        for start, stop in zip(shared.indptr, shared.indptr[1:], strict=False):
            best = start + shared.data[start:stop].argmax() if stop > start else -1
            found = best >= 0 and shared.data[best]
            strongest.append(
                CoEditors(int(history[shared.indices[best]]), int(found)) if found else None
            )
        return strongest

    def similar_titles(self, history: Array, pages: Array) -> list[int | None]:
        """For each page, the history page whose title shares most uncommon words with it."""
        homes: dict[str, list[int]] = {}
        for page in history.tolist():
            for word in self._words[page]:
                homes.setdefault(word, []).append(page)
        votes = (
            Counter(home for word in sorted(self._words[page]) for home in homes.get(word, ()))
            for page in pages.tolist()
        )
        return [vote.most_common(1)[0][0] if vote else None for vote in votes]
