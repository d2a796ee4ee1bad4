"""Text in any encoding, as UTF-8."""

import codecs
import logging
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile

from wikirecs.errors import InputError
from wikirecs.io.compression import MAX_LINE

log = logging.getLogger("wikirecs.import")

_UTF16 = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
# What Windows and Excel most often save. Other 8-bit code pages would win by chance.
_LIKELY = ("utf-16", "cp1252", "cp932", "cp949", "gb18030")


@contextmanager
def as_utf8(path: Path, encoding: str, scratch: Path | None) -> Iterator[Path]:
    """Yield the file, or a copy in UTF-8. An empty `encoding` is detected."""
    sample = b"" if encoding else _sample(path)
    # Lines in another encoding are seldom valid UTF-8. If most are, the reader names the others.
    valid = [line == line.decode(errors="ignore").encode() for line in sample.splitlines()]
    if sample.startswith(_UTF16) or 2 * sum(valid) < len(valid):
        import chardet

        encoding = (
            chardet.detect(sample, include_encodings=_LIKELY, no_match_encoding="cp1252")[
                "encoding"
            ]
            or "cp1252"
        )
    if codecs.lookup(encoding or "utf-8").name in ("utf-8", "utf-8-sig"):
        yield path
        return
    log.info("Reading the text as %s. If names look wrong, set the encoding.", encoding)
    with NamedTemporaryFile("w", encoding="utf-8", newline="", dir=scratch) as copy:
        try:
            with path.open(encoding=encoding, newline="") as text:
                shutil.copyfileobj(text, copy)
        except UnicodeError as error:
            raise InputError(
                f"It is not {encoding} text. Set source.encoding, or save it as UTF-8."
            ) from error
        copy.flush()
        yield Path(copy.name)


def _sample(path: Path) -> bytes:
    """The first lines that are not plain ASCII, since only those tell encodings apart."""
    with path.open("rb") as file:
        while block := file.read(1 << 18) + file.readline(MAX_LINE):
            if not block.isascii():
                if block.startswith(_UTF16):
                    return block[:4096]
                return b"".join(line for line in block.splitlines(True) if not line.isascii())
    return b""
