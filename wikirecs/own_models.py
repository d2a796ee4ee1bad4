"""Loading a recommender from the user's own file."""

import sys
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
    for name, file in _neighbours(path).items():
        SOURCES.setdefault(name, file.read_bytes())
    return vars(module)


def _neighbours(path: Path) -> dict[str, Path]:
    """The modules that the file could import from its own folder, by name."""
    packages = [folder for folder in path.parent.glob("*/") if folder.name in sys.modules]
    files = [*path.parent.glob("*.py"), *(file for p in packages for file in p.rglob("*.py"))]
    names = (".".join(file.relative_to(path.parent).with_suffix("").parts) for file in files)
    return {name.removesuffix(".__init__"): file for name, file in zip(names, files, strict=True)}
