"""MediaWiki's XML exports, with or without the pages' text, in any version of the schema."""

import re
from datetime import datetime
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from xml.parsers import expat

import pyarrow as pa

from wikirecs.data import edits
from wikirecs.errors import InputError
from wikirecs.io import compression
from wikirecs.io.compression import MAX_LINE
from wikirecs.runtime.clock import to_time
from wikirecs.sources.base import Batches, ReadContext

# Exports nest five deep.
MAX_DEPTH = 100

# An export holds neither change tags nor groups.
_SCHEMA = pa.schema(
    field
    for field in edits.SCHEMA
    if field.name not in {"sequence", "tags", "bot", "rating", "propensity"}
)
# The elements whose text is wanted, by their parent.
_WANTED = {
    "siteinfo": {"base"},
    "namespaces": {"namespace"},
    "page": {"title", "ns", "id"},
    "revision": {"id", "parentid", "timestamp", "comment", "sha1"},
    "contributor": {"username", "id", "ip"},
}
# In any language, the summary of a move links to the old title and then to the new one.
_MOVE = re.compile(r"[^\[]*\[\[:?([^\]|]+)\]\][^\[]*\[\[:?([^\]|]+)\]\]")
# Before version 0.3, an export listed no namespaces.
_CANONICAL = {
    "Talk": 1, "User": 2, "User talk": 3, "Project": 4, "Wikipedia": 4, "Project talk": 5,
    "Wikipedia talk": 5, "File": 6, "Image": 6, "File talk": 7, "Image talk": 7, "MediaWiki": 8,
    "MediaWiki talk": 9, "Template": 10, "Template talk": 11, "Help": 12, "Help talk": 13,
    "Category": 14, "Category talk": 15,
}  # fmt: skip


def recognises(head: bytes) -> bool:
    """Whether the file starts like XML or HTML. `read` rejects any that is not an export."""
    # The parser reads UTF-16 too.
    start = head.replace(b"\0", b"").lstrip(b"\xff\xfe")
    return bool(re.match(rb"\s*<(\?xml|!|(\w+:)?mediawiki|html)", start))


def read(path: Path, reading: ReadContext) -> Batches:
    """Yield the export's revisions as batches of edits."""
    export = _Export(reading)
    with compression.open_bytes(path) as stream:
        while block := stream.read(MAX_LINE):
            yield export.feed(block)
    yield export.feed(b"")


