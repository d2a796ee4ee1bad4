"""Histories from outside the published log: given by a caller, or read from a wiki."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from wikirecs.catalogue.build import BuiltCatalogue
from wikirecs.catalogue.join import extend
from wikirecs.cleaning.bots import BOT_SUMMARY
from wikirecs.cleaning.order import burst_sizes, number_baskets, visit_starts
from wikirecs.cleaning.tools import is_tool_edit
from wikirecs.data.visits import Catalogue, Visits, numbers_of
from wikirecs.errors import InputError
from wikirecs.prediction.log import LogFacts, PublishedLog
from wikirecs.runtime.clock import FOREVER, SECOND, to_iso
from wikirecs.runtime.ragged import Array

# Without times, a history's visits are taken to be this far apart, and the last this long ago.
_STEP = 60 * SECOND


@dataclass(frozen=True, eq=False)
class History:
    """One editor's visits, as models get them, and the moment of their query."""

    visits: Visits
    editor: int
    label: str | None
    moment: int
    # The pages under their latest titles.
    names: Catalogue
    # Whether its times are real.
    timed: bool = True


def moment_of(at: Any, facts: LogFacts) -> int:
    """The moment of a request, in microseconds: `at`, or else the end of the log."""
    if at is None or not facts.has_times:
        return facts.end
    moment = int(_times([at], "`at`")[0])
    if moment < facts.end - 1:
        raise InputError(
            f"`at` is before {to_iso(facts.end - 1)}, up to when the model was fitted. "
            "Give a later moment."
        )
    return max(moment, facts.end)


def fresh_history(
    log: PublishedLog,
    editor: Any,
    pages: Iterable[Any],
    times: Iterable[Any] | None,
    ratings: Iterable[float] | None,
    moment: int,
) -> History:
    """From pages' names or ids, oldest first. It replaces any history that the editor has."""
    names = list(pages) if isinstance(pages, Iterable) and not isinstance(pages, str) else [pages]
    page, facts = log.find("pages", names), log.facts
    if (page < 0).any():
        unknown = [repr(names[at])[:60] for at in np.flatnonzero(page < 0)]
        raise InputError(
            f"The model doesn't know {len(unknown):,} of the history's {len(names):,} pages: "
            f"{', '.join(unknown[:5])}. Give names or ids as `export visits` does, "
            "or leave them out."
        )
    time = (
        moment - _STEP * np.arange(len(page), 0, -1)
        if times is None
        else _times(list(times), "`times`")
    )
    rating = None if ratings is None else _ratings(ratings)
    if len(time) != len(page) or (rating is not None and len(rating) != len(page)):
        raise InputError(
            f"The history has {len(page):,} pages. Give a time, or a rating, for each or for none."
        )
    has_baskets = facts.baskets and times is not None
    order, number = (
        np.lexsort((page * has_baskets, time)),
        -1 if editor is None else log.find("editors", [editor])[0],
    )
    number, time = number if number >= 0 else facts.editors, time[order] * facts.has_times
    own = Visits(
        np.full(len(page), number, np.int32),
        page[order],
        time,
        log.histories.catalogue,
        content=log.everyone.content,
    )
    own = own if rating is None else replace(own, rating=rating[order])
    own = replace(own, basket=number_baskets(own.editor, time)) if has_baskets else own
    own = _collapsed(own, log.fit.task.burst_gap) if facts.collapsed else own
    moment, label = (
        max(moment, int(time.max(initial=0)) + 1),
        None if editor is None else str(editor),
    )
    return History(
        own, number, label, moment, log.everyone.catalogue, facts.has_times and times is not None
    )


