"""Cleaning a log into visits, with a count of what each rule removed."""

from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa

from wikirecs.cleaning import order
from wikirecs.cleaning.accounts import FEW_VISITS, MANY_VISITS, PERSON, REMOVED
from wikirecs.cleaning.filtering import FilteredLog, read_partition
from wikirecs.cleaning.labels import relabelled
from wikirecs.cleaning.settings import CleanSettings
from wikirecs.data import visit_files
from wikirecs.data.edits import EditLog
from wikirecs.data.summary import FunnelStep, LogSummary, Ties
from wikirecs.errors import InputError
from wikirecs.io.parquet import read_table, write_stream, write_table
from wikirecs.runtime.clock import FOREVER
from wikirecs.runtime.machine import threaded_map
from wikirecs.runtime.ragged import Array

# Each step of the funnel: what it removes, and what to change if it removes everything.
_RULES = {
    "repeat": ("Repeats of one revision", ""),
    "namespace": ("Outside the article namespace", "Set source.kind=other to keep them."),
    "anonymous": ("IP, temporary and hidden editors", "Set source.kind=other to keep IPs."),
    "bot": ("Bots", "Name those that are not bots in clean.keep_editors."),
    "dropped": ("Editors in clean.drop_editors", "Name fewer in clean.drop_editors."),
    "tool": ("Tool-assisted edits and reverts", "Set source.kind=other to keep them."),
    "top_page": ("Pages with most editors", "Lower clean.drop_top_pages."),
    "burst": ("Later edits of a burst", ""),
    "few_visits": (
        "Editors with too few visits",
        "Lower clean.min_visits, end bursts sooner with clean.burst_hours, or use a longer log.",
    ),
    "many_visits": ("Editors with too many visits", "Raise clean.max_visits."),
}
_BURSTS = ("edits", "seconds")
_EDITORS = pa.schema({"id": pa.string(), "name": pa.string()})
_PAGES = _EDITORS.append(pa.field("first_name", pa.string()))


def clean(
    log: EditLog,
    settings: CleanSettings,
    folder: Path,
    ties: Ties = "basket",
    everyone: bool = False,
) -> LogSummary:
    """Clean a log into visits and a catalogue in `folder`, and return the funnel and totals.

    With `everyone`, every person's account stays, with any number of visits or with none.
    """
    if everyone:
        settings = settings.model_copy(update={"min_visits": 1, "max_visits": FOREVER})
    gap = settings.burst_gap(log.wiki)
    with TemporaryDirectory(dir=folder) as scratch:
        filtered = FilteredLog(log, settings, Path(scratch))
        if not (edits := filtered.counts.total()):
            raise InputError(
                "The log has no edits. Check the source, its dates and any source.filter."
            )
        editors, pages = filtered.editors.order(), filtered.pages.order()
        editor_ranks = _inverse_index(editors, filtered.editors.size)
        is_top = _top_pages(filtered, pages, settings.drop_top_pages)
        has_editor, has_page = np.zeros(len(editors), bool), np.zeros(len(pages), bool)

        def to_visits(partition: Path) -> Counter[str]:
            visits, counts = _visits(
                filtered, filtered.edits(partition), editor_ranks, is_top, settings, ties, gap
            )
            has_editor[visits["editor"].to_numpy()] = has_page[visits["page"].to_numpy()] = True
            partition.unlink()  # Overwriting would make some file systems flush it.
            with pa.ipc.new_stream(str(partition), visits.schema) as writer:
                writer.write_table(visits)
            return counts

        counts = sum(threaded_map(to_visits, filtered.partitions), filtered.counts)
        funnel = _funnel(edits, counts)
        has_editor |= everyone & np.isin(
            filtered.accounts.reason[: len(editors)], (PERSON, MANY_VISITS)
        )
        editors, pages = editors[has_editor[editors]], pages[has_page[pages]]
        numbers = _inverse_index(editors, len(has_editor)), _inverse_index(pages, len(has_page))
        optional = ["basket"] * (counts["tied"] > 0) + [*_BURSTS] * (counts["burst"] > 0)
        with ThreadPoolExecutor(1) as pool:  # Each Parquet writer keeps to one core.
            written = pool.submit(_write_visits, filtered, *numbers, optional, folder)
            titles = filtered.pages.names(pages)
            if log.former_titles:
                former = read_table(log.former_titles)
                titles = (relabelled(names, former) for names in titles)
            write_stream(folder / "pages.parquet", _PAGES, titles)
            written.result()
    write_stream(folder / "editors.parquet", _EDITORS, [filtered.accounts.names.take(editors)])
    write_table(folder / REMOVED, filtered.accounts.removed())
    return LogSummary(
        wiki=log.wiki,
        edits=edits,
        visits=funnel[-1].left,
        editors=len(editors),
        pages=len(pages),
        funnel=funnel,
        clean=settings.model_dump(),
        collapsed=settings.collapse_bursts,
        burst_gap=gap,
        ties=ties,
        true_order=bool(filtered.order_column),
    )


