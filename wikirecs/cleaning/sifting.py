"""Rules 1 to 3, in one pass over the log, after which its edits are numbers in piles on disk."""

from collections import Counter
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wikirecs.cleaning import rules
from wikirecs.cleaning.identities import Identities
from wikirecs.cleaning.reading import Chunk, Reader, among, by_value
from wikirecs.edits import EXTRA, EditLog
from wikirecs.ragged import Array

# A pile holds all the edits of some editors, and is sorted in memory.
PILE_EDITS = 1_000_000
_MOST_PILES = 200
_DETAILS = ("rating", "propensity", "minor", "size_change")
_REPEAT, _NAMESPACE, _TOOL = 1, 2, 3


class Sifted:
    def __init__(self, log: EditLog, scratch: Path) -> None:
        self._reader = reader = Reader(log)
        self.editors, self.pages = Identities(reader, "editor"), Identities(reader, "page")
        # The columns that stay with a visit, from its first edit.
        self.details = [n for n in reader.schema.names if n in _DETAILS or n.startswith(EXTRA)]
        piles = min(reader.size // PILE_EDITS + 1, _MOST_PILES)
        self.piles = [scratch / f"{number}.pile" for number in range(piles)]
        # How many edits each rule removed, and how many were `kept`.
        self.counts: Counter[str] = Counter()
        self._judge_editors(*self._deal())

    def edits(self, pile: Path) -> pa.Table:
        """`editor`, `page`, `time`, `revision` and the details, in the order of the files.

        Piles follow each other in the order of their editors' fingerprints.
        """
        with pa.OSFile(str(pile)) as file:
            edits = pa.ipc.open_stream(file).read_all().combine_chunks()
        return edits.filter(self._is_person[edits["editor"].to_numpy()])

    def _deal(self) -> tuple[Array, Array, Array]:
        """Fill the piles. Returns each editor's edits by hand, by tool, and marked as a bot's."""
        reader, tallies = self._reader, np.zeros((3, 0), np.int64)
        columns = [*self.editors.columns, *self.pages.columns, *self.details]
        columns += ["timestamp", "revision", "namespace", "tags", "summary", "bot"]
        _ = reader.repeats  # Once, before the threads need it.
        with ExitStack() as stack:
            writers: list[pa.ipc.RecordBatchStreamWriter] = []
            for chunk, fault, editor_prints, page_prints in reader.map(self._examine, columns):
                editor, page = (
                    self.editors.add(chunk, editor_prints),
                    self.pages.add(chunk, page_prints),
                )
                named, by_hand, by_tool = editor >= 0, fault == 0, fault == _TOOL
                self.counts["repeat"] += int((fault == _REPEAT).sum())
                self.counts["namespace"] += int((fault == _NAMESPACE).sum())
                self.counts["anonymous"] += int((~named & (by_hand | by_tool)).sum())
                is_bot = (
                    by_value(chunk.rows["bot"], lambda flags: flags) if reader.has("bot") else False
                )
                tallies = np.pad(tallies, [(0, 0), (0, self.editors.size - tallies.shape[1])])
                for tally, mask in zip(tallies, (by_hand, by_tool, is_bot), strict=True):
                    tally += np.bincount(editor[named & mask], minlength=len(tally))

                numbers = {"editor": editor, "page": page, "time": chunk.time}
                more = {name: chunk.rows[name] for name in reader.has("revision", *self.details)}
                edits = pa.record_batch(numbers | more)
                writers = writers or [
                    stack.enter_context(pa.ipc.new_stream(str(pile), edits.schema))
                    for pile in self.piles
                ]
                for writer, rows in zip(
                    writers, self._piled(editor_prints, named & by_hand), strict=True
                ):
                    writer.write_batch(edits.take(rows))
        return tallies[0], tallies[1], tallies[2]

    def _examine(self, chunk: Chunk) -> tuple[Chunk, Array, Array, Array]:
        """Each edit's first fault of its own, or 0; and the fingerprints of its editor and page."""
        rows, fault = chunk.rows, np.zeros(len(chunk.position), np.int8)
        present = rows.schema.names if self._reader.log.wiki else []
        if "tags" in present:
            tools = pa.array(sorted(rules.TOOL_TAGS))
            is_tool = by_value(rows["tags"].flatten(), lambda tags: pc.is_in(tags, tools))
            fault[pc.list_parent_indices(rows["tags"]).to_numpy()[is_tool]] = _TOOL
        if "summary" in present:
            fault[_matches(rows["summary"], rules.TOOL_SUMMARY)] = _TOOL
        if "namespace" in present:
            fault[by_value(rows["namespace"], lambda number: number.cast(pa.bool_()))] = _NAMESPACE
        fault[among(chunk.position, self._reader.repeats)] = _REPEAT
        return chunk, fault, self.editors.fingerprints(chunk), self.pages.fingerprints(chunk)

    def _piled(self, prints: Array, kept: Array) -> list[Array]:
        """The kept rows of each pile, which takes one range of fingerprints."""
        rows = np.flatnonzero(kept)
        pile = (((prints[rows, 0] >> 48) + (1 << 15)) * len(self.piles) >> 16).astype(np.uint8)
        ends = np.cumsum(np.bincount(pile, minlength=len(self.piles)))
        return np.split(rows[np.argsort(pile, kind="stable")], ends[:-1])

    def _judge_editors(self, by_hand: Array, by_tool: Array, as_bot: Array) -> None:
        self.editor_names, is_bot, self.capped = editor_names(self._reader, self.editors)
        names, wiki = self.editor_names, self._reader.log.wiki
        anonymous = wiki & _matches(names["name"].fill_null(names["id"]), rules.ANONYMOUS_NAME)
        is_bot = (
            is_bot | (as_bot > 0) | wiki & _matches(names["name"], rules.BOT_NAME)
        ) & ~anonymous
        self._is_person = ~(anonymous | is_bot)
        self.counts["anonymous"] += int((by_hand + by_tool)[anonymous].sum())
        self.counts["bot"] = int((by_hand + by_tool)[is_bot].sum())
        self.counts["tool"] = int(by_tool[self._is_person].sum())
        self.counts["kept"] = int(by_hand[self._is_person].sum())


def editor_names(reader: Reader, editors: Identities) -> tuple[pa.Table, Array, Array]:
    """Every editor's id and name, and whether a crawl's roster calls them a bot, or capped."""
    names = pa.concat_tables(editors.names(np.arange(editors.size)))
    if not reader.roster:
        return names, np.zeros(editors.size, bool), np.zeros(editors.size, bool)
    listed = reader.roster.take(
        pc.index_in(names["id"], reader.roster["editor_id"].cast(pa.large_string()))
    )
    newest = listed["editor"].cast(pa.large_string()).fill_null(names["name"])
    return (
        names.set_column(1, "name", newest),
        listed["bot"].to_numpy(),
        listed["capped"].to_numpy(),
    )


def _matches(column: pa.Array, pattern: str) -> Array:
    return by_value(column, lambda texts: pc.match_substring_regex(texts, pattern))
