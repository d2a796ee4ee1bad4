"""MediaWiki's XML exports, with or without the pages' text, in any version of the schema."""

import re
from contextlib import ExitStack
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
from wikirecs.sources.titles import CANONICAL_NAMESPACES, TitleRules
from wikirecs.sources.version_writer import Revision, VersionWriter

# Exports nest five deep.
MAX_DEPTH = 100

# An export holds neither change tags nor groups.
_SCHEMA = pa.schema(
    field
    for field in edits.SCHEMA
    if field.name not in {"sequence", "tags", "bot", "page_gone", "rating", "propensity"}
)
# The elements whose text is wanted, by their parent.
_WANTED = {
    "siteinfo": {"base", "case"},
    "namespaces": {"namespace"},
    "page": {"title", "ns", "id"},
    "revision": {"id", "parentid", "timestamp", "comment", "sha1"},
    "contributor": {"username", "id", "ip"},
}
# In any language, the summary of a move links to the old title and then to the new one.
_MOVE = re.compile(r"[^\[]*\[\[:?([^\]|]+)\]\][^\[]*\[\[:?([^\]|]+)\]\]")
# Twice MediaWiki's usual limit. The rest of a longer text is not read.
_MAX_TEXT = 1 << 22


def recognises(head: bytes) -> bool:
    """Whether the file starts like XML or HTML. `read` rejects any that is not an export."""
    # The parser reads UTF-16 too.
    start = head.replace(b"\0", b"").lstrip(b"\xff\xfe")
    return bool(re.match(rb"\s*<(\?xml|!|(\w+:)?mediawiki|html)", start))


def read(path: Path, reading: ReadContext) -> Batches:
    """Yield the export's revisions as batches of edits, and write any `reading.versions`."""
    with ExitStack() as stack:
        to = reading.versions
        writer = stack.enter_context(VersionWriter(to, "export")) if to else None
        export, stream = _Export(reading, writer), stack.enter_context(compression.open_bytes(path))
        while block := stream.read(MAX_LINE):
            yield export.feed(block)
        yield export.feed(b"")


class _Export:
    """Turns the parser's events into rows. Articles' text goes to `writer`, if there is one."""

    def __init__(self, reading: ReadContext, writer: VersionWriter | None) -> None:
        self.reading, self.writer = reading, writer
        self.parser = expat.ParserCreate(namespace_separator=" ")
        self.parser.buffer_text, self.parser.buffer_size = True, 1 << 18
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
        # The pieces of the current revision's text, or None if it has none.
        self.wikitext: list[str] | None = None
        # The id of the last revision that went to the writer.
        self.last_version = ""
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
        if self.wikitext and sum(map(len, self.wikitext)) > _MAX_TEXT:
            self.wikitext[:] = ["".join(self.wikitext)[:_MAX_TEXT]]
        columns = list(zip(*self.rows, strict=True)) or [() for _ in _SCHEMA]
        self.rows = []
        return pa.record_batch(columns, schema=_SCHEMA)

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        name, parent = name.rpartition(" ")[2], self.open[-1]
        self.open.append(name)
        if parent in _WANTED and name in _WANTED[parent]:
            self.text = ""
            self.parser.CharacterDataHandler = self._collect
            if name == "namespace":
                self.seen[parent]["key"] = attributes["key"]
        elif name in _WANTED:
            self.seen[name] = {}
            if name == "revision":
                self.seen["contributor"], self.wikitext = {}, None
            elif name == "page":
                self.sizes, self.origins, self.checksum = {"0": 0}, {}, ""
        elif parent == "revision" and name in ("minor", "text"):
            self.seen[parent][name] = attributes.get("bytes", "")
            is_article = self.seen["page"].get("ns", "0") == "0"
            if self.writer and name == "text" and is_article and "deleted" not in attributes:
                self.wikitext = []
                self.parser.CharacterDataHandler = self.wikitext.append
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
        if parent in _WANTED and name in _WANTED[parent]:
            self.parser.CharacterDataHandler = None
            self.seen[parent][name] = self.text if name == "comment" else self.text.strip()
            if name == "namespace":
                self.namespaces[self.text.strip()] = int(self.seen[parent]["key"])
            elif name == "base":
                self.reading.article_url = _article_url(self.text.strip())
        elif name == "text":
            self.parser.CharacterDataHandler = None
        elif name == "revision":
            self.rows.append(self._edit())
            if self.writer and self.wikitext is not None:
                self._add_version(self.writer, "".join(self.wikitext)[:_MAX_TEXT])
        elif name == "siteinfo" and self.writer:
            case_sensitive = self.seen[name].get("case") == "case-sensitive"
            self.writer.rules = TitleRules(self.namespaces, case_sensitive)
            self.writer.article_url = self.reading.article_url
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
            int(page["ns"])
            if "ns" in page
            else (self.namespaces or CANONICAL_NAMESPACES).get(prefix, 0),
            change,
            "minor" in revision,
            revision.get("comment") or None,
        )

    def _add_version(self, writer: VersionWriter, text: str) -> None:
        editor_id, editor, page_id, title, former, time, number, namespace, *_ = self.rows[-1]
        revision = self.seen["revision"]
        # A stub export gives a text's size and not the text.
        if namespace == 0 and (text or revision["text"] in ("", "0")):
            # Without the parent's text, nothing shows which links are this editor's.
            follows = revision.get("parentid", "0") in ("0", self.last_version)
            author, self.last_version = (editor_id or editor) if follows else None, str(number)
            writer.add(Revision(page_id, title, former, time, author, text))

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