def _top_pages(filtered: FilteredLog, by_hash: Array, count: int) -> Array:
    """Rule 4: a mask of the pages with most editors. Ties go by hash."""

    def distinct(partition: Path) -> Array:
        edits = filtered.edits(partition, "editor", "page")
        pairs = np.sort(
            edits["page"].to_numpy().astype(np.int64) << 32 | edits["editor"].to_numpy()
        )
        pages: Array = pairs[np.diff(pairs, prepend=-1) > 0] >> 32
        return pages

    editors, is_top = np.zeros(len(by_hash), np.int64), np.zeros(len(by_hash), bool)
    if count and len(by_hash):
        for pages in threaded_map(distinct, filtered.partitions):
            np.add.at(editors, pages, 1)
        least = np.partition(editors, place := max(len(editors) - count, 0))[place]
        best = by_hash[(editors >= least)[by_hash]]
        is_top[best[np.argsort(-editors[best], kind="stable")[:count]]] = True
    return is_top


def _visits(
    filtered: FilteredLog,
    edits: pa.Table,
    editor_ranks: Array,
    is_top: Array,
    settings: CleanSettings,
    ties: Ties,
    gap: int,
) -> tuple[pa.Table, Counter[str]]:
    """Apply rules 4 to 6 to all the edits of some editors, who are sorted by `editor_ranks`.

    Returns their visits, how many edits each rule removed, and how many visits are `tied`.
    """
    editor, page, time = (edits[name].to_numpy() for name in ("editor", "page", "time"))
    rows = order.sort_edits(edits, editor_ranks[editor])
    rows = rows[~is_top.take(page)[rows]] if settings.drop_top_pages else rows
    counts = Counter(top_page=len(edits) - len(rows))
    is_basket_start = (
        order.basket_start_mask(edits, rows) if ties == "basket" else np.ones(len(rows), bool)
    )
    hashes = filtered.editors.hashes, filtered.pages.hashes
    rows = order.shuffle_baskets(edits, rows, is_basket_start, hashes, filtered.details)
    basket = np.cumsum(is_basket_start)
    bursts = {}
    if settings.collapse_bursts:
        starts = order.visit_starts(editor[rows], page[rows], time[rows], is_basket_start, gap)
        sizes = order.burst_sizes(page[rows], time[rows], basket, starts)
        bursts = dict(zip(_BURSTS, sizes, strict=True))
        counts["burst"], rows, basket = int((~starts).sum()), rows[starts], basket[starts]
    owner, accounts = editor[rows], filtered.accounts
    visits, limited = np.bincount(owner)[owner], ~accounts.kept[owner]
    many = (visits > settings.max_visits) & limited | filtered.capped[owner]
    few = (visits < settings.min_visits) & limited & ~many
    accounts.reason[owner[few]], accounts.reason[owner[many]] = FEW_VISITS, MANY_VISITS
    rows, basket = rows[~(few | many)], basket[~(few | many)]
    tied = int((np.diff(basket) == 0).sum())
    counts.update(few_visits=int(few.sum()), many_visits=int(many.sum()), tied=tied)
    table = edits.select(["editor", "page", "time", *filtered.details]).take(rows)
    for name, column in bursts.items():
        table = table.append_column(name, [column[~(few | many)]])
    return table.append_column("basket", [order.number_baskets(editor[rows], basket)]), counts


def _inverse_index(listed: Array, size: int) -> Array:
    """The inverse of `listed`: each value's index in it. int32, shape (size,)."""
    numbers = np.zeros(size, np.int32)
    numbers[listed] = np.arange(len(listed), dtype=np.int32)
    return numbers


def _write_visits(
    filtered: FilteredLog, editors: Array, pages: Array, optional: list[str], folder: Path
) -> None:
    def numbered(partition: Path) -> pa.Table:
        visits = read_partition(partition)
        editor, page, time = (column.to_numpy() for column in visits.columns[:3])
        more = {name: visits[name].to_numpy() for name in optional}
        return visit_files.as_table(editors[editor], pages[page], time, **more)

    def write(name: str, tables: Iterator[pa.Table]) -> None:
        first = next(tables)
        write_stream(folder / name, first.schema, chain([first], tables))

    write(visit_files.VISITS, threaded_map(numbered, filtered.partitions))
    if filtered.details:
        write(
            visit_files.DETAILS,
            (read_partition(p).select(filtered.details) for p in filtered.partitions),
        )


def _funnel(edits: int, removed: Counter[str]) -> list[FunnelStep]:
    funnel, left = [], edits
    for rule, (label, remedy) in _RULES.items():
        left -= removed[rule]
        funnel.append(FunnelStep(rule=rule, label=label, removed=removed[rule], left=left))
        if not left:
            counts = "; ".join(f"{s.label}: {s.removed:,}" for s in funnel if s.removed)
            raise InputError(f"Cleaning left none of the {edits:,} edits ({counts}). {remedy}")
    return funnel
