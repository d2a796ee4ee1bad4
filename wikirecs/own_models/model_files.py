"""A model's Python file and the modules beside it, imported apart from every other model's."""

import os
import site
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from threading import RLock
from types import CodeType, ModuleType
from zlib import crc32

from wikirecs.own_models.imports import dynamic_imports, imports

# Installed with WikiRecs but of no use to a model, whose own modules may have these names.
_APPLICATION = ("flows", "tasks", "pipeline_config", "data_lake")
_SITE_PACKAGES = (*site.getsitepackages(), site.getusersitepackages())
# All threads share `sys.modules`, so one model's code runs at a time.
_LOCK = RLock()


class ModelFiles:
    """One reading of the files. The bytes that are hashed are the bytes that run, never a .pyc."""

    def __init__(self, path: Path) -> None:
        self.path = path
        # The model's folder, after any that its code has added to `sys.path`.
        self._folders = [str(path.parent)]
        self._read: dict[Path, bytes] = {}
        # The name leaves out the folder, which may move, and can't be that of a library.
        self.name = f"{path.stem.replace('.', '_')}_{crc32(self.read(path)):08x}"
        spec = ModuleSpec(self.name, _Loader(self.name, str(path), self), origin=str(path))
        spec.has_location = True
        self.module = module_from_spec(spec)
        self._modules = {self.name: self.module}
        # The top-level names that mean its own modules.
        self.names = {self.name, *self._scan()}
        # What its version is made from, by file name.
        self.sources: dict[str, bytes] = {}
        # While it is importable, `sys.path` as it was before.
        self._outer_path: list[str] = []

    def run(self) -> None:
        """Execute the model's file, and record the sources that it depends on."""
        with self.importable():
            exec(compile(self.read(self.path), self.path, "exec"), vars(self.module))
        self.names |= self._scan()
        self.sources = {os.path.relpath(p, self.path.parent): s for p, s in self._read.items()}

    def read(self, path: Path) -> bytes:
        """A file's bytes, as they were when first read."""
        if path not in self._read:
            self._read[path] = path.read_bytes()
        return self._read[path]

    def is_current(self) -> bool:
        """Whether no file has been edited, removed or added since."""
        with _LOCK:
            before = dict(self._read)
            if not all(path.is_file() and path.read_bytes() == s for path, s in before.items()):
                return False
            self._scan()
            same, self._read = self._read == before, before
            return same

    @contextmanager
    def importable(self) -> Iterator[None]:
        """Inside, its modules go by their plain names. Outside, they can't be seen."""
        with _LOCK:
            if self in sys.meta_path:
                yield
                return
            hidden, self._outer_path = self._take_modules(), list(sys.path)
            sys.modules.update(self._modules)
            sys.meta_path.insert(0, self)
            # For compiled modules, and for the processes that it starts.
            sys.path += [folder for folder in self._folders if folder not in sys.path]
            try:
                yield
            finally:
                known = [*self._outer_path, *self._note_folders()]
                # What libraries have added stays.
                sys.path[:] = self._outer_path + [entry for entry in sys.path if entry not in known]
                sys.meta_path.remove(self)
                self._modules = self._take_modules()
                sys.modules.update(hidden)

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        """Python's hook for finding a module."""
        if "." in name:
            own = name.partition(".")[0] in self.names
            spec = PathFinder.find_spec(name, path) if own else None
        else:
            self._note_folders()
            if spec := self._find(name):
                self.names.add(name)
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _Loader(name, str(spec.origin), self)
        return spec

    def _find(self, name: str) -> ModuleSpec | None:
        for place in (Path(folder, name) for folder in self._folders):
            for file in (place / "__init__.py", place.with_name(f"{name}.py")):
                if file.is_file() and not _is_library(name):
                    return spec_from_file_location(name, file)
        # As in Python, a folder with no `__init__.py` gives way to a module anywhere else.
        places = [str(p) for folder in self._folders if (p := Path(folder, name)).is_dir()]
        if not places or _is_library(name) or getattr(PathFinder.find_spec(name), "origin", None):
            return None
        spec = ModuleSpec(name, None)
        spec.submodule_search_locations = places
        return spec

    def _scan(self) -> set[str]:
        """Read all that it may import, even later, and give the names. A package is read whole."""
        names: set[str] = set()
        waiting = [self.path]
        while waiting:
            source = self.read(waiting.pop())
            wanted = [found.target for found in imports(source)]
            if (strings := dynamic_imports(source)) is not None:
                folder = self.path.parent
                wanted += strings + [file.stem for file in folder.glob("[!.]*.py")]
                wanted += [file.parent.name for file in folder.glob("[!.]*/__init__.py")]
            for name in sorted({target.partition(".")[0] for target in wanted} - names):
                if spec := self._find(name):
                    names.add(name)
                    places = spec.submodule_search_locations
                    files = [file for place in places or () for file in Path(place).rglob("*.py")]
                    waiting += filter(Path.is_file, files if places else [Path(str(spec.origin))])
        return names

    def _note_folders(self) -> list[str]:
        """Adopt the entries that it has added to `sys.path`, and give them."""
        added = [
            entry
            for entry in sys.path
            if entry not in self._outer_path and not str(entry).startswith(_SITE_PACKAGES)
        ]
        folders = [str(Path(entry).resolve()) for entry in added if entry not in self._folders]
        self._folders = list(dict.fromkeys(folders + self._folders))
        return added

    def _take_modules(self) -> dict[str, ModuleType]:
        own = [name for name in list(sys.modules) if name.partition(".")[0] in self.names]
        return {name: sys.modules.pop(name) for name in own}


class _Loader(SourceFileLoader):
    def __init__(self, name: str, path: str, files: ModelFiles) -> None:
        super().__init__(name, path)
        self.files = files

    def get_code(self, fullname: str) -> CodeType:
        return self.source_to_code(self.files.read(Path(self.path)), self.path)


@cache
def _is_library(name: str) -> bool:
    """A library keeps its name, so that a model in `lightgbm.py` can import LightGBM."""
    if name in (*sys.stdlib_module_names, "wikirecs", "__main__"):
        return True
    installed = PathFinder.find_spec(name, _SITE_PACKAGES)
    return name not in _APPLICATION and bool(installed and installed.origin)
