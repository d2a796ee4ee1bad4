"""The base class of the adapters for other libraries' models, and finding the one for a name."""

from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from threading import RLock
from typing import Any, ClassVar, cast

from pydantic import ConfigDict, Field

from wikirecs import settings
from wikirecs.errors import InputError, suggest
from wikirecs.recommenders.base import Recommender

# Each library's adapter, and the module that its models' names start from.
_LIBRARIES = {
    "rectools": ("rectools_models", "RecTools", "rectools.models"),
    "lenskit": ("lenskit_models", "LensKit", "lenskit"),
}
# The libraries' random state is shared by the process.
_LOCK = RLock()


class LibrarySettings(settings.Settings):
    """A seed, and any of the library's own settings."""

    model_config = ConfigDict(extra="allow")

    seed: int = Field(0, ge=0, description="Seeds the library's random numbers.")


class LibraryModel(Recommender):
    """Wraps a model of the class `wrapped`, made from settings or copied from an object.

    It is not saved, since these libraries save pickles.
    """

    Settings = LibrarySettings
    settings: LibrarySettings
    repeatable = False
    wrapped: ClassVar[Any]

    # Whether lists come from each query's own history, which `fit` finds out.
    takes_history = True

    def __init__(self, settings: LibrarySettings | None = None, model: Any = None) -> None:
        super().__init__(settings)
        with self.calling("its settings"):
            self.model = (
                self.create(self.settings.model_extra or {}) if model is None else deepcopy(model)
            )

    @abstractmethod
    def create(self, config: dict[str, Any]) -> Any:
        """A new model of the library, from its own settings."""

    def fit_note(self) -> str:
        return (
            "can't take a fresh history. It knows each editor only from the fit data, so it misses "
            "their later visits, and has no list for anyone else"
        ) * (not self.takes_history)

    @contextmanager
    def calling(self, what: str) -> Iterator[None]:
        """With the library's refusals as messages that name the model."""
        try:
            with _LOCK:
                yield
        except (
            ValueError,
            TypeError,
            KeyError,
            AttributeError,
            RuntimeError,
            ImportError,
        ) as error:
            cause = " ".join(str(error).split())[:400]
            raise InputError(
                f"The model {type(self).__name__} failed on {what}: {cause}"
            ) from error


def is_library_model(reference: str) -> bool:
    """Whether a reference is like `rectools:SASRecModel` or `lenskit:knn.ItemKNNScorer`."""
    return ":" in reference and reference.partition(":")[0] in _LIBRARIES


@cache
def adapter_class(reference: str) -> type[LibraryModel]:
    """The adapter for the class that such a reference names."""
    library, _, path = reference.partition(":")
    if not find_spec(library):
        raise InputError(
            f"{reference} needs {library}. In WikiRecs' folder, run: pip install '.[{library}]'"
        )
    module, _, name = f"{_LIBRARIES[library][2]}.{path.removeprefix('lenskit.')}".rpartition(".")
    try:
        owner = import_module(module)
        found = getattr(owner, name, None)
    except ImportError as error:
        raise InputError(f"{reference} can't be imported: {error}.") from error
    if not isinstance(found, type):
        hint = suggest(name, (n for n in dir(owner) if n[0].isupper()))
        example = " Name its module too, as in lenskit:knn.ItemKNNScorer." * (module == "lenskit")
        raise InputError(f"{module} has no class {name!r}.{example or ' ' + hint}")
    return _adapter_for(library, found)


def adapted(model: Any) -> Recommender:
    """A `Recommender` as it is, or the adapter around a library's model."""
    if isinstance(model, Recommender):
        return model
    wrapped: type = type(model)
    if wrapped.__module__.startswith("lenskit.pipeline"):
        raise InputError("Give the scorer of a LensKit pipeline, rather than the pipeline.")
    for kind in wrapped.__mro__:
        if (library := kind.__module__.partition(".")[0]) in _LIBRARIES:
            return _adapter_for(library, wrapped)(model=model)
    raise InputError(
        f"{model!r:.60} is no model. Give a name, a Recommender, or a model of RecTools or LensKit."
    )


@cache
def _adapter_for(library: str, wrapped: type) -> type[LibraryModel]:
    module, name, _ = _LIBRARIES[library]
    # By name, so that no other model's version depends on these libraries.
    base = getattr(import_module(f"{__package__}.{module}"), name)
    fields = {"wrapped": wrapped, "__module__": base.__module__}
    return cast(type[LibraryModel], type(base)(wrapped.__name__, (base,), fields))
