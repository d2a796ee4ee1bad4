"""An exported model: one folder that needs no lake, and holds no pickle.

model.json     the format, the models and their settings, and every other file's checksum
log/           everyone's visits, with their indexes and any catalogue
models/N/      what model number N saved
code/N/        its Python files, if it is a user's own
"""

import hashlib
import json
import logging
import os
import shutil
from collections.abc import Mapping
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import xxhash

from wikirecs import recommenders
from wikirecs.errors import InputError
from wikirecs.evaluation.models import Member, Model, ModelSet
from wikirecs.own_models import loading
from wikirecs.prediction.log import PublishedLog
from wikirecs.prediction.published import PublishedModel
from wikirecs.recommenders.adapters.library import is_library_model
from wikirecs.runtime.machine import threaded_map

log = logging.getLogger("wikirecs.load")

FORMAT, MANIFEST = 1, "model.json"
_AGAIN = "Copy it again, or run `wikirecs export model`."


def write(
    folder: Path, log_folder: Path, models: ModelSet, saved: Mapping[str, Path | None]
) -> None:
    """Create `folder` from a saved `PublishedLog`, and what each model saved, if anything."""
    folder.mkdir()
    _copy(log_folder, folder / "log")
    entries = []
    for number, (name, model) in enumerate(models.models.items()):
        if own := saved[name]:
            _copy(own, folder / "models" / str(number))
        source = (
            model.source
            if model.source in recommenders.RECOMMENDERS or is_library_model(str(model.source))
            else _copy_code(model, folder, number)
        )
        settings = model.create().settings.model_dump(mode="json")
        entries.append({"name": name, "class": source, "settings": settings, "saved": bool(own)})
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    manifest: dict[str, Any] = {
        "wikirecs": metadata.version("wikirecs"),
        "recommenders": _recommenders_hash(),
        "models": entries,
        "lists": models.contenders,
        "files": {path.relative_to(folder).as_posix(): _checksum(path) for path in files},
    }
    manifest = {"format": FORMAT, **manifest, "checksum": _digest(manifest)}
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=1), encoding="utf-8")


def load(folder: Path | str, *, allow_code: bool = False) -> PublishedModel:
    """Load the folder that `wikirecs export model` wrote, after checking every byte of it.

    A user's own model comes with its Python files, which are run only with `allow_code=True`.
    """
    folder = Path(folder).expanduser().resolve()  # Once, since a night may move the link to it.
    manifest = _manifest(folder)
    own = [
        entry["name"]
        for entry in manifest["models"]
        if entry["class"] not in recommenders.RECOMMENDERS
    ]
    if own and not allow_code:
        raise InputError(
            f"{folder} holds Python code, for {', '.join(own)}. If you trust it, "
            "load it with allow_code=True."
        )
    for name, found in zip(
        manifest["files"],
        threaded_map(_checksum, map(folder.joinpath, manifest["files"])),
        strict=True,
    ):
        if found != manifest["files"][name]:
            raise InputError(
                f"{folder} is damaged: {name} {'has changed' if found else 'is missing'}. {_AGAIN}"
            )
    is_current = manifest["recommenders"] == _recommenders_hash()
    if not is_current:
        log.warning(
            "%s is from another version of WikiRecs, so it is fitted again. "
            "Export it anew to load it quickly.",
            folder,
        )
    published, models, fitted = PublishedLog.load(folder / "log"), {}, {}
    for number, entry in enumerate(manifest["models"]):
        name, source = entry["name"], entry["class"]
        models[name] = Model(
            name,
            str(folder / source) if name in own and not is_library_model(source) else source,
            entry["settings"],
        )
        saved = folder / "models" / str(number) if entry["saved"] and is_current else None
        fitted[name] = models[name].fitted(published.fit, saved)
    contenders = {
        name: tuple(Member(*m) for m in members) for name, members in manifest["lists"].items()
    }
    model = PublishedModel(published, ModelSet(models, contenders), fitted)
    model.warm_up()
    return model


def changed_files(folder: Path) -> list[str] | None:
    """An exported model's files that have been edited. None if the folder holds anything else."""
    try:
        written = _manifest(folder)["files"]
    except InputError:
        return None
    names = {
        path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()
    } - {MANIFEST}
    return (
        sorted(n for n in names if _checksum(folder / n) != written[n])
        if names <= {*written}
        else None
    )


def _manifest(folder: Path) -> dict[str, Any]:
    if not (folder / MANIFEST).is_file():
        raise InputError(
            f"{folder} has no {MANIFEST}. Give a folder that `wikirecs export model` wrote."
        )
    try:
        manifest: dict[str, Any] = json.loads((folder / MANIFEST).read_bytes())
        if (found := manifest.pop("format")) > FORMAT:
            raise InputError(
                f"{folder} is in format {found}, which is newer than this WikiRecs reads "
                f"({FORMAT}). Upgrade WikiRecs."
            )
        is_whole = manifest.pop("checksum") == _digest(manifest)
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, AttributeError):
        is_whole = False
    if not is_whole:
        raise InputError(f"{folder} is damaged: {MANIFEST} has changed. {_AGAIN}")
    return manifest


def _copy(output: Path, to: Path) -> None:
    """Copy a lake's output, without its manifest. A hard link would let an edit reach the lake."""
    shutil.copytree(
        output,
        to,
        copy_function=shutil.copyfile,
        ignore=lambda at, _: ["manifest.json"] * (Path(at) == output),
    )
    for path in [to, *to.rglob("*/")]:
        path.chmod(path.stat().st_mode | to.parent.stat().st_mode)


def _copy_code(model: Model, folder: Path, number: int) -> str:
    """Copy a user's model's files as they lie, and return the reference to its class."""
    kind, (file, _, name) = model.kind(), str(model.source).rpartition(":")
    main, files = Path(file).expanduser().resolve(), loading.files_of(kind)
    contents = (
        {main.parent / path: source for path, source in files.sources.items()}
        if files
        else {main: main.read_bytes()}
    )
    contents |= {path: path.read_bytes() for path in loading.declared_files(kind).values()}
    root = os.path.commonpath([os.path.normpath(path.parent) for path in contents])
    for path, content in contents.items():
        to = folder / "code" / str(number) / os.path.relpath(path, root)
        to.parent.mkdir(parents=True, exist_ok=True)
        to.write_bytes(content)
    return f"code/{number}/{main.relative_to(root).as_posix()}:{name}"


def _checksum(path: Path) -> str:
    if not path.is_file():
        return ""
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_128).hexdigest()


def _digest(manifest: dict[str, Any]) -> str:
    return xxhash.xxh3_128_hexdigest(json.dumps(manifest, sort_keys=True).encode())


@cache
def _recommenders_hash() -> str:
    """What a model saved means something only to the code that saved it."""
    files = sorted(Path(recommenders.__file__).parent.rglob("*.py"))
    return xxhash.xxh3_128_hexdigest(b"".join(path.read_bytes() for path in files))
