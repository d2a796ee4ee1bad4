"""The log that a published model reads, with indexes that are mapped from disk as they are."""

from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from wikirecs.data.as_of import AsOfView
from wikirecs.data.batch import Batch
from wikirecs.data.edits import EditLog
from wikirecs.data.page_content import PageContent
from wikirecs.data.summary import LogSummary, SourceSummary
from wikirecs.data.task import Task
from wikirecs.data.timeline import Timeline
from wikirecs.data.visits import OPTIONAL, Catalogue, Visits
from wikirecs.data.words import WORDS, words_of
from wikirecs.io.attributes import load_attributes, save_attributes
from wikirecs.prediction import labels
from wikirecs.prediction.everyone import unlisted_pages, with_everyone
from wikirecs.prediction.related import Related
from wikirecs.runtime.clock import SECOND, to_iso, to_minute
from wikirecs.runtime.ragged import Array, Ragged
from wikirecs.scoring.terms import in_terms
from wikirecs.splits.snapshot import Snapshot

_FACTS = "log.json"
_KINDS = ("editors", "pages")
# The timeline's cached properties.
_INDEXES = ("rows", "times", "pages", "arrivals", "first_visits", "by_page", "arrivals_by_page")
# This many pages are kept for the fallback.
_POPULAR = 10_000


class LogFacts(SourceSummary):
    """A published log's size and rules."""

    # The first moment after every edit.
    end: int
    # The number of visits that models are fitted on, which come first.
    fitted: int
    editors: int
    collapsed: bool
    # Whether visits with equal times form a basket.
    baskets: bool
    # The fields of `Task`.
    task: dict[str, Any]

    @property
    def until(self) -> str | None:
        """The time of the last edit in ISO 8601, or None if the log has no times."""
        return to_iso(self.end - 1) if self.has_times else None

    @property
    def description(self) -> str:
        """What models are fitted on, in words."""
        until = f" up to {to_minute(self.end - 1)} UTC" * self.has_times
        visits = "simulated " * self.simulated + in_terms("visits", self.wiki)
        return f"fitted on {self.fitted:,} {visits}{until}"


