"""Fitting a model, making its lists, and checking them.

The `rank` task, tuning, the audit and `evaluate` all go through `fit_and_rank`. A published
model's queries are from outside any snapshot, so it joins that path at `rank_batch`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from wikirecs.data.batch import Batch
from wikirecs.data.predictions import Predictions
from wikirecs.errors import InvalidPrediction
from wikirecs.evaluation.models import Model, ModelSet, Variant
from wikirecs.own_models.isolation import call
from wikirecs.recommenders.base import Lists, Recommender
from wikirecs.runtime.progress import track
from wikirecs.runtime.ragged import Array, Ragged, as_scores
from wikirecs.splits.split import BATCH_SIZE, Split


def shard_of(split: Split, shard: int, shards: int) -> Array:
    """The rows of one shard of the queries: int64, ascending. An editor's stay together."""
    editors = split.queries.editor
    first_of_editor = np.searchsorted(editors, editors)
    return np.flatnonzero(first_of_editor * shards // len(editors) == shard)


def fit_and_rank(
    model: Model,
    variants: Sequence[Variant],
    split: Split,
    k: int,
    rows: Array | None = None,
    saved: Path | None = None,
) -> dict[Variant, Predictions]:
    """Fit a model, or load it from `saved`, and predict for the queries at `rows` or for all.

    Returns each variant's lists and, where the log and the model both have them, ratings.
    """
    return predict(model.fitted(split.fit, saved), variants, split, k, rows)


def predict(
    recommender: Recommender, variants: Sequence[Variant], split: Split, k: int, rows: Array | None
) -> dict[Variant, Predictions]:
    """As `fit_and_rank`, for a model that is fitted."""
    lists = rank(recommender, split, k, variants, rows)
    note = call(recommender, "fit_note", convert=str)
    predictions = {variant: Predictions(lists.pop(variant), note=note) for variant in variants}
    if "plain" in predictions:
        # Predicting names the targets, so it waits until every list has been made.
        rates = hasattr(recommender, "predict") and split.ratings is not None
        ratings = predict_ratings(recommender, split, rows) if rates else None
        predictions["plain"] = replace(predictions["plain"], ratings=ratings, balances=lists)
    return predictions


def fit_and_rank_all(models: ModelSet, split: Split, k: int) -> dict[str, Predictions]:
    """Each contender's predictions, made in this process with no lake."""
    return models.predictions(lambda model, variants: fit_and_rank(model, variants, split, k), k)


def rank(
    model: Recommender,
    split: Split,
    k: int,
    variants: Sequence[Variant] = ("plain",),
    rows: Array | None = None,
    batch_size: int = BATCH_SIZE,
) -> dict[str, Ragged]:
    """Each variant's checked lists, for the queries at `rows` (ascending) or for all."""
    rows = np.arange(len(split.queries)) if rows is None else rows
    # An editor's later history holds their earlier target, so a model gets one query of theirs at a
    # time. Ours are tested to answer each query alone, and are much faster without small batches.
    batches = split.runs if _is_built_in(model) else split.rounds
    asked = [rows[:0]]
    predictions: dict[str, list[Ragged]] = {variant: [Ragged.of([])] for variant in variants}
    with track(f"Ranking with {type(model).__name__}", len(rows)) as advance:
        for batch_rows in batches(rows, batch_size):
            for variant, lists in rank_batch(model, split.batch(batch_rows, k), variants).items():
                predictions.setdefault(variant, []).append(lists)
            asked.append(batch_rows)
            advance(len(batch_rows))
    order = np.argsort(np.concatenate(asked))
    made = {variant: Ragged.stack(parts).take(order) for variant, parts in predictions.items()}
    for lists in made.values():
        if not split.knowable(lists, rows).all():
            raise _fault(
                model,
                "a page that it could not have learnt of",
                "List only pages from the fit data, the history or the as-of view.",
            )
    return made


def rank_batch(
    model: Recommender, batch: Batch, variants: Sequence[Variant], balances: bool = True
) -> dict[str, Ragged]:
    """One batch's lists, in one pass where the model can: by variant, and by balance if any."""
    batches = {"plain": batch, "filtered": batch.filtered()}
    if len(variants) == 2 and _makes_both_at_once(model):
        both = call(model, "recommend_both", batch, convert=lambda two: [*map(Ragged.of, two)])
        predictions = dict(zip(batches, both, strict=True))
    else:
        predictions = {v: call(model, "recommend", batches[v], convert=Ragged.of) for v in variants}
    if balances and "plain" in variants and hasattr(model, "recommend_balances"):
        predictions |= call(model, "recommend_balances", batch, convert=_by_balance)
    return {n: _checked(model, batches.get(n, batch), lists) for n, lists in predictions.items()}


def _is_built_in(model: Recommender) -> bool:
    module = type(model).__module__
    return module.startswith("wikirecs.recommenders.") and ".adapters." not in module


def _makes_both_at_once(model: Recommender) -> bool:
    """An inherited `recommend_both` knows nothing of a subclass's own `recommend`."""
    nearest = next(k for k in type(model).__mro__ if {"recommend", "recommend_both"} & {*vars(k)})
    return "recommend_both" in vars(nearest)


def _by_balance(lists: Mapping[float, Lists]) -> dict[str, Ragged]:
    return {str(balance): Ragged.of(pages) for balance, pages in lists.items()}


def predict_ratings(model: Any, split: Split, rows: Array | None = None) -> Ragged:
    """The model's predicted rating of each target of the queries at `rows`."""
    rows = np.arange(len(split.queries)) if rows is None else rows
    asked, predictions = [rows[:0]], [Ragged.of([])]
    for batch_rows in split.rounds(rows):
        pages = split.targets.take(batch_rows)
        ratings = call(model, "predict", split.batch(batch_rows, 0), pages, convert=as_scores)
        if ratings.shape != pages.values.shape or not np.isfinite(ratings).all():
            raise _fault(model, "too few or non-finite ratings", "Predict a number for each page.")
        asked.append(batch_rows)
        predictions.append(pages.like(ratings))
    return Ragged.stack(predictions).take(np.argsort(np.concatenate(asked)))


def _checked(model: Recommender, batch: Batch, lists: Ragged) -> Ragged:
    tidy = "Pass the candidates through batch.first or batch.best."
    if len(lists) != len(batch):
        raise _fault(model, f"{len(lists)} lists for {len(batch)} queries", "Give one per query.")
    if (lists.values < 0).any():
        raise _fault(model, "a negative page number", "Leave a short list short, without padding.")
    if (lists.values >= batch.catalogue.n_pages).any():
        raise _fault(model, "a number that is no page", "List only pages from its inputs.")
    if lists.lengths.max(initial=0) > batch.k:
        raise _fault(model, f"more than k = {batch.k} pages", tidy)
    if lists.repeats().any():
        raise _fault(model, "a page twice in one list", tidy)
    if batch.excluded.holds(lists).any():
        raise _fault(model, "an excluded page", tidy)
    return lists


def _fault(model: Recommender, what: str, remedy: str) -> InvalidPrediction:
    return InvalidPrediction(f"The model {type(model).__name__} returned {what}. {remedy}")
