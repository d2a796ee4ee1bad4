"""Models that are fitted on all the data, and their lists as tables."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import reduce
from itertools import pairwise
from threading import Lock
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wikirecs.data.batch import Batch
from wikirecs.data.predictions import Predictions
from wikirecs.data.visits import Catalogue
from wikirecs.errors import InputError
from wikirecs.evaluation.fit_and_rank import rank_batch
from wikirecs.evaluation.models import Model, ModelSet, Variant
from wikirecs.prediction.histories import History, fresh_history, moment_of
from wikirecs.prediction.log import PublishedLog
from wikirecs.prediction.needs import needs_of
from wikirecs.prediction.reasons import Reasons
from wikirecs.prediction.settings import MAX_K
from wikirecs.recommenders.base import Recommender, is_built_in
from wikirecs.recommenders.filling import fill, join
from wikirecs.runtime.machine import threaded_map
from wikirecs.runtime.progress import track
from wikirecs.runtime.ragged import Array, Ragged, scores_of

if TYPE_CHECKING:
    import pandas as pd

# A batch holds up to this many editors, visits of their histories, and listed pages.
_EDITORS, _VISITS, _LISTED = 256, 200_000, 50_000
# A user's model need not be safe for threads.
_OWN_MODELS = Lock()


@dataclass(frozen=True, eq=False, repr=False)
class PublishedModel:
    """One or more models, fitted on a whole log. Threads can share it."""

    log: PublishedLog
    models: ModelSet
    fitted: Mapping[str, Recommender]

    def __repr__(self) -> str:
        return f"{', '.join(self.models.contenders)}, {self.log.facts.description}"

    @property
    def fitted_until(self) -> datetime | None:
        """The time of the log's last edit, or None if it has no times."""
        facts = self.log.facts
        return datetime.fromtimestamp((facts.end - 1) / 1e6, UTC) if facts.has_times else None

    def recommend(
        self,
        editors: Any = None,
        k: int = 20,
        *,
        history: Iterable[Any] | None = None,
        times: Iterable[Any] | None = None,
        ratings: Iterable[float] | None = None,
        at: Any = None,
    ) -> "pd.DataFrame":
        """The best k pages for an editor, for a list of editors, or for a `history` of pages.

        Editors and pages go by name or id. A history is oldest first, and may have `times` and
        `ratings`. `at` is the moment of the request, by default the end of the log. An editor with
        no known visits gets popular pages, with `fallback` true.
        """
        many = isinstance(editors, Iterable) and not isinstance(editors, str | bytes)
        names, moment = list(editors) if many else [editors], moment_of(at, self.log.facts)
        if history is not None:
            if many:
                raise InputError("A history is one editor's. Give at most one editor with it.")
            own = fresh_history(self.log, editors, history, times, ratings, moment)
            return self.for_history(own, k).to_pandas()
        if editors is None or times is not None or ratings is not None:
            raise InputError(
                "Give an editor, a list of editors, or a `history` with any times and ratings."
            )
        return pa.concat_tables(self.tables(k, names, moment)).to_pandas()

    def warm_up(self) -> None:
        """Load the kernels and libraries that a first request would wait for."""
        lengths = self.log.fit.by_editor.lengths
        typical = int(np.abs(lengths - 20 - 1000 * (lengths == 0)).argmin())
        self.for_history(
            History(
                self.log.histories, typical, None, self.log.facts.end, self.log.everyone.catalogue
            ),
            20,
        ).to_pandas()

    def tables(
        self,
        k: int,
        names: Sequence[Any] | None = None,
        moment: int | None = None,
        needs: bool = False,
    ) -> Iterator[pa.Table]:
        """The lists of these editors in order, or of everyone, a batch at a time."""
        log, catalogue = self.log, self.log.everyone.catalogue
        numbers = (
            np.arange(log.facts.editors, dtype=np.int32)
            if names is None
            else log.find("editors", [*names])
        )
        unknown, numbers = numbers < 0, np.where(numbers < 0, np.int32(log.facts.editors), numbers)

        def table(rows: slice) -> pa.Table:
            # A model is asked once for each editor.
            distinct, which = np.unique(numbers[rows], return_inverse=True)
            who = _names(catalogue.editors, numbers[rows])
            if names is not None and unknown[rows].any():
                who[0] = pc.if_else(
                    unknown[rows], pa.array([str(n) for n in names[rows]], who[0].type), who[0]
                )
            batch = log.batch(distinct, k, moment or log.facts.end)
            return self._table(batch, which, who, catalogue, log.facts.has_times, needs)

        _check(k)
        slices = _batches(log.histories.by_editor.lengths[numbers], k)
        if len(slices) == 1:
            yield table(slices[0])
            return
        with track("Making lists", len(numbers)) as advance:
            for rows, made in zip(slices, threaded_map(table, slices), strict=True):
                advance(rows.stop - rows.start)
                yield made

    def for_history(self, history: History, k: int, needs: bool = False) -> pa.Table:
        """The lists for a history from outside the log."""
        _check(k)
        batch = self.log.batch(
            np.array([history.editor], np.int32), k, history.moment, history.visits
        )
        who = _names(history.names.editors, batch.editors)
        who[0] = pa.array([history.label], who[0].type)
        return self._table(batch, np.zeros(1, int), who, history.names, history.timed, needs)

    def _table(
        self,
        batch: Batch,
        queries: Array,
        who: list[pa.Array],
        names: Catalogue,
        timed: bool,
        needs: bool,
    ) -> pa.Table:
        """A row for each listed page, for each of the batch's `queries` and each contender."""
        lists, fallbacks = zip(*self._lists(batch), strict=True)
        pages, count = reduce(join, lists), len(lists)
        reasons = Reasons(batch, self.log.related, names, self.log.facts.wiki, timed).of(pages)
        # A row for each query and contender, of the cells of `pages`.
        lengths = np.column_stack([one.lengths for one in lists]).ravel()
        rows = (queries[:, None] * count + np.arange(count)).ravel()
        cells = Ragged.from_lengths(lengths, np.arange(len(pages.values))).take(rows)
        asker, model = np.divmod(cells.owners, count)
        page, page_id = _names(names.pages, pages.values[cells.values])
        columns = {
            "editor": who[0].take(asker),
            "editor_id": who[1].take(asker),
            "model": pa.array([*self.models.contenders]).take(model),
            "rank": cells.positions + 1,
            "page": page,
            "page_id": page_id,
            "score": pa.array(scores_of(pages)[cells.values], from_pandas=True),
            "reason": pa.array(reasons[cells.values], pa.large_string()),
            "fallback": np.column_stack(fallbacks).ravel()[rows][cells.owners],
        }
        if needs:
            columns["needs"] = pa.array(needs_of(batch, pages), pa.large_string()).take(
                cells.values
            )
        return pa.table(columns)

    def _lists(self, batch: Batch) -> Iterator[tuple[Ragged, Array]]:
        """Each contender's lists, and which of them are the fallback, for want of any other."""
        has_history = batch.history.lengths > 0
        asked = batch if has_history.all() else batch.take(np.flatnonzero(has_history))

        def predict(model: Model, variants: Sequence[Variant]) -> dict[Variant, Predictions]:
            lists = self._rank(self.fitted[model.name], asked, variants)
            return {variant: Predictions(lists[variant]) for variant in variants}

        for name, made in self.models.predictions(predict, batch.k).items():
            assert made.lists is not None
            lengths = np.zeros(len(batch), np.int64)
            lengths[has_history] = made.lists.lengths
            lists = replace(made.lists, offsets=np.append(0, lengths.cumsum()))
            if not lengths.all():
                filtered = all(
                    member.variant == "filtered" for member in self.models.contenders[name]
                )
                popular = fill(
                    batch.filtered() if filtered else batch,
                    lists.head(0),
                    self.log.arrays["popular"],
                )
                lists = join(lists, popular.head(batch.k * (lengths == 0)))
            yield lists, lengths == 0

    def _rank(
        self, model: Recommender, batch: Batch, variants: Sequence[Variant]
    ) -> dict[str, Ragged]:
        """A model's lists without redirects and deleted pages, whose places the next pages take."""
        if not len(batch):
            return dict.fromkeys(variants, Ragged.of([]))
        unlisted, k = self.log.arrays["unlisted"], batch.k
        lock: AbstractContextManager[Any] = (
            nullcontext() if is_built_in(type(model)) else _OWN_MODELS
        )
        asked = replace(batch, k=k + 10) if len(unlisted) else batch
        while True:
            with lock:
                found = rank_batch(model, asked, variants, balances=False)
            kept = {n: one.keep(~_among(one.values, unlisted)).head(k) for n, one in found.items()}
            if not any(
                ((kept[n].lengths < k) & (found[n].lengths == asked.k)).any() for n in found
            ):
                return kept
            asked = replace(batch, k=4 * asked.k)


def _check(k: int) -> None:
    if not (isinstance(k, int | np.integer) and 1 <= k <= MAX_K):
        raise InputError(f"k must be a whole number from 1 to {MAX_K:,}, not {k!r}.")


def _among(pages: Array, ascending: Array) -> Array:
    return np.greater(np.searchsorted(ascending, pages, "right"), np.searchsorted(ascending, pages))


def _names(table: pa.Table, rows: Array) -> list[pa.Array]:
    """The names, or else the ids, at these rows; and the ids."""
    ids, names = (
        table[column].take(rows).combine_chunks().cast(pa.large_string())
        for column in ("id", "name")
    )
    return [names.fill_null(ids), ids]


def _batches(lengths: Array, k: int) -> list[slice]:
    """Divide editors with histories of these lengths into at least one batch."""
    cost = np.maximum(lengths / _VISITS, max(1 / _EDITORS, k / _LISTED)).cumsum()
    starts = np.flatnonzero(np.diff(np.ceil(cost), prepend=0)).tolist() or [0]
    return [slice(*span) for span in pairwise([*starts, len(lengths)])]