class _Export:
    """Turns the parser's events into rows. The pages' text is never held."""

    def __init__(self, reading: ReadContext) -> None:
        self.reading = reading
        self.parser = expat.ParserCreate(namespace_separator=" ")
        self.parser.buffer_text = True
        self.parser.StartElementHandler = self._start
        self.parser.EndElementHandler = self._end
        self.parser.EntityDeclHandler = self._refuse_entity
        self.fed = 0
        self.open = [""]
        self.text = ""
        # What is known of each open element of `_WANTED`.
        self.seen: dict[str, dict[str, str]] = {name: {} for name in _WANTED}
        self.namespaces: dict[str, int] = {}
        # The size of each revision of the current page. A page's first has the parent 0.
        self.sizes: dict[str, int] = {}
        # For each title that the current page was moved to, the title that it started with.
        self.origins: dict[str, str] = {}
        # The checksum of the text of the current page's latest revision.
        self.checksum = ""
        self.rows: list[tuple[Any, ...]] = []

    def feed(self, block: bytes) -> pa.RecordBatch:
        """Parse a block, and return the edits that end in it. An empty block ends the file."""
        block = block if self.fed else block.lstrip(b" \t\r\n")
        self.fed += len(block)
        try:
            self.parser.Parse(block, not block)
        except expat.ExpatError as error:
            raise InputError(
                f"Line {error.lineno} is not well-formed XML ({expat.ErrorString(error.code)}). "
                "If the file is cut short, export it again."
            ) from error
        except (LookupError, ValueError) as error:
            problem = str(error) if isinstance(error, InputError) else _malformed(error)
            raise InputError(f"Line {self.parser.CurrentLineNumber} {problem}") from error
        if self.fed - self.parser.CurrentByteIndex > MAX_LINE and block:
            raise InputError(f"Line {self.parser.CurrentLineNumber} {_TOO_LONG}")
        columns = list(zip(*self.rows, strict=True)) or [() for _ in _SCHEMA]
        self.rows = []
        return pa.record_batch(columns, schema=_SCHEMA)

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        name, parent = name.rpartition(" ")[2], self.open[-1]
        self.open.append(name)
        if name in _WANTED.get(parent, ()):
            self.text = ""
            self.parser.CharacterDataHandler = self._collect
            if name == "namespace":
                self.seen[parent]["key"] = attributes["key"]
        elif name in _WANTED:
            self.seen[name] = {}
            if name == "revision":
                self.seen["contributor"] = {}
            elif name == "page":
                self.sizes, self.origins, self.checksum = {"0": 0}, {}, ""
        elif parent == "revision" and name in ("minor", "text"):
            self.seen[parent][name] = attributes.get("bytes", "")
        elif not parent and name != "mediawiki":
            raise InputError(f"starts <{name}>, not a MediaWiki export. Export the wiki again.")
        if len(self.open) > MAX_DEPTH:
            raise InputError(f"nests deeper than the limit of {MAX_DEPTH}. Export the wiki again.")

    def _collect(self, text: str) -> None:
        self.text += text
        if len(self.text) > MAX_LINE:
            raise InputError(_TOO_LONG)

    def _end(self, _name: str) -> None:
        name, parent = self.open.pop(), self.open[-1]
        if name in _WANTED.get(parent, ()):
            self.parser.CharacterDataHandler = None
            self.seen[parent][name] = self.text if name == "comment" else self.text.strip()
            if name == "namespace":
                self.namespaces[self.text.strip()] = int(self.seen[parent]["key"])
            elif name == "base":
                self.reading.article_url = _article_url(self.text.strip())
        elif name == "revision":
            self.rows.append(self._edit())
        elif name in ("logitem", "upload"):
            self.reading.skipped["not an edit"] += 1

    def _edit(self) -> tuple[Any, ...]:
        page, revision, editor = (self.seen[name] for name in ("page", "revision", "contributor"))
        title, change = page["title"], None
        if revision.get("text", "").isdecimal():
            size = self.sizes[revision.get("id", "")] = int(revision["text"])
            # Older schemas name no parent at all, so only a page's first revision may lack one.
            parent = revision.get("parentid", "0" if len(self.sizes) == 2 else None)
            change = size - self.sizes[parent] if parent in self.sizes else None
        prefix = title.partition(":")[0] if ":" in title else ""
        return (
            editor.get("id", "").lstrip("0") or None,  # 0 is the id of an imported edit's author
            editor.get("username") or editor.get("ip") or None,
            page["id"],
            title,
            self._first_title(title, revision) if self._is_null_edit(revision, change) else None,
            to_time(datetime.fromisoformat(revision["timestamp"])),
            int(revision["id"]) if "id" in revision else None,
            int(page["ns"]) if "ns" in page else (self.namespaces or _CANONICAL).get(prefix, 0),
            change,
            "minor" in revision,
            revision.get("comment") or None,
        )

    def _is_null_edit(self, revision: dict[str, str], change: int | None) -> bool:
        """Whether the text stayed the same, as it does in a move."""
        before, self.checksum = self.checksum, revision.get("sha1", "")
        if self.checksum:
            return self.checksum == before
        # Old exports have no checksums, so rely on MediaWiki's own summary of a move.
        return not change and "minor" in revision and "moved " in revision.get("comment", "")

    def _first_title(self, title: str, revision: dict[str, str]) -> str | None:
        """The page's first title, if this revision records a move to its present one."""
        if not (move := _MOVE.match(revision.get("comment", ""))):
            return None
        old, new = (name.replace("_", " ") for name in move.groups())
        self.origins[new] = self.origins.get(old, old)
        return self.origins[new] if new == title else None

    def _refuse_entity(self, *_declaration: object) -> None:
        raise InputError("declares an XML entity, which no export does. Export the wiki again.")


_TOO_LONG = f"has a tag or field over the limit of {MAX_LINE:,} bytes. Export the wiki again."


def _malformed(error: Exception) -> str:
    problem = f"no {error}" if isinstance(error, KeyError) else f"a bad value ({str(error)[:100]})"
    return f"ends an element that has {problem}. Mend it, or export the wiki again."


def _article_url(main_page: str) -> str:
    """The article URL pattern, from the URL of the wiki's main page.

    >>> _article_url("https://a.example/wiki/Home"), _article_url("http://b.example/?title=Home")
    ('https://a.example/wiki/$1', 'http://b.example/?title=$1')
    """
    address = urlsplit(main_page)
    if address.scheme not in ("http", "https"):
        return ""
    if address.query:
        return re.sub(r"(?<=[?&]title=)[^&]*", "$1", main_page)
    # The main page's own title may hold a slash, or be left out altogether.
    start = re.match(r".*?/(wiki|index\.php)/|.*/(?=.)", address.path)
    return f"{address.scheme}://{address.netloc}{start[0] if start else '/wiki/'}$1"
