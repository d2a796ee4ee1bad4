"""Saving a fitted model, and checking that loading it gives the same model back."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from wikirecs.data.batch import Batch
from wikirecs.errors import CannotSave, InputError, InvalidPrediction
from wikirecs.own_models.isolation import call
from wikirecs.recommenders.base import Recommender, is_built_in
from wikirecs.runtime.ragged import Ragged
from wikirecs.splits.split import Split

QUERIES, K = 200, 20
# Queries, and any pages to predict their ratings of.
Sample = tuple[Batch, Ragged | None]


def save(
    model: Recommender,
    folder: Path,
    create: Callable[[], Recommender],
    sample: Callable[[], Sample],
) -> None:
    """Save a model. Raises `CannotSave` unless a loaded copy gives the same sample of lists."""
    call(model, "save", folder)
    if is_built_in(type(model)):  # The contract suite checks these.
        return
    try:
        loaded = create()
        call(loaded, "load", folder)
        same = loaded.settings == model.settings and _answers(loaded, *sample()) == _answers(
            model, *sample()
        )
    except Exception as error:
        if isinstance(error, InputError) and not isinstance(error, InvalidPrediction):
            raise
        raise CannotSave(f"checking a loaded copy raised {error!r}") from error
    if not same:
        raise CannotSave("a loaded copy answers differently")


def sample_of(split: Split) -> Sample:
    """Some of a split's queries."""
    rows = np.sort(np.random.default_rng(0).permutation(len(split.queries))[:QUERIES])
    rows = next(split.rounds(rows))
    return split.batch(rows, K), None if split.ratings is None else split.targets.take(rows)


def _answers(model: Recommender, batch: Batch, rated: Ragged | None) -> list[Any]:
    predictions = [
        call(model, "recommend", asked, convert=Ragged.of).tolist()
        for asked in (batch, batch.filtered())
    ]
    if hasattr(model, "predict") and rated is not None:
        predictions.append(call(model, "predict", batch, rated, convert=list))
    return predictions
