"""Rules 1 to 3, in one pass that writes the log's edits as integers to partitions on disk."""

from collections import Counter
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wikirecs.cleaning import bots, tools
from wikirecs.cleaning.accounts import PERSON, REASONS, Accounts, Activity
from wikirecs.cleaning.identities import Identities
from wikirecs.cleaning.labels import relabelled
from wikirecs.cleaning.order import ORDER_COLUMNS
from wikirecs.cleaning.reading import Chunk, Reader, among, by_value, matches
from wikirecs.cleaning.settings import CleanSettings
from wikirecs.data.edits import EXTRA, EditLog
from wikirecs.runtime.ragged import Array

# A partition holds all the edits of some editors, and is sorted in memory.
PARTITION_EDITS = 1_000_000
_MOST_PARTITIONS = 200
_DETAILS = ("rating", "propensity", "minor", "size_change")
# An edit's `fault`: the rule that it breaks, if any. A person may have made the last three.
_REPEAT, _NAMESPACE, _TOOL, _BOT_SUMMARY, _NO_FAULT = range(5)


class FilteredLog:
    """A log after rules 1 to 3, partitioned by editor into files in `scratch`."""

    def __init__(self, log: EditLog, settings: CleanSettings, scratch: Path) -> None:
        self._reader = reader = Reader(log)
        self.editors, self.pages = Identities(reader, "editor"), Identities(reader, "page")
        # The columns that stay with a visit, from its first edit.
        self.details = [n for n in reader.schema.names if n in _DETAILS or n.startswith(EXTRA)]
        self.order_column = next(iter(reader.has(*ORDER_COLUMNS)), None)
        partitions = min(reader.size // PARTITION_EDITS + 1, _MOST_PARTITIONS)
        self.partitions = [scratch / f"{number}.pile" for number in range(partitions)]
        # How many edits each rule removed, and how many were `kept`.
        self.counts: Counter[str] = Counter()
        editor_counts = self._write_partitions()
        names, in_bot_group, self.capped = editor_names(reader, self.editors)
        editor_counts = np.pad(editor_counts, [(0, 0), (0, len(names) - self.editors.size)])
        by_fault, (flagged, bot_summaries) = editor_counts[:-2], editor_counts[-2:]
        activity = Activity(by_fault[_NAMESPACE:].sum(0), flagged + in_bot_group, bot_summaries)
        self.accounts = Accounts.classify(names, activity, log.wiki, settings)
        self._count(by_fault)

    def edits(self, partition: Path, *columns: str) -> pa.Table:
        """A partition's edits by people, in file order.

        The default columns are `editor`, `page`, `time`, `order` and the details. Partitions follow
        each other in the order of their editors' fingerprints.
        """
        edits, accounts = read_partition(partition), self.accounts
        editor = edits["editor"].to_numpy()
        manual = (edits["fault"].to_numpy() == _NO_FAULT) | accounts.kept.take(editor)
        edits = edits.select(columns) if columns else edits
        return edits.filter(manual & (accounts.reason == PERSON).take(editor))

    def _write_partitions(self) -> Array:
        """Write the partitions, and return counts of each editor's edits: int64, (7, editors).

        The rows count edits by fault, then those flagged as a bot's, then those with a bot's
        summary.
        """
        reader, editor_counts = self._reader, np.zeros((_NO_FAULT + 3, 0), np.int64)
        order = {"order": self.order_column} if self.order_column else {}
        columns = [*self.editors.columns, *self.pages.columns, *self.details, *order.values()]
        columns += ["timestamp", "namespace", "tags", "summary", "bot"]
        _ = reader.repeats  # Once, before the threads need it.
        with ExitStack() as stack:
            writers: list[pa.ipc.RecordBatchStreamWriter] = []
            for chunk, fault, bot_indicators, *fingerprints in reader.map(
                self._classify_edits, columns
            ):
                editor, page = (
                    self.editors.add(chunk, fingerprints[0]),
                    self.pages.add(chunk, fingerprints[1]),
                )
                named, size = editor >= 0, self.editors.size
                unnamed = np.bincount(fault[~named], minlength=_TOOL)
                self.counts.update(
                    repeat=int(unnamed[_REPEAT]),
                    namespace=int(unnamed[_NAMESPACE]),
                    anonymous=int(unnamed[_TOOL:].sum()),
                )
                editor_counts = np.pad(editor_counts, [(0, 0), (0, size - editor_counts.shape[1])])
                np.add.at(editor_counts.reshape(-1), (fault.astype(int) * size + editor)[named], 1)
                for counter, mask in zip(editor_counts[-2:], bot_indicators, strict=True):
                    np.add.at(counter, editor[named & mask], 1)
                edits = pa.record_batch(
                    {"editor": editor, "page": page, "time": chunk.time, "fault": fault}
                    | {name: chunk.rows[order.get(name, name)] for name in [*order, *self.details]}
                )
                writers = writers or [
                    stack.enter_context(pa.ipc.new_stream(str(partition), edits.schema))
                    for partition in self.partitions
                ]
                partitioned = self._partitioned(fingerprints[0], named & (fault > _TOOL))
                for writer, rows in zip(writers, partitioned, strict=True):
                    writer.write_batch(edits.take(rows))
        return editor_counts

    def _classify_edits(self, chunk: Chunk) -> tuple[Chunk, Array, Array, Array, Array]:
        """The chunk, and each edit's first fault, two bot indicators and two fingerprints."""
        rows, fault = chunk.rows, np.full(len(chunk.position), _NO_FAULT, np.int8)
        flagged, bot_summary = bot_indicators = np.zeros((2, len(fault)), bool)
        present = rows.schema.names if self._reader.log.wiki else []
        if "bot" in rows.schema.names:
            flagged[:] = by_value(rows["bot"], lambda flags: flags)
        if "summary" in present:
            bot_summary[:] = matches(rows["summary"], bots.BOT_SUMMARY)
            fault[bot_summary] = _BOT_SUMMARY
            fault[matches(rows["summary"], tools.TOOL_SUMMARY)] = _TOOL
        if "tags" in present:
            known = pa.array(sorted(tools.TOOL_TAGS))
            is_tool = by_value(rows["tags"].flatten(), lambda tags: pc.is_in(tags, known))
            fault[pc.list_parent_indices(rows["tags"]).to_numpy()[is_tool]] = _TOOL
        if "namespace" in present:
            fault[by_value(rows["namespace"], lambda number: number.cast(pa.bool_()))] = _NAMESPACE
        is_repeat = among(chunk.position, self._reader.repeats)
        fault[is_repeat], bot_summary[is_repeat] = _REPEAT, False
        return (
            chunk,
            fault,
            bot_indicators,
            self.editors.fingerprints(chunk),
            self.pages.fingerprints(chunk),
        )

    def _partitioned(self, fingerprints: Array, kept: Array) -> list[Array]:
        """The kept row numbers of each partition, which covers one range of fingerprints."""
        rows = np.flatnonzero(kept)
        partition = (
            ((fingerprints[rows, 0] >> 48) + (1 << 15)) * len(self.partitions) >> 16
        ).astype(np.uint8)
        ends = np.cumsum(np.bincount(partition, minlength=len(self.partitions)))
        return np.split(rows[np.argsort(partition, kind="stable")], ends[:-1])

    def _count(self, by_fault: Array) -> None:
        reason, kept = self.accounts.reason, self.accounts.kept
        repeats, other_namespace, by_tool, like_a_bot, manual = by_fault
        self.counts.update(repeat=int(repeats.sum()), namespace=int(other_namespace.sum()))
        for number, step in enumerate(REASONS.values()):
            self.counts[step] += int(by_fault[_TOOL:, reason == number].sum())
        self.counts["tool"] = int((by_tool + like_a_bot * ~kept)[reason == PERSON].sum())
        self.counts["kept"] = int((manual + like_a_bot * kept)[reason == PERSON].sum())


def read_partition(partition: Path) -> pa.Table:
    """Read a partition's Arrow stream file into memory."""
    with pa.OSFile(str(partition)) as file:
        return pa.ipc.open_stream(file).read_all().combine_chunks()


def editor_names(reader: Reader, editors: Identities) -> tuple[pa.Table, Array, Array]:
    """Every editor's id and name, and masks of those that a crawl's roster marks bot or capped.

    After the log's editors come the roster's others, such as the bots that were never read.
    """
    names = pa.concat_tables(editors.names(np.arange(editors.size))).select(["id", "name"])
    if not reader.roster:
        return names, np.zeros(editors.size, bool), np.zeros(editors.size, bool)
    roster = reader.roster.rename_columns({"editor_id": "id", "editor": "name"})
    others = roster.select(["id", "name"]).cast(names.schema)
    unread = others.filter(pc.invert(pc.is_in(others["id"], names["id"].combine_chunks())))
    names = pa.concat_tables([names, unread])
    listed = roster.take(pc.index_in(names["id"], others["id"]))
    return relabelled(names, roster), listed["bot"].to_numpy(), listed["capped"].to_numpy()
