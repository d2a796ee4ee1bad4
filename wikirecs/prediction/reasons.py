"""The strongest true reason for each listed page, whichever model listed it."""

from collections.abc import Callable, Iterable

import numpy as np

from wikirecs.data.batch import Batch
from wikirecs.data.visits import Catalogue
from wikirecs.prediction.content_reasons import ContentReasons
from wikirecs.prediction.related import Related
from wikirecs.runtime.clock import DAY, HOUR, SECOND
from wikirecs.runtime.ragged import Array, Ragged
from wikirecs.scoring.wording import count

# Only this many of the history's latest pages are compared.
_PAGES = 64


class Reasons:
    """Explains lists for a batch. Without `timed`, its histories' times are not real."""

    def __init__(
        self, batch: Batch, related: Related, names: Catalogue, wiki: bool, timed: bool
    ) -> None:
        self._batch, self._related, self._names, self._timed = batch, related, names, timed
        self._history, self._edited = batch.seen.pages.head(_PAGES), "edited" if wiki else "visited"
        self._person, self._one = ("editor", "an editor") if wiki else ("user", "a user")

    def of(self, pages: Ragged) -> Array:
        """A text for each page: objects, in the shape of `pages.values`."""
        texts, is_open = np.full(len(pages.values), "", object), np.ones(len(pages.values), bool)

        def ask(reason: Callable[[Ragged], Iterable[str]]) -> None:
            if len(at := np.flatnonzero(is_open)):
                texts[at] = list(reason(pages.keep(is_open)))
                is_open[at] = texts[at] == ""

        view = self._batch.view.catalogue
        content = ContentReasons(self._batch, view, self._names, self._edited) if view else None
        order = [
            self._seen,
            content.by_links if content else None,
            lambda rest: self._co_editors(rest, 2),
            content.by_topic if content else None,
            self._title,
            lambda rest: self._co_editors(rest, 1),
            self._activity,
            content.otherwise if content else lambda rest: ["it is in the log"] * len(rest.values),
        ]
        for reason in filter(None, order):
            ask(reason)
        return texts

    def _seen(self, pages: Ragged) -> Iterable[str]:
        seen = self._batch.seen
        for at, moment in zip(
            seen.pages.find(pages).tolist(), self._batch.moments[pages.owners].tolist(), strict=True
        ):
            if at < 0:
                yield ""
                continue
            when, visits = (
                f" {ago(moment - int(seen.last_time[at]))}" * self._timed,
                int(seen.visits[at]),
            )
            yield f"you {self._edited} this{when}" + f", and came to it {visits} times" * (
                visits > 1
            )

    def _co_editors(self, pages: Ragged, least: int) -> Iterable[str]:
        sources, counts = self._related.by_editors(self._batch.editors, self._history, pages)
        for title, shared in zip(self._titles(sources), counts.tolist(), strict=True):
            who = self._one if shared == 1 else f"{shared} {self._person}s"
            yield f"{who} of {title} also {self._edited} this" * (shared >= least)

    def _title(self, pages: Ragged) -> Iterable[str]:
        titles = self._titles(self._related.by_titles(self._names, self._history, pages))
        return (f"its title is like {t}, which you {self._edited}" if t else "" for t in titles)

    def _activity(self, pages: Ragged) -> Iterable[str]:
        view = self._batch.view
        lately = view.count(pages, self._batch.moments - DAY, arrivals=True) * self._timed
        for new, editors in zip(
            lately.tolist(), view.count(pages, arrivals=True).tolist(), strict=True
        ):
            if new:
                yield f"{count(new, self._person)} came to it in the last day"
            else:
                yield f"it has {count(editors, self._person)} in the log" * bool(editors)

    def _titles(self, sources: Array) -> Array:
        titles = np.full(len(sources), "", object)
        titles[sources >= 0] = self._names.page_labels(
            self._history.values[sources[sources >= 0]]
        ).to_pylist()
        return titles


def ago(elapsed: int) -> str:
    """Format elapsed microseconds.

    >>> ago(3 * DAY + HOUR), ago(HOUR), ago(5)
    ('3 days ago', '1 hour ago', 'just now')
    """
    for unit, length in (("day", DAY), ("hour", HOUR), ("minute", 60 * SECOND)):
        if elapsed >= length:
            return f"{count(elapsed // length, unit)} ago"
    return "just now"
