"""Checksums, locks and durable writes."""

import fcntl
import hashlib
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any
from uuid import uuid4

import xxhash


def checksum(path: Path) -> str:
    """The XXH3-128 hash of a file's bytes, in hexadecimal."""
    # XXH3 reads at memory speed, so every output can be checked in full each time it is used.
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_128).hexdigest()


def digest(value: Any) -> str:
    """A short hash of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def share(source: Path, to: Path) -> None:
    """Copy a folder of immutable files. Hard links, where they can be made, take no more space."""
    to.mkdir()
    for path in source.iterdir():
        try:
            (to / path.name).hardlink_to(path)
        except OSError:
            shutil.copyfile(path, to / path.name)


def sync(path: Path) -> None:
    """Flush a file or folder to disk with `fsync`."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def write_atomically(path: Path, text: str) -> None:
    """Write a text file durably, through a temporary file and an atomic rename."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{uuid4().hex}")
    try:
        temporary.write_text(text, encoding="utf-8")
        sync(temporary)
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)
    sync(path.parent)


@contextmanager
def locked(path: Path, wait: bool = True) -> Iterator[bool]:
    """Hold an exclusive file lock, which is released if the process dies.

    Yields False if another holds it and `wait` is off.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    while True:
        with path.open("a") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
            except BlockingIOError:
                break
            # The previous holder removes the file, and a lock on a removed file guards nothing.
            if os.fstat(file.fileno()).st_nlink:
                try:
                    yield True
                finally:
                    path.unlink(missing_ok=True)
                return
    yield False


@contextmanager
def folder_locked(folder: Path, exclusive: bool) -> Iterator[bool]:
    """Hold a lock on a folder itself, which needs no right to write.

    Readers share it, and wait for it. An exclusive holder gets False at once if it is taken.
    """
    with ExitStack() as stack:
        try:
            stack.callback(os.close, descriptor := os.open(folder, os.O_RDONLY))
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB if exclusive else fcntl.LOCK_SH)
            is_free = True
        except OSError as error:  # A missing folder has no readers.
            is_free = not isinstance(error, BlockingIOError)
        yield is_free
