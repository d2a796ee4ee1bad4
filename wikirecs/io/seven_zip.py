"""The one file of a 7z archive, as a stream. A wiki's history can be 100 times its archive."""

import io
import os
import struct
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import IO, Any

import py7zr
from py7zr.io import NullIO, WriterFactory

from wikirecs.errors import InputError


class _Pipe(NullIO, WriterFactory):
    """What py7zr writes to, since it can't be read from."""

    def __init__(self, end: IO[bytes]) -> None:
        self._end = end

    def create(self, filename: str) -> "_Pipe":
        return self

    def write(self, data: Any) -> int:
        return self._end.write(data)


class _Member(io.RawIOBase):
    def __init__(self, path: Path) -> None:
        reading, writing = os.pipe()
        self._end, pool = os.fdopen(reading, "rb", 0), ThreadPoolExecutor(1)
        self._unpacking = pool.submit(_unpack, path, writing)
        pool.shutdown(wait=False)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if not (count := self._end.readinto(buffer)):
            self._unpacking.result()  # Damage must not pass for the end.
        return count

    def close(self) -> None:
        self._end.close()  # The thread's next write fails, which stops it.
        super().close()


def open_member(path: Path) -> IO[bytes]:
    """Open the archive's only file."""
    return io.BufferedReader(_Member(path), 1 << 20)


def _unpack(path: Path, descriptor: int) -> None:
    with os.fdopen(descriptor, "wb") as end, path.open("rb") as file:
        try:
            with py7zr.SevenZipFile(file) as archive:
                if (count := sum(not member.is_directory for member in archive.list())) != 1:
                    raise InputError(
                        f"It holds {count} files. Unpack it, and name the ones to read."
                    )
                archive.extractall(factory=_Pipe(end))
        except py7zr.PasswordRequired:
            raise InputError("It has a password. Unpack it first.") from None
        except (py7zr.exceptions.ArchiveError, struct.error) as error:
            raise EOFError(str(error)) from error
