"""The input to a split protocol, with helpers that build its queries and its snapshot."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from wikirecs.data import visit_files
from wikirecs.data.summary import LogSummary
from wikirecs.data.task import Exclusion
from wikirecs.data.visits import Visits
from wikirecs.runtime.ragged import Array, Ragged
from wikirecs.splits.settings import SplitSettings
from wikirecs.splits.snapshot import Queries, Rules, Snapshot


@dataclass(frozen=True, eq=False)
class SplitContext:
    """The visits, settings and fold number that a protocol makes a snapshot from."""

    visits: Visits
    settings: SplitSettings
    fold: int = 0
    log: LogSummary = field(default_factory=LogSummary)
    # The folder that cleaning wrote, for the log's extra columns.
    folder: Path | None = None

    @property
    def current_page(self) -> Exclusion:
        """The exclusion rule for next-visit queries.

        Once bursts are collapsed, the next visit cannot be to the current page.
        """
        return "current" if self.log.collapsed else "nothing"

    def random(self, purpose: int) -> np.random.Generator:
        """A random generator, seeded by the split's seed, `purpose` and the fold."""
        return np.random.default_rng([self.settings.seed, purpose, self.fold])

    def editor_permutation(self) -> Array:
        """A permutation of the editors that is the same in every fold: int64, (n_editors,)."""
        return np.random.default_rng(self.settings.seed).permutation(
            self.visits.catalogue.n_editors
        )

    def has_history(self, rows: Array) -> Array:
        """Whether each row's editor has a visit before its basket: bool, shape (rows,)."""
        visits = self.visits
        return np.greater(visits.basket_starts(rows), visits.by_editor.offsets[visits.editor[rows]])

    def one_per_basket(self, rows: Array) -> Queries:
        """A query for each basket of `rows`. Its targets are the last visits to each page there."""
        visits = self.visits
        starts = visits.basket_starts(rows)
        # A basket's visits to one page follow each other.
        is_last = np.ones(len(rows), bool)
        is_last[:-1] = (np.diff(starts) != 0) | (np.diff(visits.page[rows]) != 0)
        ends, counts = np.unique(starts[is_last], return_counts=True)
        targets = Ragged.from_lengths(counts, rows[is_last])
        # With no times, a query comes after all the fit data, which its view then shows.
        moments = visits.time[ends] + (not self.log.has_times)
        return Queries(visits.editor[ends], moments, ends, np.ones(len(ends)), targets)

    def one_per_editor(self, rows: Array, moment: int, ends: Array) -> Queries:
        """A query for each editor of `rows`. Its targets are the last visits to each page there."""
        editor = self.visits.editor
        _, latest = np.unique(pairs_of(self.visits, rows[::-1]), return_index=True)
        rows = np.sort(rows[::-1][latest])
        editors, counts = np.unique(editor[rows], return_counts=True)
        moments, weight = np.full(len(editors), moment, np.int64), np.ones(len(editors))
        return Queries(editors, moments, ends[editors], weight, Ragged.from_lengths(counts, rows))

    def snapshot(
        self, part: Array, dev: Queries, test: Queries, rules: Rules, held_out: Array | None = None
    ) -> Snapshot:
        """Assemble the fold's snapshot, adding the log's rules and the targets' extra columns.

        `part` has shape (visits,) and `held_out` shape (n_editors,), as in `Snapshot`.
        """
        if held_out is None:
            held_out = np.zeros(self.visits.catalogue.n_editors)
        targets = np.append(dev.targets.values, test.targets.values)
        details = visit_files.read_details(self.folder, targets) if self.folder else {}
        details.pop("rating", None)
        part, held_out = part.astype(np.int8, copy=False), held_out.astype(np.int8)
        log = self.log
        rules = replace(rules, burst_gap=log.burst_gap, ties=log.ties, true_order=log.true_order)
        rules = replace(rules, fit_on_dev=self.settings.fit_on_dev, has_times=log.has_times)
        if self.settings.exclude_history:
            rules = replace(rules, exclusion="history")
        return Snapshot(self.visits, part, held_out, dev, test, rules, details)


def pairs_of(visits: Visits, rows: Array | slice = slice(None)) -> Array:
    """The editor-page pair of each visit at `rows`, packed into one int64: shape (rows,)."""
    pairs: Array = visits.editor[rows].astype(np.int64) << 32 | visits.page[rows]
    return pairs


def permutation_within(groups: Array, random: np.random.Generator) -> Array:
    """Each element's position, from 0, in a random order of its group: int64, (elements,)."""
    order = np.argsort((groups.astype(np.int64) << 32) + random.permutation(len(groups)))
    permutation = np.empty(len(groups), np.int64)
    permutation[order] = Ragged.from_lengths(np.bincount(groups), order).positions
    return permutation
