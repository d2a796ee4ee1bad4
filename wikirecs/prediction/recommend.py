"""Recommending for one editor, with a reason for each page."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from wikirecs.catalogue.build import BuiltCatalogue
from wikirecs.catalogue.join import extend
from wikirecs.cleaning.bots import BOT_SUMMARY
from wikirecs.cleaning.tools import is_tool_edit
from wikirecs.data.batch import Batch
from wikirecs.data.predictions import Predictions
from wikirecs.data.summary import SourceSummary
from wikirecs.data.task import Exclusion, Task
from wikirecs.data.timeline import Timeline
from wikirecs.data.urls import link
from wikirecs.data.visits import Catalogue, Visits, numbers_of
from wikirecs.errors import InputError
from wikirecs.evaluation.fit_and_rank import rank_batch
from wikirecs.evaluation.models import Model, ModelSet, Variant
from wikirecs.prediction.content_reasons import ContentReasons
from wikirecs.prediction.reasons import ReasonFinder
from wikirecs.runtime.clock import DAY, FOREVER, HOUR, SECOND
from wikirecs.runtime.ragged import Array, Ragged
from wikirecs.scoring.wording import count
from wikirecs.splits.split import Split


@dataclass(frozen=True)
class Recommendation:
    """One listed page, as it is shown."""

    page: str
    url: str
    reason: str


@dataclass(frozen=True, eq=False)
class EditorQuery:
    """One editor's history and moment, with the log that the as-of view reads."""

    own: Visits
    editor: int
    everyone: Visits
    moment: int

    @staticmethod
    def stored(everyone: Visits, name: str) -> "EditorQuery":
        """The query of an editor in the log, at the end of the log."""
        editor = find_editor(everyone.catalogue, name)
        if editor < 0:
            raise InputError(
                f"{name!r} is not among the {everyone.catalogue.n_editors:,} editors that cleaning "
                "kept. Check the spelling. `wikirecs export removed` says why an account was "
                "removed, and clean.keep_editors keeps it. Or give --wiki and --contact to read "
                "their edits from the wiki."
            )
        rows = np.arange(*everyone.by_editor.offsets[editor : editor + 2])
        return EditorQuery(everyone.take(rows), editor, everyone, int(everyone.time.max()) + 1)

    @staticmethod
    def live(everyone: Visits, name: str, edits: pa.Table, now: int, by_id: bool) -> "EditorQuery":
        """The query from edits read from a wiki, oldest first.

        `by_id` is whether the wiki is the log's own, so that page ids can be matched.
        """
        notes = zip(edits["tags"].to_pylist(), edits["summary"].to_pylist(), strict=True)
        by_hand = [
            not (is_tool_edit(tags or (), text) or re.search(BOT_SUMMARY, text or ""))
            for tags, text in notes
        ]
        edits = edits.filter(pa.array(by_hand, pa.bool_()))
        known = everyone.catalogue
        page = numbers_of(
            edits["page_id" if by_id else "page"], known.pages["id" if by_id else "name"]
        )
        if by_id and everyone.content:  # A page that was only linked to has no id.
            page = np.where(page < 0, _unwritten(known, edits["page"]), page)
        new = page < 0
        titles = edits["page"].filter(new).combine_chunks().dictionary_encode()
        page[new] = known.n_pages + titles.indices.to_numpy()
        catalogue, editor = _extended(known, name, titles.dictionary), find_editor(known, name)
        editor = editor if editor >= 0 else known.n_editors
        time = edits["timestamp"].to_numpy().view(np.int64)
        own = Visits(np.full(len(page), editor, np.int32), page, time, catalogue)
        own = own.take(np.diff(page, prepend=-1) != 0)
        if len(own):  # A very active editor's latest edits do not reach back as far as the log.
            older = everyone.take((everyone.editor == editor) & (everyone.time < own.time[0]))
            own = Visits(
                np.append(older.editor, own.editor),
                np.append(older.page, own.page),
                np.append(older.time, own.time),
                catalogue,
            )
        return EditorQuery(own, editor, everyone, max(now, int(time.max(initial=0)) + 1))

    def with_texts(self, catalogue: BuiltCatalogue) -> "EditorQuery":
        """The same query, knowing also the texts of the editor's latest revisions."""
        extended, stored = extend(self.own, catalogue, self.editor), self.everyone.content
        content = replace(stored, newer=extended.content) if stored else extended.content
        return replace(self, own=extended, everyone=replace(self.everyone, content=content))

    def batch(self, k: int, exclusion: Exclusion = "current", burst_gap: int = FOREVER) -> Batch:
        """One query. As when they were fitted, models get the pages' first titles."""
        own, everyone = (
            replace(visits, catalogue=visits.catalogue.with_first_titles)
            for visits in (self.own, self.everyone)
        )
        editors, ends = np.array([self.editor], np.int32), np.array([len(self.own)])
        moments, timeline = np.array([self.moment]), Timeline(everyone)
        return Batch.of(own, editors, ends, moments, Task(exclusion, burst_gap), k, timeline)

    def reasons(self, pages: Array, wiki: bool) -> list[str]:
        """The strongest true reason for each page, whichever model listed it."""
        everyone, catalogue, batch = self.everyone, self.own.catalogue, self.batch(0)
        seen = batch.seen
        history, edited = seen.pages.values, "edited" if wiki else "visited"
        finder = ReasonFinder(everyone, np.append(history, pages), catalogue)
        lately = np.flatnonzero((everyone.time >= self.moment - DAY) & everyone.has_times)

        def title(page: int) -> str:
            return str(catalogue.page_labels(np.array([page]))[0])

        def reason(
            page: int,
            co_editors: tuple[int, int] | None,
            similar_title: int | None,
            by_links: str,
            by_topic: str,
            otherwise: str,
        ) -> str:
            if len(at := np.flatnonzero(history == page)):
                last, visits = ago(self.moment - seen.last_time[at[0]]), seen.visits[at[0]]
                last = f" {last}" * everyone.has_times
                return f"you {edited} this{last}" + (
                    f", and came to it {visits} times" if visits > 1 else ""
                )
            if by_links:
                return by_links
            if co_editors and (co_editors[1] > 1 or not (by_topic or similar_title is not None)):
                who = "an editor" if co_editors[1] == 1 else f"{co_editors[1]} editors"
                return f"{who} of {title(co_editors[0])} also {edited} this"
            if by_topic:
                return by_topic
            if similar_title is not None:
                return f"its title is like {title(similar_title)}, which you {edited}"
            if active := len(set(everyone.editor[lately[everyone.page[lately] == page]])):
                return f"{count(active, 'editor')} came to it in the last day"
            editors = everyone.editors_per_page[page : page + 1].sum()
            return f"it has {count(editors, 'editor')} in the log" if editors else otherwise

        found = (
            finder.co_editors(self.editor, history, pages),
            finder.similar_titles(history, pages),
        )
        texts = [[""] * len(pages)] * 2 + [["it has 0 editors in the log"] * len(pages)]
        if view := batch.view.catalogue:
            content = ContentReasons(batch, view, Ragged.of([pages]), catalogue, edited)
            texts = [content.by_links(), content.by_topic(), content.otherwise()]
        return list(map(reason, pages.tolist(), *found, *texts))


