"""Cleaning a log into visits, with a count of what each rule removed."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pyarrow as pa

from wikirecs import visit_files
from wikirecs.cleaning.settings import CleanSettings
from wikirecs.cleaning.sifting import Sifted
from wikirecs.edits import EditLog
from wikirecs.errors import InputError
from wikirecs.machine import in_turn
from wikirecs.parquet import write_stream
from wikirecs.ragged import Array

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
    with TemporaryDirectory(dir=folder) as scratch:
        sifted = Sifted(log, Path(scratch))
        if not (edits := sifted.counts.total()):
            raise InputError("The log has no edits. Check the source, and its dates.")
        editors, pages = sifted.editors.order(), sifted.pages.order()
        places = _numbers(editors, sifted.editors.size)
        is_top = _top_pages(sifted, pages, settings.drop_top_pages)
        has_editor, has_page = np.zeros(len(editors), bool), np.zeros(len(pages), bool)

        def to_visits(pile: Path) -> Counter[str]:
            visits, removed = _visits(sifted.edits(pile), places, is_top, sifted.capped, settings)
            has_editor[visits["editor"].to_numpy()] = has_page[visits["page"].to_numpy()] = True
            with pa.ipc.new_stream(str(pile), visits.schema) as writer:
                writer.write_table(visits)
            return removed

        funnel = _funnel(edits, sum(in_turn(to_visits, sifted.piles), sifted.counts))
        editors, pages = editors[has_editor[editors]], pages[has_page[pages]]
        _write_visits(
            sifted, _numbers(editors, len(has_editor)), _numbers(pages, len(has_page)), folder
        )
    write_stream(folder / "editors.parquet", _NAMES, [sifted.editor_names.take(editors)])
    write_stream(folder / "pages.parquet", _NAMES, sifted.pages.names(pages))
    return {
        "edits": edits,
        "funnel": funnel,
        "visits": funnel[-1]["left"],
        "editors": len(editors),
        "pages": len(pages),
        "collapsed": settings.collapse_bursts,
    }


def _top_pages(sifted: Sifted, order: Array, count: int) -> Array:
    """Rule 4: a mask of the pages with most editors. Ties go by `order`."""

    def distinct(pile: Path) -> Array:
        edits = sifted.edits(pile)
        pairs = np.sort(
            edits["page"].to_numpy().astype(np.int64) << 32 | edits["editor"].to_numpy()
        )
        pages: Array = pairs[np.diff(pairs, prepend=-1) > 0] >> 32
        return pages

    editors, is_top = np.zeros(len(order), np.int64), np.zeros(len(order), bool)
    if count:
        for pages in in_turn(distinct, sifted.piles):
            np.add.at(editors, pages, 1)
        is_top[order[np.argsort(-editors[order], kind="stable")[:count]]] = True
    return is_top


def _visits(
    edits: pa.Table, places: Array, is_top: Array, capped: Array, settings: CleanSettings
) -> tuple[pa.Table, Counter[str]]:
    """Rules 4 to 6 on all the edits of some editors, who are put in the order of `places`."""
    editor, page = edits["editor"].to_numpy(), edits["page"].to_numpy()
    rows = _in_order(edits, places[editor])
    rows = rows[~is_top[page[rows]]]
    removed = Counter(top_page=len(edits) - len(rows))
    if settings.collapse_bursts:
        starts = (np.diff(editor[rows], prepend=-1) != 0) | (np.diff(page[rows], prepend=-1) != 0)
        removed["burst"], rows = int((~starts).sum()), rows[starts]
    owner = editor[rows]
    visits = np.bincount(owner)[owner]
    many = (visits > settings.max_visits) | capped[owner]
    few = (visits < settings.min_visits) & ~many
    removed.update(few_visits=int(few.sum()), many_visits=int(many.sum()))
    return edits.take(rows[~(few | many)]), removed


def _in_order(edits: pa.Table, editor: Array) -> Array:
    """By editor, time, revision and position. Most editors' edits come in order already."""
    order = np.argsort(editor, kind="stable")
    editor, time = editor[order], edits["time"].to_numpy()[order]
    revision = np.zeros(len(order), np.int64)
    if "revision" in edits.column_names:
        revision = edits["revision"].fill_null(np.iinfo(np.int64).max).to_numpy()[order]
    earlier = (time[1:] < time[:-1]) | (time[1:] == time[:-1]) & (revision[1:] < revision[:-1])
    rows = np.flatnonzero(np.isin(editor, editor[1:][earlier & (editor[1:] == editor[:-1])]))
    order[rows] = order[rows[np.lexsort((revision[rows], time[rows], editor[rows]))]]
    return order


def _numbers(order: Array, size: int) -> Array:
    """Each one's place in `order`."""
    numbers = np.zeros(size, np.int32)
    numbers[order] = np.arange(len(order), dtype=np.int32)
    return numbers


def _write_visits(sifted: Sifted, editors: Array, pages: Array, folder: Path) -> None:
    def numbered(pile: Path) -> pa.Table:
        editor, page, time = (column.to_numpy() for column in sifted.edits(pile).columns[:3])
        return visit_files.as_table(editors[editor], pages[page], time)

    def write(name: str, tables: Iterator[pa.Table]) -> None:
        first = next(tables)
        write_stream(folder / name, first.schema, chain([first], tables))

    write(visit_files.VISITS, in_turn(numbered, sifted.piles))
    if sifted.details:
        write(visit_files.DETAILS, (sifted.edits(p).select(sifted.details) for p in sifted.piles))


def _funnel(edits: int, removed: Counter[str]) -> list[dict[str, Any]]:
    funnel, left = [], edits
    for rule, (label, remedy) in _RULES.items():
        left -= removed[rule]
        funnel.append({"rule": rule, "label": label, "removed": removed[rule], "left": left})
        if not left:
            counts = "; ".join(f"{s['label']}: {s['removed']:,}" for s in funnel if s["removed"])
            raise InputError(f"Cleaning left none of the {edits:,} edits ({counts}). {remedy}")
    return funnel
