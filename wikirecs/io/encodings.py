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

# What Windows and Excel most often save. Other 8-bit code pages would win by chance.
_LIKELY = ("utf-16", "cp1252", "cp932", "cp949", "gb18030")


@contextmanager
def as_utf8(path: Path, encoding: str, scratch: Path | None) -> Iterator[Path]:
    """Yield the file, or a copy in UTF-8. An empty `encoding` is detected."""
    sample = b"" if encoding else _sample(path)
    # Text in any other encoding is as good as never valid UTF-8, so that needs no guess.
    if sample != sample.decode(errors="ignore").encode():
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
                if block.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
                    return block[:4096]
                return b"".join(line for line in block.splitlines(True) if not line.isascii())
    return b""
