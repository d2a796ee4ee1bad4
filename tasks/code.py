"""The code that a stage depends on, as part of its version."""

import ast
import hashlib
import sys
from collections.abc import Iterator, Mapping
from functools import cache
from importlib import metadata
from pathlib import Path
from types import ModuleType
from typing import Any

import wikirecs
from wikirecs import own_models

NUMERIC_LIBRARIES = {
    "duckdb", "implicit", "lightgbm", "matplotlib", "numba", "numpy", "optuna", "pandas",
    "pyarrow", "scipy",
}  # fmt: skip

_ROOT = Path(wikirecs.__file__).parent.parent


def _read_package(package: str) -> Iterator[tuple[str, bytes]]:
    for path in sorted((_ROOT / package).rglob("*")):
        # `__init__.py` files are registries: adding a model must not refit the others.
        if path.is_file() and path.name != "__init__.py" and "__pycache__" not in path.parts:
            name = ".".join(path.relative_to(_ROOT).parts).removesuffix(".py")
            yield name, path.read_bytes()


# Read as the code is loaded, so that an edit during a run is not credited to that run.
_SOURCES = dict([*_read_package("wikirecs"), *_read_package("tasks")])


def code_of(*parts: Any) -> dict[str, str]:
    """A hash of each module that `parts` are in or import, and their numeric libraries' versions.

    A part is a module, class or function, or the dotted name of a task module or of a folder of
    templates. A name stands for itself alone: a task imports all the settings, and so everything.
    """
    code = {
        name: _hash(source)
        for name, source in _SOURCES.items()
        if any(isinstance(part, str) and f"{name}.".startswith(f"{part}.") for part in parts)
    }
    # Each name, and whether the user's own code imports it.
    waiting = [(_module_of(part), False) for part in parts if not isinstance(part, str)]
    while waiting:
        name, theirs = waiting.pop()
        package = name.partition(".")[0]
        if name not in _SOURCES and package in own_models.SOURCES:
            name = package
        if source := _source(name):
            if name not in code:
                code[name] = _hash(source)
                waiting += [(imported, name not in _SOURCES) for imported in _imports(source)]
        elif package in NUMERIC_LIBRARIES:
            code[package] = _version(package)
        elif theirs and package not in (*sys.stdlib_module_names, "wikirecs"):
            code |= {library: _version(library) for library in _installed().get(package, ())}
    return dict(sorted(code.items()))


def is_current(code: Mapping[str, str]) -> bool:
    """Whether the code in an output's manifest is what this process would run."""
    return all(
        stamp == _hash(_source(name)) or stamp == _version(name) for name, stamp in code.items()
    )


def _source(name: str) -> bytes:
    return _SOURCES.get(name) or own_models.SOURCES.get(name, b"")


def _module_of(part: Any) -> str:
    return part.__name__ if isinstance(part, ModuleType) else str(part.__module__)


def _hash(source: bytes) -> str:
    return hashlib.sha256(source).hexdigest()[:16]


_installed = cache(metadata.packages_distributions)


@cache
def _version(library: str) -> str:
    try:
        return metadata.version(library)
    except metadata.PackageNotFoundError:
        return ""


@cache
def _imports(source: bytes) -> list[str]:
    """Every name that an import statement may refer to, including those inside functions."""
    names = []
    waiting: list[ast.AST] = [ast.parse(source)]
    while waiting:
        node = waiting.pop()
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            names += [str(node.module), *(f"{node.module}.{alias.name}" for alias in node.names)]
        else:
            waiting += [n for n in ast.iter_child_nodes(node) if not isinstance(n, ast.expr)]
    return names
