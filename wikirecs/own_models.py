"""Loading a recommender from the user's own file."""

import re
import sys
from codecs import BOM_UTF8
from functools import cache
from pathlib import Path
from traceback import extract_tb
from types import ModuleType
from zlib import crc32

from wikirecs.errors import InputError
from wikirecs.recommenders.base import Recommender

# The source of each of the user's modules, as it was when loaded.
SOURCES: dict[str, bytes] = {}


def load_class(reference: str) -> type[Recommender]:
    """The class that `path/to/file.py:ClassName` names."""
    file, _, name = reference.rpartition(":")
    path = Path(file).expanduser().resolve()
    if not file.endswith(".py") or not path.is_file():
        raise InputError(
            f"There is no Python file {path}. Name a model's class as path/to/file.py:ClassName."
            if file
            else f"{reference!r} names no class. Write it as path/to/file.py:ClassName."
        )
    found = _run(path, path.read_bytes()).get(name)
    if not (isinstance(found, type) and issubclass(found, Recommender)):
        raise InputError(f"{path} has no class {name} that extends wikirecs.Recommender.")
    if found.__abstractmethods__:
        raise InputError(f"{name} must define {', '.join(sorted(found.__abstractmethods__))}.")
    return found


def declared_files(model: type[Recommender]) -> dict[str, Path]:
    """The files that a model says that it reads."""
    folder = Path(getattr(sys.modules[model.__module__], "__file__", ".")).parent
    paths = {str(name): folder / name for name in model.files}
    for path in paths.values():
        if not path.is_file():
            raise InputError(f"{model.__name__} lists {path} in its `files`, but it is missing.")
    return paths


@cache
def _run(path: Path, source: bytes) -> dict[str, object]:
    # The name leaves out the folder, which may move, and tells two files of one name apart.
    module = ModuleType(f"{path.stem}_{crc32(source):08x}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    # As for a script, the modules beside it can be imported.
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    try:
        # Running the very bytes that are hashed means that the version cannot be of other code.
        exec(compile(source, path, "exec"), vars(module))
    except Exception as error:
        lines = [
            frame.lineno for frame in extract_tb(error.__traceback__) if frame.filename == str(path)
        ]
        where = f" at line {lines[-1]}" if lines else ""
        raise InputError(f"{path} fails to load{where}: {type(error).__name__}: {error}") from error
    SOURCES[module.__name__] = source
    _read_neighbours(source, path.parent)
    return vars(module)


def _read_neighbours(source: bytes, folder: Path) -> None:
    """Note the modules of `folder` that a source may import. A package counts as one, whole."""
    for line in re.findall(rb"^\s*(?:from|import)\s.*", source, re.MULTILINE):
        for name in set(re.findall(r"\w+", line.decode())) - {*SOURCES, "wikirecs"}:
            files = [*folder.glob(f"{name}.py"), *sorted(folder.glob(f"{name}/**/*.py"))]
            if files:
                SOURCES[name] = b"\n".join(
                    file.read_bytes().removeprefix(BOM_UTF8) for file in files
                )
                _read_neighbours(SOURCES[name], folder)
