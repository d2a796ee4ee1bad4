"""The store: finding outputs, and building each of them exactly once."""

import errno
import logging
import os
import re
import shlex
import shutil
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from uuid import uuid4

from data_lake.errors import LakeError
from data_lake.files import folder_locked, locked, sync, write_atomically
from data_lake.outputs import MANIFEST, Manifest, Output, Recipe, describe_files, git_commit

FORMAT = 1
_FORMAT_FILE = "lake-format"
_MIN_FREE_BYTES = 1 << 16
_VERSION = re.compile(r"[0-9a-f]{16}")

log = logging.getLogger("wikirecs.lake")

# Writes an output's files into a folder, and may return facts for its manifest.
Make = Callable[[Path], Mapping[str, Any] | None]

_READING: ContextVar[ExitStack | None] = ContextVar("reading", default=None)


@contextmanager
def reading() -> Iterator[None]:
    """Within this, no other process can remove an output that this one has got from a lake."""
    with ExitStack() as held:
        held.callback(_READING.reset, _READING.set(held))
        yield


@dataclass(frozen=True)
class Built:
    """The result of `Lake.build`: the output, whether it was cached, and the time taken."""

    output: Output
    cached: bool
    seconds: float
    # Why it was computed.
    reason: str = ""
    # When forced, whether the new result equalled the stored one.
    matched: bool | None = None


