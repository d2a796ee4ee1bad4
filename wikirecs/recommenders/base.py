"""The base classes of recommenders."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from wikirecs import settings
from wikirecs.data.batch import Batch
from wikirecs.data.visits import Visits
from wikirecs.errors import CannotSave
from wikirecs.io.attributes import load_attributes, save_attributes
from wikirecs.runtime.ragged import Ragged

Lists = Ragged | Iterable[ArrayLike]


class Recommender(ABC):
    """The interface of a model: a settings class, `fit` on visits, and a batch `recommend`.

    Optional methods, found by name:

    - `save(folder)` and `load(folder)`. Without them, it is refitted when new lists are needed.
    - `predict(batch, pages)`: a flat array of predicted ratings for a `Ragged` of pages.
    - `recommend_balances(batch)`: lists by a number that trades resurfacing for discovery.
    """

    Settings: ClassVar[type[settings.Settings]] = settings.Settings
    # Files that the model reads, relative to its source file. Their content is in its version.
    files: ClassVar[Sequence[str]] = ()
    # What `tune` tries by default: the values of each setting.
    search: ClassVar[Mapping[str, Sequence[Any]]] = {}
    # Whether two fits give the same lists. If not, as on a GPU, the audit fits it only once.
    repeatable: ClassVar[bool] = True
    # Whether it may call implicit, which needs the system's OpenMP.
    uses_implicit: ClassVar[bool] = False

    def __init__(self, settings: settings.Settings | None = None) -> None:
        self.settings = settings or self.Settings()

    @abstractmethod
    def fit(self, visits: Visits) -> None:
        """Learn from the training visits, and keep the result in attributes.

        `visits.editor`, `visits.page` (int32) and `visits.time` (int64 microseconds) have shape
        (visits,), sorted by editor and then by time. `visits.counts()` gives the sparse
        editor-by-page matrix. It is called once, on a new object, and never sees a target.
        """

    @abstractmethod
    def recommend(self, batch: Batch) -> Lists:
        """For each query, up to `batch.k` distinct pages that are not excluded, best first.

        Return one sequence of page numbers per query, or a `Ragged`. `batch.first` and `batch.best`
        turn any candidates into such lists.
        """

    def fit_note(self) -> str:
        """What the verdict should say after the model's name, such as that the fit is inexact."""
        return ""

    def recommend_both(self, batch: Batch) -> tuple[Lists, Lists]:
        """The plain and the filtered lists. Override this where one pass can make both."""
        return self.recommend(batch), self.recommend(batch.filtered())


class ArrayRecommender(Recommender):
    """A recommender that saves and loads its attributes.

    They can be arrays, sparse matrices, numbers and text, and lists, tuples and dicts of those.
    With any other, `save` raises `CannotSave`, and a run fits the model again to make its lists.
    """

    def save(self, folder: Path) -> None:
        """Write the attributes into `folder`, as plain arrays and JSON."""
        values = {name: value for name, value in vars(self).items() if name != "settings"}
        if is_built_in(type(self)):  # Their other attributes are caches.
            values = {
                n: v for n, v in values.items() if isinstance(v, np.ndarray | dict) and n[0] != "_"
            }
        unsaved = save_attributes(values, folder)
        # A subclass that extends this method saves the rest itself.
        if unsaved and type(self).save is ArrayRecommender.save:
            name = unsaved[0]
            raise CannotSave(f"self.{name} ({type(values[name]).__name__}) can't be saved")

    def load(self, folder: Path) -> None:
        """Restore the attributes that `save` wrote."""
        vars(self).update(load_attributes(folder))


def is_built_in(kind: type) -> bool:
    """Whether a model class is one of WikiRecs' own. A user's subclass of one is not."""
    return kind.__module__.startswith(f"{__package__}.")