def live_history(
    log: PublishedLog,
    name: str,
    edits: pa.Table,
    now: int,
    by_id: bool,
    texts: BuiltCatalogue | None,
) -> History:
    """From edits read from a wiki, oldest first, and any texts of the latest.

    `by_id` is whether the wiki is the log's own, so that page ids can be matched.
    """
    notes = zip(edits["tags"].to_pylist(), edits["summary"].to_pylist(), strict=True)
    by_hand = [
        not (is_tool_edit(tags or (), text) or re.search(BOT_SUMMARY, text or ""))
        for tags, text in notes
    ]
    edits, everyone = edits.filter(pa.array(by_hand, pa.bool_())), log.everyone
    page, catalogue = _pages(everyone.catalogue, edits, by_id)
    editor, time = int(log.find("editors", [name])[0]), edits["timestamp"].to_numpy().view(np.int64)
    editor = editor if editor >= 0 else log.facts.editors
    # A very active editor's latest edits do not reach back as far as the log.
    older = everyone.take(slice(*everyone.by_editor.offsets[editor : editor + 2]))
    older = older.take(older.time < time.min(initial=FOREVER))
    page, time = np.append(older.page, page), np.append(older.time, time)
    own = Visits(
        np.full(len(page), editor, np.int32), page, time, catalogue, content=everyone.content
    )
    own = _collapsed(own, log.fit.task.burst_gap) if log.facts.collapsed else own
    if texts:
        own, stored = extend(own, texts, editor), everyone.content
        own = replace(own, content=replace(stored, newer=own.content)) if stored else own
    visits = replace(own, catalogue=own.catalogue.with_first_titles)
    return History(
        visits, editor, name, max(now, log.facts.end, int(time.max(initial=0)) + 1), own.catalogue
    )


def _pages(known: Catalogue, edits: pa.Table, by_id: bool) -> tuple[Array, Catalogue]:
    """The edits' page numbers, and the catalogue with any new pages after its own."""
    page = by_title = numbers_of(edits["page"], known.pages["name"])
    if by_id:  # A page that was only linked to has no id.
        page, has_no_id = (
            numbers_of(edits["page_id"], known.pages["id"]),
            known.pages["id"].take(by_title.clip(0)).is_null(),
        )
        page = np.where((page < 0) & np.asarray(has_no_id), by_title, page)
    titles = edits["page"].filter(page < 0).combine_chunks().dictionary_encode()
    page[page < 0] = known.n_pages + titles.indices.to_numpy()
    pages = pa.concat_tables(
        [known.pages, pa.table({"name": titles.dictionary})], promote_options="permissive"
    )
    return page, Catalogue(
        known.n_editors, len(pages), {"editors": known.editors, "pages": pages}.__getitem__
    )


def _collapsed(edits: Visits, gap: int) -> Visits:
    """One visit for each burst, as in cleaning."""
    steps = edits.steps
    starts = visit_starts(
        edits.editor, edits.page, edits.time, np.diff(steps, prepend=-1) != 0, gap
    )
    counts, seconds = burst_sizes(edits.page, edits.time, steps, starts)
    visits = edits.take(starts)
    return replace(
        visits, basket=number_baskets(visits.editor, steps[starts]), edits=counts, seconds=seconds
    )


def _times(values: list[Any], what: str) -> Array:
    import pandas as pd

    try:
        if any(isinstance(value, int | float | np.number) for value in values):
            raise ValueError("a number could be in any unit")
        times = pd.to_datetime(values, utc=True, format="ISO8601")
        if times.hasnans:
            raise ValueError("one is missing")
    except (ValueError, TypeError) as error:
        raise InputError(
            f"Give {what} as datetimes, or as text such as 2024-05-01T12:00Z: {str(error)[:80]}"
        ) from None
    return np.asarray(times.as_unit("us").asi8)


def _ratings(values: Iterable[float]) -> Array:
    ratings = np.array(list(values))
    if ratings.ndim != 1 or ratings.dtype.kind not in "iuf" or not np.isfinite(ratings).all():
        raise InputError("Give `ratings` as numbers, with one for each page.")
    return ratings.astype(np.float64)