@dataclass(frozen=True)
class Lake:
    """A folder of write-once outputs, each stored under the key `<stage>/<version>`."""

    root: Path
    # The live run that uses the lake through this object. What it touches is safe from removal.
    run: str | None = None
    # The stages whose outputs are made again even if they are stored, to compare the two.
    forced: frozenset[str] = frozenset()
    # The content hashes of what a live run has written or checked, by key. It checks each once.
    _sound: dict[str, str] = field(default_factory=dict, compare=False)

    @staticmethod
    def open(path: Path | str, create: bool = True) -> "Lake":
        """Open the lake at `path` and check its format. With `create`, make it if it is missing."""
        root = Path(path).expanduser().resolve()
        marker = root / _FORMAT_FILE
        if not marker.exists():
            if not create:
                raise LakeError(f"There is no lake at {root}. Check --lake, or start a run first.")
            # Asking again covers another run that created the lake in the meantime.
            if (root.is_file() or any(root.glob("[!.]*"))) and not marker.exists():
                raise LakeError(f"{root} holds other files. Give --lake a new or empty folder.")
            write_atomically(marker, f"{FORMAT}\n")
        if (found := marker.read_text(encoding="utf-8").strip()) != str(FORMAT):
            raise LakeError(
                f"The lake at {root} has format {found}, and this WikiRecs reads format {FORMAT}. "
                "Upgrade WikiRecs, or use another --lake."
            )
        return Lake(root)

    @property
    def read_only(self) -> bool:
        """Whether this process may only read it."""
        return not os.access(self.root, os.W_OK)

    def require_writable(self) -> None:
        """Raise `LakeError` if it is read-only."""
        if self.read_only:
            raise LakeError(
                f"The lake at {self.root} is read-only. It can be exported, compared and "
                "asked for recommendations. For this, use a copy."
            )

    def command(self, *words: str) -> str:
        """A `wikirecs` command line for this lake, to paste into a shell in any folder."""
        return shlex.join(["wikirecs", *words, "--lake", str(self.root)])

    def folders(self, stage: str = "*") -> list[Path]:
        """Every output's folder, damaged or not."""
        return [
            path
            for path in sorted(self.root.glob(f"{stage}/*/"))
            if _VERSION.fullmatch(path.name) and not path.parent.name.startswith(".")
        ]

    def outputs(self, stage: str = "*") -> list[Output]:
        """The outputs that have a manifest, oldest first. Use `get` before reading their files."""
        found = filter(None, map(Output.read, self.folders(stage)))
        return sorted(found, key=lambda output: output.manifest.created)

    def get(self, key: str) -> Output | None:
        """The output at `<stage>/<version>` with its checksums verified, or None.

        A damaged output is moved to `.damaged`.
        """
        with nullcontext() if self.read_only else self.lock(key):
            return self._checked(key)

    def build(self, recipe: Recipe, make: Make) -> Built:
        """The recipe's output, built by `make` only if it is not cached.

        A forced stage's is built anyway, and compared with the stored one, which stays as it is.
        Within `reading`, what a read-only lake lacks is built in a temporary folder.
        """
        key, started = f"{recipe.stage}/{recipe.version}", time.perf_counter()
        if self.read_only and (held := _READING.get()):
            if stored := self._checked(key):
                return Built(stored, True, time.perf_counter() - started)
            fresh = _made(recipe, make, Path(held.enter_context(TemporaryDirectory())))
            return Built(fresh, False, time.perf_counter() - started, "the lake is read-only")
        with self.lock(key):
            existed = (self.root / key).exists()
            stored = self._checked(key)
            if stored and recipe.stage not in self.forced:
                return Built(stored, True, time.perf_counter() - started)
            with self._work_folder(key) as folder:
                fresh = _made(recipe, make, folder)
                if stored:
                    same = fresh.content == stored.content
                    return Built(stored, False, time.perf_counter() - started, "forced", same)
                reason = "the stored output was damaged" if existed else self._reason(recipe)
                output = self._publish(fresh)
            self._hold(key)
        return Built(output, False, time.perf_counter() - started, reason)

    def lock(self, name: str, wait: bool = True) -> AbstractContextManager[bool]:
        """An inter-process lock by name. Yields False if it is taken and `wait` is off."""
        self.require_writable()
        return locked(self.root / ".locks" / name.replace("/", "."), wait)

    def abandoned_locks(self, prefix: str) -> Iterator[str]:
        """The names, without `prefix`, of locks whose holders died without releasing them."""
        for path in self.root.glob(f".locks/{prefix}*"):
            with locked(path, wait=False) as abandoned:
                if abandoned:
                    yield path.name.removeprefix(prefix)

    @contextmanager
    def live(self, run: str) -> Iterator["Lake"]:
        """Register a live run, and yield a lake that protects the outputs it uses from removal."""
        self.require_writable()
        self.sweep()
        with locked(self.root / ".live" / run):
            yield replace(self, run=run, _sound={})

    def in_use(self) -> set[str]:
        """The keys of the outputs that live runs have touched."""
        keys: set[str] = set()
        for lease in self.root.glob(".live/*"):
            with locked(lease, wait=False) as dead, lease.open("a+", encoding="utf-8") as file:
                file.seek(0)
                keys.update(() if dead else file.read().split())
        return keys

    def remove(self, key: str) -> bool:
        """Remove an output, unless it is in use. Returns whether it was removed."""
        with self._unless_read(key) as acquired:
            if not acquired or key in self.in_use() or not (self.root / key).exists():
                return False
            with self._work_folder(key) as folder:
                (self.root / key).replace(folder)
        return True

    def set_aside(self, key: str) -> Path | None:
        """Move an output out of use on purpose. Returns its files' new path, if it had any."""
        with self._unless_read(key) as acquired:
            present = (self.root / key).exists()
            if not acquired or (present and key in self.in_use()):
                raise LakeError(
                    f"A live run or command is using {key}. Try again when it has finished."
                )
            write_atomically(self._removal_mark(key), self.content_of(key))
            return self._move_aside(key) if present else None

    def was_set_aside(self, key: str) -> bool:
        """Whether the output was taken out of use by `set_aside`, and not rebuilt since."""
        return self._removal_mark(key).exists()

    def content_of(self, key: str) -> str:
        """An output's content hash, even after it was set aside. Empty if unknown."""
        if output := Output.read(self.root / key):
            return output.content
        return self._removal_mark(key).read_text("utf-8") if self.was_set_aside(key) else ""

    def sweep(self) -> None:
        """Remove the work folders of builds that crashed."""
        for folder in self.root.glob(".work/*"):
            with self.lock(folder.name, wait=False) as abandoned:
                if abandoned:
                    shutil.rmtree(folder, ignore_errors=True)

    @contextmanager
    def _unless_read(self, key: str) -> Iterator[bool]:
        with self.lock(key, wait=False) as acquired, folder_locked(self.root / key, True) as unread:
            yield acquired and unread

    def _hold(self, key: str) -> None:
        if held := _READING.get():
            held.enter_context(folder_locked(self.root / key, False))

    def _checked(self, key: str) -> Output | None:
        self._hold(key)
        if self.run:
            with (self.root / ".live" / self.run).open("a", encoding="utf-8") as lease:
                lease.write(f"{key}\n")
        path = self.root / key
        output = Output.read(path)
        if self.run and output and self._sound.get(key) == output.content:
            return output
        damage = output.damage() if output else [MANIFEST]
        if output and not damage:
            self._sound[key] = output.content
        if damage and path.exists() and not self.read_only:
            moved_to = self._move_aside(key)
            log.warning(
                "%s is damaged (%s), and was moved to %s.", key, ", ".join(damage), moved_to
            )
        return None if damage else output

    def _move_aside(self, key: str) -> Path:
        moved_to = self.root / ".damaged" / f"{key.replace('/', '.')}.{uuid4().hex[:6]}"
        moved_to.parent.mkdir(exist_ok=True)
        return (self.root / key).rename(moved_to)

    def _removal_mark(self, key: str) -> Path:
        return self.root / ".removed" / key.replace("/", ".")

    @contextmanager
    def _work_folder(self, key: str) -> Iterator[Path]:
        folder = self.root / ".work" / key.replace("/", ".")
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        try:
            yield folder
        except Exception as error:
            # Each library reports a full disk in its own way, and some don't report it.
            if shutil.disk_usage(folder).free < _MIN_FREE_BYTES:
                raise OSError(errno.ENOSPC, "No space left on device") from error
            raise
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def _publish(self, fresh: Output) -> Output:
        fresh.manifest.write(fresh.path)
        for path in [*fresh.path.rglob("*"), fresh.path]:
            sync(path)
        destination = self.root / fresh.key
        destination.parent.mkdir(exist_ok=True)
        fresh.path.rename(destination)
        self._removal_mark(fresh.key).unlink(missing_ok=True)
        sync(destination.parent)
        sync(self.root)
        self._sound[fresh.key] = fresh.content
        return replace(fresh, path=destination)

    def _reason(self, recipe: Recipe) -> str:
        """How the recipe differs from the most similar output that the lake has."""
        stage = self.root / recipe.stage
        names = os.listdir(stage) if stage.is_dir() else ()  # noqa: PTH208  (a tenth of the time)
        alike = (name for name in names if _label_of(stage, name) == recipe.label)
        others = [o.manifest for name in alike if (o := Output.read(stage / name))]
        others.sort(key=lambda other: other.created, reverse=True)
        changes = [recipe.changes_from(other) for other in others]
        fewest = min(changes, key=len, default=[])
        if len(fewest) > 4:
            fewest[2:-2] = ["…"]
        return "; ".join(fewest) or "not in the lake"


@cache
def _label_of(stage: Path, version: str) -> str | None:
    """Read once, since a folder of many files makes as many outputs."""
    output = Output.read(stage / version) if _VERSION.fullmatch(version) else None
    return output.manifest.label if output else None


def _made(recipe: Recipe, make: Make, folder: Path) -> Output:
    started = time.perf_counter()
    facts = dict(make(folder) or {})
    manifest = Manifest(
        stage=recipe.stage,
        version=recipe.version,
        label=recipe.label,
        settings=dict(recipe.settings),
        inputs={role: {"key": o.key, "content": o.content} for role, o in recipe.inputs.items()},
        code=dict(recipe.code),
        files=describe_files(folder),
        facts=facts,
        created=datetime.now(UTC).isoformat(),
        seconds=round(time.perf_counter() - started, 3),
        commit=git_commit(),
    )
    return Output(folder, manifest)
