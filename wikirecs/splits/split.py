"""Dev or test of a snapshot: its training data, queries and targets."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from zlib import crc32

import numpy as np
import pyarrow as pa

from wikirecs.data.batch import Batch, hide_last_bursts
from wikirecs.data.page_content import PageContent
from wikirecs.data.timeline import Timeline
from wikirecs.data.visits import Visits
from wikirecs.errors import InputError
from wikirecs.runtime.clock import FOREVER
from wikirecs.runtime.ragged import Array, Ragged
from wikirecs.splits.snapshot import DEV, PARTS, Queries, Snapshot, SplitName

BATCH_SIZE = 4096
# About the most visits in the histories of one batch of `runs`.
_BATCH_CELLS = 1_000_000


@dataclass(frozen=True, eq=False)
class Split:
    """The dev or test side of a snapshot: the training visits, the queries and their targets."""

    snapshot: Snapshot
    name: SplitName

    def require_queries(self) -> None:
        """Raise `InputError` if there are no queries, or no training visits."""
        if not (len(self.queries) and len(self.fit)):
            lacking = "no queries" if len(self.fit) else "nothing to fit on"
            raise InputError(
                f"The {self.snapshot.rules.protocol} protocol leaves {self.name} with {lacking}. "
                "Use a longer log, or change the [split] settings."
            )

    @property
    def queries(self) -> Queries:
        """This split's queries."""
        return self.snapshot.dev if self.name == "dev" else self.snapshot.test

    @cached_property
    def first_id(self) -> int:
        """The id of the first query in exports.

        Ids differ by snapshot and by split, so that lists for one can't be scored on another. They
        keep to eleven digits, past which a spreadsheet would round them.
        """
        dev, test = self.snapshot.dev, self.snapshot.test
        asked = np.concatenate([dev.end, dev.moment, dev.targets.values, test.targets.values])
        return (1000 + crc32(asked.tobytes()) % 8000) * 10**7 + len(dev) * (self.name == "test")

    @cached_property
    def _visits(self) -> Visits:
        """The snapshot's visits as models may know them, with no title from the future."""
        visits = self.snapshot.visits
        return replace(visits, catalogue=visits.catalogue.with_first_titles)

    @cached_property
    def is_fitted(self) -> Array:
        """Whether each visit of the snapshot is training data: bool, shape (visits,)."""
        snapshot, part = self.snapshot, PARTS.index(self.name)
        in_fit = (snapshot.held_out < part)[snapshot.visits.editor]
        return np.logical_and(snapshot.part < (part if snapshot.rules.fit_on_dev else DEV), in_fit)

    @cached_property
    def fit(self) -> Visits:
        """The training visits, which models are fitted on."""
        fit, rules = self._visits.take(self.is_fitted), self.snapshot.rules
        if rules.timed and fit.edits is not None and fit.seconds is not None:
            hide_last_bursts(fit.by_editor.like(fit.edits), fit.by_editor.like(fit.seconds))
        return replace(fit, content=fit.content and fit.content.until(self._cut), task=rules.task)

    @cached_property
    def _cut(self) -> int:
        """The time of the first query, or of any earlier visit that is hidden from the fit."""
        hidden = self.snapshot.visits.time[self.snapshot.part >= PARTS.index(self.name)]
        return int(min(hidden.min(initial=FOREVER), self.queries.moment.min(initial=FOREVER)))

    @property
    def content(self) -> PageContent | None:
        """The catalogue's content, as far as the as-of view may show it."""
        return self.timeline.visits.content

    @cached_property
    def known(self) -> tuple[Visits, Array]:
        """The visits that histories come from, and each history's end row: int64, (queries,)."""
        if self.snapshot.rules.ordered:
            return self._visits, self.queries.end
        rows = np.flatnonzero(self.snapshot.part < PARTS.index(self.name))
        return self._visits.take(rows), np.searchsorted(rows, self.queries.end)

    @cached_property
    def timeline(self) -> Timeline:
        """The as-of view's indexes: of all visits if the protocol is timed, else of `fit`."""
        return Timeline(self._visits if self.snapshot.rules.timed else self.fit)

    def batch(self, rows: Array, k: int) -> Batch:
        """The queries at `rows`, as a `Batch` for a model."""
        (known, ends), queries, rules = self.known, self.queries, self.snapshot.rules
        editors, moments = queries.editor[rows], queries.moment[rows]
        return Batch.of(known, editors, ends[rows], moments, rules.task, k, self.timeline)

    def rounds(self, rows: Array, size: int = BATCH_SIZE) -> Iterator[Array]:
        """Divide query `rows` into batches of one query per editor, each editor's in time order."""
        turn = Ragged.from_lengths(np.bincount(self.queries.editor[rows]), rows).positions
        turns = Ragged.from_lengths(np.bincount(turn), rows[np.argsort(turn, kind="stable")])
        for same_turn in turns:
            for start in range(0, len(same_turn), size):
                yield same_turn[start : start + size]

    def runs(self, rows: Array, size: int = BATCH_SIZE) -> Iterator[Array]:
        """Divide query `rows` into consecutive batches, in which an editor may ask often."""
        cells = np.cumsum(self.history_lengths[rows]) // _BATCH_CELLS
        for run in np.split(rows, np.flatnonzero(np.diff(cells)) + 1):
            yield from (run[start : start + size] for start in range(0, len(run), size))

    @cached_property
    def targets(self) -> Ragged:
        """Each query's target pages: int32, a row per query."""
        visits = self.queries.targets
        return visits.like(self.snapshot.visits.page[visits.values])

    @property
    def ratings(self) -> Array | None:
        """Each target's rating, which is also its relevance: float64, shape (targets,), or None."""
        rating = self.snapshot.visits.rating
        return None if rating is None else rating[self.queries.targets.values]

    @property
    def details(self) -> dict[str, pa.ChunkedArray]:
        """The log's extra columns, with a row for each target."""
        start = 0 if self.name == "dev" else len(self.snapshot.dev.targets.values)
        size = len(self.targets.values)
        return {name: column.slice(start, size) for name, column in self.snapshot.details.items()}

    @property
    def history_lengths(self) -> Array:
        """The number of visits in each query's history: int64, shape (queries,)."""
        known, ends = self.known
        return np.subtract(ends, known.by_editor.offsets[self.queries.editor])

    def seen(self, pages: Ragged, rows: Array | None = None) -> Array:
        """Whether each page is in its query's history: bool, in the shape of `pages.values`.

        `pages` has a row for each of the queries at `rows`, which ascend; by default for all.
        """
        known, ends = self.known
        rows = np.arange(len(self.queries)) if rows is None else rows
        asked = self.queries.editor[rows][pages.owners]
        by_editor = Ragged.from_owners(asked, pages.values, known.catalogue.n_editors)
        first_visit = known.by_editor.find(by_editor)
        return np.logical_and(first_visit >= 0, first_visit < ends[rows][pages.owners])

    def knowable(self, pages: Ragged, rows: Array | None = None, catalogue: bool = True) -> Array:
        """Whether each page occurs in the training data, the as-of view or the query's history.

        Only such a page can be known to a model. Without `catalogue`, only visits count. The other
        arguments and the result are as for `seen`.
        """
        if (self._public_since[pages.values] < self.queries.moment.min(initial=FOREVER)).all():
            return np.ones(len(pages.values), bool)
        moments = (self.queries.moment if rows is None else self.queries.moment[rows])[pages.owners]
        public = self._public_since[pages.values] < moments
        if catalogue and self.content:
            public |= self.content.is_known(pages.values, moments)
        return public if public.all() else np.logical_or(public, self.seen(pages, rows))

    @cached_property
    def _public_since(self) -> Array:
        visits, forever = self.snapshot.visits, np.iinfo(np.int64)
        since = np.full(visits.catalogue.n_pages, forever.max)
        if self.snapshot.rules.timed:
            later = ~self.is_fitted
            np.minimum.at(since, visits.page[later], visits.time[later])
        since[self.fit.page] = forever.min
        return since
