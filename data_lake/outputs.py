"""Stored outputs, the recipes that determine their versions, and their manifests."""

import json
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from data_lake.files import checksum, digest

MANIFEST = "manifest.json"


@dataclass(frozen=True)
class Manifest:
    """An output's metadata: what it was built from, and its files' checksums."""

    stage: str
    version: str
    label: str
    settings: dict[str, Any]
    # Each input's role, with its `key` and `content`.
    inputs: dict[str, dict[str, str]]
    # A hash of each module's source, and each library's version.
    code: dict[str, str]
    # Each file's `bytes`, `checksum` and, for Parquet, `rows`.
    files: dict[str, dict[str, Any]]
    # Small results, such as a funnel's counts.
    facts: dict[str, Any]
    created: str
    seconds: float
    commit: str | None

    def write(self, folder: Path) -> None:
        """Write `manifest.json` into `folder`, with a checksum of its own fields."""
        fields = asdict(self)
        text = json.dumps({**fields, "checksum": digest(fields)}, indent=1)
        (folder / MANIFEST).write_text(text, encoding="utf-8")


@dataclass(frozen=True)
class Output:
    """A stored output: an immutable folder `<stage>/<version>/`, with its manifest."""

    path: Path
    manifest: Manifest = field(compare=False, repr=False)

    @staticmethod
    def read(path: Path) -> "Output | None":
        """The output in a folder, or None if its manifest is missing or damaged."""
        try:
            fields = json.loads((path / MANIFEST).read_bytes())
            valid = fields.pop("checksum") == digest(fields)
        except (FileNotFoundError, NotADirectoryError, ValueError, KeyError, TypeError):
            return None
        return Output(path, Manifest(**fields)) if valid else None

    @property
    def version(self) -> str:
        """The hash of the recipe that built it."""
        return self.manifest.version

    @property
    def key(self) -> str:
        """Its address in the lake: `<stage>/<version>`."""
        return f"{self.manifest.stage}/{self.version}"

    @property
    def facts(self) -> dict[str, Any]:
        """The small results stored in its manifest, such as counts."""
        return self.manifest.facts

    @property
    def size(self) -> int:
        """The total size of its files, in bytes."""
        return sum(file["bytes"] for file in self.manifest.files.values())

    @cached_property
    def content(self) -> str:
        """The content hash of its files and facts, which is independent of the recipe."""
        return digest([self.manifest.files, self.facts])

    def damage(self) -> list[str]:
        """The names of the files that are missing or fail their checksums."""
        return [
            name
            for name, file in self.manifest.files.items()
            if not (self.path / name).is_file() or checksum(self.path / name) != file["checksum"]
        ]


@dataclass(frozen=True)
class Recipe:
    """The cache key of an output: its stage, settings, inputs and code."""

    stage: str
    settings: Mapping[str, Any]
    inputs: Mapping[str, Output] = field(default_factory=dict)
    code: Mapping[str, str] = field(default_factory=dict)
    # Tells a stage's outputs apart for people, such as by model. It is not part of the version.
    label: str = ""

    @cached_property
    def version(self) -> str:
        """The hash of the stage, the settings, the inputs' content and the code."""
        contents = {role: output.content for role, output in self.inputs.items()}
        return digest([self.stage, self.settings, contents, self.code])

    def changes_from(self, earlier: Manifest) -> list[str]:
        """Which settings, inputs and code differ from those of an earlier output."""
        settings = _flatten(json.loads(json.dumps(self.settings)))
        old_settings = _flatten(earlier.settings)
        contents = {role: output.content for role, output in self.inputs.items()}
        old_contents = {role: entry["content"] for role, entry in earlier.inputs.items()}
        changes = [
            f"{name} changed{_describe_change(old_settings.get(name), settings.get(name))}"
            for name in _differing(settings, old_settings)
        ]
        if roles := _differing(contents, old_contents):
            changes.append(f"input changed: {_abbreviated_list(roles)}")
        if modules := _differing(self.code, earlier.code):
            changes.append(f"code changed: {_abbreviated_list(modules)}")
        return changes


def describe_files(folder: Path) -> dict[str, dict[str, Any]]:
    """The size, checksum and, for Parquet, row count of each file under `folder`."""
    import pyarrow.parquet as pq

    return {
        path.relative_to(folder).as_posix(): {
            "bytes": path.stat().st_size,
            "checksum": checksum(path),
            **({"rows": pq.read_metadata(path).num_rows} if path.suffix == ".parquet" else {}),
        }
        for path in sorted(folder.rglob("*"))
        if path.is_file()
    }


@cache
def git_commit() -> str | None:
    """The commit of WikiRecs' own checkout. None if it is installed without one."""
    import shutil
    import subprocess

    root = Path(__file__).parent.parent
    if not (shutil.which("git") and (root / ".git").exists()):
        return None
    command = ["git", "-C", str(root), "rev-parse", "--verify", "HEAD"]
    return subprocess.run(command, capture_output=True, text=True).stdout.strip() or None


def _flatten(settings: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat = {}
    for name, value in settings.items():
        nested = isinstance(value, Mapping)
        flat.update(_flatten(value, f"{prefix}{name}.") if nested else {prefix + name: value})
    return flat


def _differing(new: Mapping[str, Any], old: Mapping[str, Any]) -> list[str]:
    return [name for name in {**new, **old} if new.get(name) != old.get(name)]


def _abbreviated_list(names: list[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")


def _describe_change(*values: Any) -> str:
    old, new = ("unset" if v is None else json.dumps(v, ensure_ascii=False) for v in values)
    readable = max(len(old), len(new)) < 32 and not re.search("[0-9a-f]{16}", old + new)
    return f" from {old} to {new}" if readable else ""
