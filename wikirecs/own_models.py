"""Loading a recommender from the user's own file."""

import sys
from functools import cache
from importlib.util import module_from_spec, spec_from_loader
from pathlib import Path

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
    # The name is kept apart from real modules, and leaves the folder out, which may move.
    spec = spec_from_loader(f"own_model_{path.stem}", None)
    assert spec
    module = sys.modules[spec.name] = module_from_spec(spec)
    module.__file__ = str(path)
    # As for a script, the modules beside it can be imported.
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    # Running the very bytes that are hashed means that the version cannot be of other code.
    exec(compile(source, path, "exec"), vars(module))
    SOURCES[spec.name] = source
    for name, other in list(sys.modules.items()):
        file = Path(vars(other).get("__file__") or "") if hasattr(other, "__dict__") else Path()
        if file.suffix == ".py" and file.is_relative_to(path.parent / name.partition(".")[0]):
            SOURCES.setdefault(name, file.read_bytes())
    for file in path.parent.glob("*.py"):
        if file != path:
            SOURCES.setdefault(file.stem, file.read_bytes())
    return vars(module)