def recommend(
    query: EditorQuery,
    models: ModelSet,
    split: Split,
    k: int,
    log: SourceSummary,
    saved: Mapping[str, Path | None],
) -> dict[str, list[Recommendation]]:
    """Each contender's list. A model with no folder in `saved` is fitted on `split`."""
    rules, catalogue = split.snapshot.rules, query.own.catalogue
    batch = query.batch(k, rules.exclusion, rules.burst_gap)

    def predict(model: Model, variants: Sequence[Variant]) -> dict[Variant, Predictions]:
        lists = rank_batch(model.fitted(split.fit, saved.get(model.name)), batch, variants)
        return {variant: Predictions(lists[variant]) for variant in variants}

    lists = {
        name: one.lists[0] for name, one in models.predictions(predict, k).items() if one.lists
    }
    pages = np.unique(np.concatenate(list(lists.values())))
    labels, titles = catalogue.page_labels(pages), catalogue.pages["name"].take(pages)
    links = [link(log.article_url, title) for title in titles.to_pylist()]
    shown = map(Recommendation, labels.to_pylist(), links, query.reasons(pages, log.wiki))
    by_page = dict(zip(pages, shown, strict=True))
    return {name: [by_page[page] for page in listed] for name, listed in lists.items()}


def find_editor(catalogue: Catalogue, name: str) -> int:
    """An editor's number, by their name as written or as a wiki spells it; or -1."""
    spelt = name.removeprefix("User:").replace("_", " ").strip()
    spellings = pa.array([name, spelt[:1].upper() + spelt[1:]])
    numbers = numbers_of(spellings, catalogue.editor_keys, catalogue.editors["id"])
    return int(numbers[0] if numbers[0] >= 0 else numbers[1])


def ago(elapsed: int) -> str:
    """Format elapsed microseconds.

    >>> ago(3 * DAY + HOUR), ago(HOUR), ago(5)
    ('3 days ago', '1 hour ago', 'just now')
    """
    for unit, length in {"day": DAY, "hour": HOUR, "minute": 60 * SECOND}.items():
        if elapsed >= length:
            return f"{count(elapsed // length, unit)} ago"
    return "just now"


def _unwritten(catalogue: Catalogue, titles: pa.ChunkedArray) -> Array:
    """The number of the page with each title and no id, or -1."""
    pages = numbers_of(titles, catalogue.pages["name"])
    return np.where(catalogue.pages["id"].take(pages.clip(0)).is_null(), pages, np.int32(-1))


def _extended(catalogue: Catalogue, editor: str, titles: pa.Array) -> Catalogue:
    def with_rows(table: pa.Table, names: pa.Array) -> pa.Table:
        return pa.concat_tables([table, pa.table({"name": names})], promote_options="permissive")

    tables = {
        "editors": with_rows(catalogue.editors, pa.array([editor])),
        "pages": with_rows(catalogue.pages, titles),
    }
    return Catalogue(len(tables["editors"]), len(tables["pages"]), tables.__getitem__)
