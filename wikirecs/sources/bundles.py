"""Joining many small tables with one header, since each import has a fixed cost."""

from collections.abc import Iterator, Mapping
from itertools import groupby
from pathlib import Path

_SMALL, _FEWEST = 1 << 18, 8
# A bundle ends at a file whose checksum is a multiple of this, so a new file changes only its own.
_USUAL = 32


def bundles(checksums: Mapping[Path, str]) -> Iterator[list[Path]]:
    """The files in order, each alone or in a bundle. The newest are alone, as more may follow."""
    for header, alike in groupby(checksums, _header):
        bundle: list[Path] = []
        for path in alike:
            bundle.append(path)
            if header and int(checksums[path], 16) % _USUAL == 0 and len(bundle) >= _FEWEST:
                # Where the next line is the same too, the first is a title above the header.
                titled = _lines(bundle[0])[1:2] == _lines(bundle[1])[1:2]
                yield from ([one] for one in bundle) if titled else [bundle]
                bundle = []
        yield from ([one] for one in bundle)


def joined(bundle: list[Path]) -> bytes:
    """One table with the rows of all."""
    rows = (b"".join(_lines(path)[1:]) for path in bundle)
    return _header(bundle[0]) + b"".join(rows)


def _lines(path: Path) -> list[bytes]:
    return path.read_bytes().splitlines(keepends=True)


def _header(path: Path) -> bytes:
    """The first line of a small CSV or TSV file that is whole and in UTF-8. Else nothing."""
    if path.suffix.lower() not in (".csv", ".tsv") or path.stat().st_size > _SMALL:
        return b""
    text = path.read_bytes()
    whole = text.endswith(b"\n") and text.count(b'"') % 2 == 0
    if not (whole and text == text.decode(errors="ignore").encode()):
        return b""
    return text.splitlines(keepends=True)[0]
