"""Writing revisions' wikitext as a file of page versions, in bounded memory."""

from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from wikirecs.data import versions
from wikirecs.io.strings import strings_of
from wikirecs.runtime.ragged import Ragged
from wikirecs.sources import wikitext
from wikirecs.sources.titles import TitleRules

# Revisions are parsed once they have this many characters, counting a row's own as 200.
_BATCH = 1 << 23
# Batches in progress. Each spends much of its time waiting for the GIL, which the reader holds.
_AHEAD = 2


class Revision(NamedTuple):
    """The first five columns of `versions.SCHEMA`, and the wikitext."""

    page_id: str
    page: str
    former_page: str | None
    timestamp: int
    editor: str | None
    text: str


class VersionWriter:
    """A context manager that parses revisions on other threads. With no text, it writes no file.

    Set `rules` and `article_url` before adding the first revision.
    """

    def __init__(self, path: Path, origin: Literal["export", "crawl"]) -> None:
        self.rules, self.article_url = TitleRules({}), ""
        self._path, self._origin = path, origin
        self._rows: list[tuple[Any, ...]] = []
        self._size, self._last_page, self._has_text, self._has_history = 0, "", False, False
        self._writer: pq.ParquetWriter | None = None
        self._pool = ThreadPoolExecutor(_AHEAD)
        self._pending: deque[Future[pa.Table]] = deque()

    def add(self, revision: Revision) -> None:
        """Add a revision. Those of one page should follow each other, oldest first."""
        self._has_text |= bool(revision.text)
        self._has_history |= revision.page_id == self._last_page
        self._last_page = revision.page_id
        self._rows.append((*revision[:-1], revision.text.encode()))
        self._size += len(revision.text) + 200
        if self._size > _BATCH:
            self._flush(_AHEAD)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type | None, *_: object) -> None:
        is_whole = False
        try:
            if not failure and self._has_text:
                self._flush(0)
                versions.VersionsSummary(
                    origin=self._origin,
                    article_url=self.article_url,
                    case_sensitive=self.rules.case_sensitive,
                    has_history=self._has_history,
                ).attach(self._writer)
                is_whole = True
        finally:
            self._pool.shutdown()
            if self._writer:
                self._writer.close()
            if not is_whole:
                self._path.unlink(missing_ok=True)

    def _flush(self, unfinished: int) -> None:
        """Start parsing the rows, and write batches until only `unfinished` are left."""
        if self._rows:
            self._pending.append(self._pool.submit(self._parse, self._rows))
        self._rows, self._size = [], 0
        while len(self._pending) > unfinished:
            self._writer = self._writer or versions.open_writer(self._path)
            self._writer.write_table(self._pending.popleft().result())

    def _parse(self, rows: list[tuple[Any, ...]]) -> pa.Table:
        *fields, texts = zip(*rows, strict=True)
        # Unlike Arrow's conversion, joining lets go of the GIL.
        utf8 = Ragged.from_lengths([*map(len, texts)], np.frombuffer(b"".join(texts), np.uint8))
        text, ids = strings_of(utf8), np.array(fields[0], object)
        columns = dict(zip(Revision._fields, fields, strict=False))
        columns["size"] = pc.binary_length(text).cast(pa.int32())
        columns |= wikitext.parse(text, np.append(False, ids[1:] == ids[:-1]), self.rules)
        return pa.table(columns, schema=versions.SCHEMA)
