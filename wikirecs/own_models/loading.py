"""Loading a recommender from the user's own file."""

import sys
from contextlib import nullcontext
from pathlib import Path
from traceback import extract_tb

from wikirecs.errors import InputError
from wikirecs.own_models.model_files import ModelFiles
from wikirecs.recommenders.base import Recommender, is_built_in

# The latest reading of each model file.
LOADED: dict[Path, ModelFiles] = {}
_FILES_OF: dict[type, ModelFiles] = {}
# The state of each class's declared files when it was loaded.
_STAMPS: dict[type, list[tuple[int, int]]] = {}


def load_class(reference: str) -> type[Recommender]:
    """The class that `path/to/file.py:ClassName` names, loaded anew if its files have changed."""
    file, _, name = reference.rpartition(":")
    path = Path(file).expanduser().resolve()
    if not file.endswith(".py") or not path.is_file():
        raise InputError(
            f"There is no Python file {path}. Name a model's class as path/to/file.py:ClassName."
            if file
            else f"{reference!r} names no class. Write it as path/to/file.py:ClassName."
        )
    if path not in LOADED or not LOADED[path].is_current():
        LOADED[path] = _run(path)
    files = LOADED[path]
    found = vars(files.module).get(name)
    if not (isinstance(found, type) and issubclass(found, Recommender)):
        raise InputError(f"{path} has no class {name} that extends wikirecs.Recommender.")
    if found.__abstractmethods__:
        raise InputError(f"{name} must define {', '.join(sorted(found.__abstractmethods__))}.")
    if not is_built_in(found):
        _FILES_OF[found] = files
    # It may have read a declared file as it was imported.
    stamps = [(s.st_size, s.st_ctime_ns) for s in map(Path.stat, declared_files(found).values())]
    if _STAMPS.setdefault(found, stamps) != stamps:
        del LOADED[path], _STAMPS[found]
        return load_class(reference)
    return found


def files_of(model: type[Recommender]) -> ModelFiles | None:
    """The files that a class came from, if `load_class` loaded it."""
    return _FILES_OF.get(model)


def declared_files(model: type[Recommender]) -> dict[str, Path]:
    """The files that a model says that it reads."""
    if not model.files:
        return {}
    files = files_of(model)
    with files.importable() if files else nullcontext():
        folder = Path(getattr(sys.modules[model.__module__], "__file__", ".")).parent
    paths = {str(name): folder / name for name in model.files}
    for path in paths.values():
        if not path.is_file():
            raise InputError(f"{model.__name__} lists {path} in its `files`, but it is missing.")
    return paths


def _run(path: Path) -> ModelFiles:
    files = ModelFiles(path)
    try:
        files.run()
    except (Exception, SystemExit) as error:
        lines = [
            frame.lineno for frame in extract_tb(error.__traceback__) if frame.filename == str(path)
        ]
        where = f" at line {lines[-1]}" if lines else ""
        raise InputError(f"{path} fails to load{where}: {type(error).__name__}: {error}") from error
    return files
