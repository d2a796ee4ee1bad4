"""What every recommender is."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from wikirecs import settings
from wikirecs.batch import Batch
from wikirecs.ragged import Ragged
from wikirecs.visits import Visits

Lists = Ragged | Iterable[ArrayLike]


class Recommender(ABC):
    """One settings class, `fit` on visits, and a batch `recommend`.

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

    def __init__(self, settings: settings.Settings | None = None) -> None:
        self.settings = settings or self.Settings()

    @abstractmethod
    def fit(self, visits: Visits) -> None: ...

    @abstractmethod
    def recommend(self, batch: Batch) -> Lists:
        """For each query, up to `batch.k` distinct pages that are not excluded, best first."""

    def recommend_both(self, batch: Batch) -> tuple[Lists, Lists]:
        """The plain and the filtered lists. Override this where one pass can make both."""
        return self.recommend(batch), self.recommend(batch.filtered())


class ArrayRecommender(Recommender):
    """A recommender whose fitted state is its NumPy attributes, which it saves and loads."""

    def save(self, folder: Path) -> None:
        for name, value in vars(self).items():
            if isinstance(value, np.ndarray):
                np.save(folder / f"{name}.npy", value, allow_pickle=False)

    def load(self, folder: Path) -> None:
        for path in folder.glob("*.npy"):
            # Copy-on-write keeps the arrays writable, so kernels are compiled for one type only.
            setattr(self, path.stem, np.asarray(np.load(path, mmap_mode="c")))
