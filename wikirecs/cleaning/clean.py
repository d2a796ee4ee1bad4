"""Cleaning a log into visits, with a count of what each rule removed."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from wikirecs import visit_files
from wikirecs.cleaning.settings import CleanSettings
from wikirecs.cleaning.sifting import Sifted
from wikirecs.database import connect
from wikirecs.edits import SCHEMA, EditLog
from wikirecs.errors import InputError
from wikirecs.parquet import read_batches, where, write_stream
from wikirecs.ragged import Array, Ragged

# Each step of the funnel: what it removes, and what to change if it removes everything.
_RULES = {
    "repeat": ("Repeats of one revision", ""),
    "namespace": ("Outside the article namespace", "Set source.kind=other to keep them."),
    "anonymous": ("IP, temporary and hidden editors", "Set source.kind=other to keep IPs."),
    "bot": ("Bots", "Set source.kind=other if these are not bots."),
    "tool": ("Tool-assisted edits and reverts", "Set source.kind=other to keep them."),
    "top_page": ("Pages with most editors", "Lower clean.drop_top_pages."),
    "burst": ("Later edits of a burst", ""),
    "few_visits": ("Editors with too few visits", "Lower clean.min_visits, or use a longer log."),
    "many_visits": ("Editors with too many visits", "Raise clean.max_visits."),
}
_NAMES = pa.schema({"id": pa.string(), "name": pa.string()})


def clean(log: EditLog, settings: CleanSettings, folder: Path) -> dict[str, Any]:
    """Write the visits and their catalogue into `folder`, and return the funnel and totals."""
    draft = folder / "draft.parquet"
    with connect(folder) as database:
        sifted = Sifted(database, log)
        removed = dict.fromkeys(_RULES, 0) | sifted.counts
        edits = sum(removed.values())
        editor, page, time, page_edits = _collect(sifted, settings.collapse_bursts, draft)

        stays = np.ones(len(page), bool)
        if settings.drop_top_pages:
            top = _top_pages(editor, page, settings.drop_top_pages)
            removed["top_page"] = int(page_edits[top].sum())
            stays = ~np.isin(page, top, kind="table")
            if settings.collapse_bursts:  # Dropping a page can join the visits on either side.
                stays[stays] = _starts_visit(editor[stays], page[stays])
        removed["burst"] = removed.pop("kept", 0) - removed["top_page"] - int(stays.sum())

        visits = np.bincount(editor[stays], minlength=sifted.size("editors"))
        many = visits > settings.max_visits
        many[sifted.capped_editors()] = True
        few = (visits < settings.min_visits) & ~many
        removed.update(few_visits=int(visits[few].sum()), many_visits=int(visits[many].sum()))
        stays &= ~(few | many)[editor]
        funnel = _funnel(edits, removed)

        time = time[stays]
        editor = _renumber(editor[stays], sifted, "editor", folder)
        page = _renumber(page[stays], sifted, "page", folder)
    visit_files.write_columns(folder / visit_files.VISITS, editor, page, time)
    if sifted.details:
        rows = where(read_batches(draft), stays)
        write_stream(folder / visit_files.DETAILS, _details_schema(sifted), rows)
    draft.unlink()
    return {
        "edits": edits,
        "funnel": funnel,
        "visits": len(page),
        "editors": int(editor[-1]) + 1,
        "pages": int(page.max()) + 1,
        "collapsed": settings.collapse_bursts,
    }


def _collect(sifted: Sifted, collapse: bool, draft: Path) -> tuple[Array, Array, Array, Array]:
    """Each visit's editor, page and time, and each page's edits. The details go to `draft`."""
    most = sifted.counts.get("kept", 0)
    # Memory is only taken as it is filled, so room for every edit costs nothing.
    editor, page, time = (np.empty(most, kind) for kind in (np.int32, np.int32, np.int64))
    page_edits = np.zeros(sifted.size("pages"), np.int64)
    filled = 0

    def details() -> Iterator[pa.RecordBatch]:
        nonlocal filled
        for batch in sifted.edits():
            editors, pages, times = (column.to_numpy() for column in batch.columns[:3])
            np.add.at(page_edits, pages, 1)
            starts = np.ones(len(pages), bool)
            if collapse:
                starts = _starts_visit(editors, pages)
                last = filled - 1
                starts[0] = not filled or (editors[0], pages[0]) != (editor[last], page[last])
            new = slice(filled, filled := filled + int(starts.sum()))
            editor[new], page[new], time[new] = editors[starts], pages[starts], times[starts]
            yield batch.select(sifted.details).filter(starts)

    write_stream(draft, _details_schema(sifted), details())
    return editor[:filled], page[:filled], time[:filled], page_edits


def _details_schema(sifted: Sifted) -> pa.Schema:
    known = {field.name: field.type for field in SCHEMA}
    return pa.schema({name: known.get(name, pa.string()) for name in sifted.details})


def _starts_visit(editor: Array, page: Array) -> Array:
    starts = np.ones(len(page), bool)
    starts[1:] = (editor[1:] != editor[:-1]) | (page[1:] != page[:-1])
    return starts


def _top_pages(editor: Array, page: Array, count: int) -> Array:
    returns = Ragged.from_owners(editor, page, int(editor.max(initial=0)) + 1).repeats()
    return np.argsort(-np.bincount(page[~returns]), kind="stable")[:count]


def _renumber(numbers: Array, sifted: Sifted, kind: str, folder: Path) -> Array:
    """Write the names of the editors or pages that are left, and close the gaps between them."""
    left = np.zeros(sifted.size(f"{kind}s"), bool)
    left[numbers] = True
    write_stream(folder / f"{kind}s.parquet", _NAMES, where(sifted.names(kind), left))
    return np.take(np.cumsum(left, dtype=np.int32) - 1, numbers)


def _funnel(edits: int, removed: dict[str, int]) -> list[dict[str, Any]]:
    if not edits:
        raise InputError("The log has no edits. Check the source, and its dates.")
    funnel, left = [], edits
    for rule, (label, remedy) in _RULES.items():
        left -= removed[rule]
        funnel.append({"rule": rule, "label": label, "removed": removed[rule], "left": left})
        if not left:
            counts = "; ".join(f"{s['label']}: {s['removed']:,}" for s in funnel if s["removed"])
            raise InputError(f"Cleaning left none of the {edits:,} edits ({counts}). {remedy}")
    return funnel
