"""Reading files that may be compressed. The format is detected from the bytes, not the name."""

import codecs
import lzma
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO

import pyarrow as pa

from wikirecs.errors import InputError

# The longest line or field that is read. The longest in real dumps have a few thousand bytes.
MAX_LINE = 1 << 21

# What the libraries raise for a file that is missing, cut short or corrupt.
UNREADABLE = (OSError, EOFError, lzma.LZMAError, zlib.error, zipfile.BadZipFile, pa.ArrowException)

_SIGNATURES = {
    b"\x1f\x8b": "gzip",
    b"BZh": "bz2",
    b"\x28\xb5\x2f\xfd": "zstd",
    b"\x04\x22\x4d\x18": "lz4",
    b"\xfd7zXZ": "xz",
    b"PK\x03\x04": "zip",
    b"7z\xbc\xaf": "7z",
}


def open_bytes(path: Path) -> IO[bytes]:
    """Open a file as a binary stream, decompressing it if necessary."""
    stream: IO[bytes]
    match compression := _compression(path):
        case "xz":
            stream = lzma.open(path)  # noqa: SIM115
        case "zip":
            stream = _only_member(path)
        case "7z":
            from wikirecs.io.seven_zip import open_member

            stream = open_member(path)
        case _:
            stream = pa.input_stream(pa.OSFile(str(path)), compression)
    return stream


def head(path: Path) -> bytes:
    """The first 64 KiB of a file, decompressed and without a BOM, for detecting its format."""
    with open_bytes(path) as stream:
        return stream.read(1 << 16).removeprefix(codecs.BOM_UTF8)


@contextmanager
def unpacked(path: Path, scratch: Path | None) -> Iterator[Path]:
    """Yield the file's path or, if it is compressed, that of a decompressed copy in `scratch`.

    This is for readers that seek.
    """
    if not _compression(path):
        yield path
        return
    with NamedTemporaryFile(dir=scratch) as copy, open_bytes(path) as stream:
        shutil.copyfileobj(stream, copy, 1 << 20)
        copy.flush()
        yield Path(copy.name)


@contextmanager
def wrap_read_errors(path: Path) -> Iterator[None]:
    """Turn any read error into an `InputError` that names the file."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except UNREADABLE as error:
        if isinstance(error, OSError) and error.errno:
            raise InputError(f"{path} cannot be read: {error.strerror}.") from error
        raise InputError(
            f"{path} is damaged or cut short ({str(error)[:200]}). Save or download it again."
        ) from error


def _compression(path: Path) -> str | None:
    with path.open("rb") as file:
        start = file.read(8)
    return next((name for mark, name in _SIGNATURES.items() if start.startswith(mark)), None)


def _only_member(path: Path) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not name.endswith("/")]
        names = [name for name in names if not name.startswith("__MACOSX/")]
        if len(names) != 1:
            raise InputError(f"It holds {len(names)} files. Unpack it, and name the ones to read.")
        return archive.open(names[0])
