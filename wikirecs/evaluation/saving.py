"""Saving a fitted model, and checking that loading it gives the same model back."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from wikirecs.errors import CannotSave, InputError, InvalidPrediction
from wikirecs.own_models.isolation import call
from wikirecs.recommenders.base import Recommender, is_built_in
from wikirecs.runtime.ragged import Ragged
from wikirecs.splits.split import Split

_QUERIES, _K = 200, 20


def save(model: Recommender, folder: Path, create: Callable[[], Recommender], split: Split) -> None:
    """Save a model. Raises `CannotSave` unless a loaded copy gives the same sample of lists."""
    call(model, "save", folder)
    if is_built_in(type(model)):  # The contract suite checks these.
        return
    try:
        loaded = create()
        call(loaded, "load", folder)
        same = loaded.settings == model.settings and _sample(loaded, split) == _sample(model, split)
    except Exception as error:
        if isinstance(error, InputError) and not isinstance(error, InvalidPrediction):
            raise
        raise CannotSave(f"checking a loaded copy raised {error!r}") from error
    if not same:
        raise CannotSave("a loaded copy answers differently")


def _sample(model: Recommender, split: Split) -> list[Any]:
    rows = np.sort(np.random.default_rng(0).permutation(len(split.queries))[:_QUERIES])
    rows = next(split.rounds(rows))
    batch = split.batch(rows, _K)
    predictions = [
        call(model, "recommend", asked, convert=Ragged.of).tolist()
        for asked in (batch, batch.filtered())
    ]
    if hasattr(model, "predict") and split.ratings is not None:
        predictions.append(call(model, "predict", batch, split.targets.take(rows), convert=list))
    return predictions