@dataclass(frozen=True, eq=False)
class PublishedLog:
    """Everyone's visits. Models are fitted on, and see, only those that cleaning kept."""

    everyone: Visits
    facts: LogFacts
    # Arrays by name. A `Ragged` is two, whose names end in `.offsets` and `.values`.
    arrays: dict[str, Array]

    @staticmethod
    def of(snapshot: Snapshot, edits: EditLog | None, summary: LogSummary) -> "PublishedLog":
        """From a snapshot and its edits. Without those, it has only the snapshot's editors."""
        everyone = with_everyone(snapshot.visits, edits, summary)
        # Bursts are timed in whole seconds.
        ends = everyone.time + (
            0 if everyone.seconds is None else everyone.seconds.astype(np.int64) * SECOND
        )
        facts = LogFacts(
            **summary.model_dump(include={*SourceSummary.model_fields}),
            end=int(ends.max()) + 1,
            fitted=len(snapshot.visits),
            editors=everyone.catalogue.n_editors - 1,
            collapsed=summary.collapsed,
            baskets=summary.ties == "basket" and not summary.true_order,
            task=asdict(snapshot.rules.task),
        )
        visits, catalogue = PublishedLog(everyone, facts, {}).fit, everyone.catalogue
        timeline, words = Timeline(visits), words_of(visits.catalogue)
        parts = {name: getattr(timeline, name) for name in _INDEXES}
        parts |= {"words": words, "by_word": timeline.first_visits_by_tag(words)}
        parts |= Related.of(visits, catalogue)._asdict()
        unlisted = unlisted_pages(everyone, edits)
        parts |= {
            "unlisted": np.flatnonzero(unlisted).astype(np.int32),
            "popular": _popular(timeline, unlisted),
        }
        for kind, keys in zip(_KINDS, (catalogue.editor_keys, catalogue.page_keys), strict=True):
            for name, column in {"key": keys, "id": catalogue.table(kind)["id"]}.items():
                parts[f"{kind}_{name}_hashes"], parts[f"{kind}_{name}_rows"] = labels.LabelIndex.of(
                    column
                )
        arrays = {name: part for name, part in parts.items() if not isinstance(part, Ragged)}
        for name in parts.keys() - arrays.keys():
            arrays |= {f"{name}.offsets": parts[name].offsets, f"{name}.values": parts[name].values}
        return PublishedLog(everyone, facts, arrays)

    def save(self, folder: Path) -> None:
        """Write it into `folder`, beside which the caller puts a catalogue's own arrays."""
        visits = self.everyone
        columns = {name: getattr(visits, name) for name in ("editor", "page", "time")}
        save_attributes(columns | visits.optional | self.arrays, folder)
        for kind in _KINDS:
            table = visits.catalogue.table(kind)
            with pa.ipc.new_file(str(folder / f"{kind}.arrow"), table.schema) as writer:
                writer.write_table(table)
        if visits.content:
            visits.content.save(folder)
        (folder / _FACTS).write_text(self.facts.model_dump_json(), encoding="utf-8")

    @staticmethod
    def load(folder: Path) -> "PublishedLog":
        """Map what `save` wrote. Only what is looked up is read."""
        arrays = load_attributes(folder)
        tables = {
            k: pa.ipc.open_file(pa.memory_map(str(folder / f"{k}.arrow"))).read_all()
            for k in _KINDS
        }
        catalogue = Catalogue(len(tables["editors"]), len(tables["pages"]), tables.__getitem__)
        columns = {n: arrays.pop(n) for n in ("editor", "page", "time", *OPTIONAL) if n in arrays}
        visits = Visits(catalogue=catalogue, content=PageContent.load(folder), **columns)
        return PublishedLog(
            visits, LogFacts.model_validate_json((folder / _FACTS).read_bytes()), arrays
        )

    @cached_property
    def histories(self) -> Visits:
        """Everyone's visits as models get them: with first titles, and the protocol's rules."""
        visits, task = self.everyone, Task(**self.facts.task)
        return replace(visits, catalogue=visits.catalogue.with_first_titles, task=task)

    @cached_property
    def fit(self) -> Visits:
        """The visits that cleaning kept, which are the population that was scored."""
        return self.histories.take(slice(self.facts.fitted))

    @cached_property
    def timeline(self) -> Timeline:
        """The as-of view's indexes, of `fit`."""
        timeline, words = Timeline(self.fit), self._part("words")
        vars(timeline).update({name: self._part(name) for name in _INDEXES})
        WORDS[self.fit.catalogue], timeline.by_tag[words] = words, self._part("by_word")
        return timeline

    @cached_property
    def related(self) -> Related:
        """What reasons are found in."""
        return Related(*map(self._part, Related._fields))

    def find(self, kind: str, names: list[Any]) -> Array:
        """The number of each of these `editors` or `pages`, or -1: int32, shape (names,)."""
        by_key, by_id = (
            labels.LabelIndex(
                *(self.arrays[f"{kind}_{name}_{part}"] for part in ("hashes", "rows"))
            )
            for name in ("key", "id")
        )
        return labels.find(names, by_key, by_id, self.facts.wiki)

    def batch(self, editors: Array, k: int, moment: int, own: Visits | None = None) -> Batch:
        """A query for each editor, whose history is all of their visits: here, or in `own`."""
        known = self.histories if own is None else own
        ends, moments = known.by_editor.offsets[editors + 1], np.full(len(editors), moment)
        batch = Batch.of(known, editors, ends, moments, self.fit.task, k, self.timeline)
        return replace(batch, view=AsOfView(self.timeline, moments, known.content))

    def _part(self, name: str) -> Any:
        if name in self.arrays:
            return self.arrays[name]
        return Ragged(self.arrays[f"{name}.offsets"], self.arrays[f"{name}.values"])


def _popular(timeline: Timeline, unlisted: Array) -> Array:
    """Pages by their new editors in the log's last tenth, and then by all their editors: int32."""
    visits, arrivals = timeline.visits, timeline.arrivals
    latest = timeline.pages[arrivals[len(arrivals) * 9 // 10 * visits.has_times :]]
    editors = visits.editors_per_page * ~unlisted
    order = np.lexsort((-editors, -np.bincount(latest, minlength=len(editors))))
    return np.asarray(order[editors[order] > 0][:_POPULAR], np.int32)
