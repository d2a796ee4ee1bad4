"""Hashes of the code that a stage depends on, which are part of its cache key."""

import hashlib
import sys
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from importlib import metadata
from pathlib import Path
from types import ModuleType
from typing import Any

import wikirecs
from data_lake.files import checksum
from wikirecs import recommenders
from wikirecs.evaluation.models import Model
from wikirecs.own_models import loading
from wikirecs.own_models.imports import attributes_used, dynamic_imports, imports
from wikirecs.recommenders.base import Recommender

NUMERIC_LIBRARIES = {
    "duckdb", "implicit", "lenskit", "matplotlib", "numba", "numpy", "optuna", "pandas", "pyarrow",
    "rectools", "scipy", "torch",
}  # fmt: skip
_KNOWN = {*sys.stdlib_module_names, *NUMERIC_LIBRARIES, "wikirecs"}

_ROOT = Path(wikirecs.__file__).parent.parent
_FILES = {
    ".".join(path.relative_to(_ROOT).parts).removesuffix(".py").removesuffix(".__init__"): path
    for package in ("wikirecs", "tasks")
    for path in sorted((_ROOT / package).rglob("*"))
    if path.is_file() and "__pycache__" not in path.parts
}
_PACKAGES = {name for name, path in _FILES.items() if path.name == "__init__.py"}
# Read as the code is loaded, so that an edit during a run is not credited to that run.
_SOURCES = {name: path.read_bytes() for name, path in _FILES.items()}


def code_of(*parts: Any) -> dict[str, str]:
    """A hash of each module that `parts` are in or import, and their numeric libraries' versions.

    A part is a module, class or function, or the dotted name of a module or of a folder of
    templates. A name stands for itself alone: a task imports all the settings, and so everything.
    """
    named = [part for part in parts if isinstance(part, str)]
    code = {name: _hash(_SOURCES[name]) for part in named for name in _modules_under(part)}
    modules = [_module_of(part) for part in parts if not isinstance(part, str)]
    # A stage adds the code of the models that it runs, so that editing one refits no other.
    return dict(sorted((code | _transitive_hashes(modules, exclude=recommenders.__name__)).items()))


def code_of_model(kind: type[Recommender]) -> dict[str, str]:
    """As `code_of`, with the user's own files and the versions of all that they import."""
    files = loading.files_of(kind)
    sources = files.sources if files else {}
    names = [base.__module__ for base in kind.__mro__]
    for source in sources.values():
        names += [*_imported(source), *(dynamic_imports(source) or ())]
    names = [name for name in names if not (files and name.partition(".")[0] in files.names)]
    code = _transitive_hashes(names) | {name: _hash(source) for name, source in sources.items()}
    for package in {name.partition(".")[0] for name in names} - _KNOWN:
        code |= {library: _version(library) for library in _installed().get(package, ())}
    return dict(sorted(code.items()))


def settings_of_model(model: Model) -> dict[str, Any]:
    """A model's class, settings and declared files' checksums. With its code, these identify it."""
    recommender = model.create()
    kind = type(recommender)
    return {
        "class": kind.__name__,
        "model": recommender.settings.model_dump(mode="json"),
        "files": {name: checksum(path) for name, path in loading.declared_files(kind).items()},
    }


def is_current(code: Mapping[str, str]) -> bool:
    """Whether the code in an output's manifest is what this process would run."""
    own = {(name, recorded) for name, recorded in code.items() if name.endswith(".py")}
    loaded = (files.sources.items() for files in loading.LOADED.values())
    if own and not any(own <= {(name, _hash(s)) for name, s in sources} for sources in loaded):
        return False
    return all(
        recorded == (_hash(_SOURCES[name]) if name in _SOURCES else _version(name))
        for name, recorded in code.items() - own
    )


def _transitive_hashes(names: Iterable[str], exclude: str = "") -> dict[str, str]:
    code, pending = {}, list(names)
    while pending:
        name = pending.pop()
        if (library := name.partition(".")[0]) in NUMERIC_LIBRARIES:
            code[library] = _version(library)
        for module in _defining_modules(name):
            if module not in code and module != exclude:
                code[module] = _hash(_SOURCES[module])
                pending += _imported(_SOURCES[module], _package_of(module))
    return code


@cache
def _defining_modules(name: str) -> list[str]:
    """The module that defines a dotted name, or all those of a package that is used whole."""
    module = name
    while module and module not in _SOURCES:
        module = module.rpartition(".")[0]
    if module not in _PACKAGES:
        return [module] if module else []
    if module == name:
        return _modules_under(module)
    # A name that `__init__.py` only re-exports does not depend on the others there.
    attribute, dot, rest = name.removeprefix(f"{module}.").partition(".")
    reexported = dict(imports(_SOURCES[module], module)).get(attribute)
    return _defining_modules(reexported + dot + rest) if reexported else [module]


def _imported(source: bytes, package: str = "") -> Iterator[str]:
    """The dotted names that a source file imports. Of one of our packages, only those it uses."""
    for alias, target in imports(source, package):
        if target not in _PACKAGES:
            yield target
        elif alias:
            yield from (target + used for used in attributes_used(source, alias) or [""])


def _modules_under(name: str) -> list[str]:
    found = [module for module in _SOURCES if f"{module}.".startswith(f"{name}.")]
    assert found, f"There is no module {name}."
    return found


def _package_of(module: str) -> str:
    return module if module in _PACKAGES else module.rpartition(".")[0]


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
