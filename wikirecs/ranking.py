"""Asking a fitted model for its lists, and checking them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from wikirecs.answers import Answers
from wikirecs.batch import Batch
from wikirecs.errors import InvalidAnswer
from wikirecs.isolation import call
from wikirecs.progress import track
from wikirecs.ragged import Array, Ragged, as_scores
from wikirecs.recommenders.base import Lists, Recommender
from wikirecs.splits.split import BATCH_SIZE, Split

Variant = Literal["plain", "filtered"]


def shard_of(split: Split, shard: int, shards: int) -> Array:
    """One of several consecutive runs of the queries. An editor's queries stay together."""
    editors = split.queries.editor
    first_of_editor = np.searchsorted(editors, editors)
    return np.flatnonzero(first_of_editor * shards // len(editors) == shard)


def answer(
    model: Recommender, split: Split, k: int, variants: Sequence[Variant], rows: Array | None = None
) -> dict[Variant, Answers]:
    """Each variant's lists and, where the log and the model both have them, predicted ratings."""
    lists = rank(model, split, k, variants, rows)
    answers = {variant: Answers(lists.pop(variant)) for variant in variants}
    if "plain" in answers:
        # Predicting names the targets, so it waits until every list has been made.
        rates = hasattr(model, "predict") and split.ratings is not None
        ratings = predict(model, split, rows) if rates else None
        answers["plain"] = replace(answers["plain"], ratings=ratings, balances=lists)
    return answers


def rank(
    model: Recommender,
    split: Split,
    k: int,
    variants: Sequence[Variant] = ("plain",),
    rows: Array | None = None,
    batch_size: int = BATCH_SIZE,
) -> dict[str, Ragged]:
    """Each variant's lists for the queries at `rows`, which ascend; by default for all."""
    rows = np.arange(len(split.queries)) if rows is None else rows
    asked = [rows[:0]]
    answers: dict[str, list[Ragged]] = {variant: [Ragged.of([])] for variant in variants}
    with track(f"Ranking with {type(model).__name__}", len(rows)) as advance:
        for batch_rows in split.rounds(rows, batch_size):
            for variant, lists in ask(model, split.batch(batch_rows, k), variants).items():
                answers.setdefault(variant, []).append(lists)
            asked.append(batch_rows)
            advance(len(batch_rows))
    order = np.argsort(np.concatenate(asked))
    made = {variant: Ragged.stack(parts).take(order) for variant, parts in answers.items()}
    for lists in made.values():
        if (lists.values >= split.fit.catalogue.n_pages).any():
            raise _fault(model, "a number that is no page", "List only pages from its inputs.")
        if not split.knowable(lists, rows).all():
            raise _fault(
                model,
                "a page that it could not have learnt of",
                "List only pages from the fit data, the history or the as-of view.",
            )
    return made


def ask(model: Recommender, batch: Batch, variants: Sequence[Variant]) -> dict[str, Ragged]:
    """One batch's lists, in one pass where the model can: by variant, and by balance if any."""
    batches = {"plain": batch, "filtered": batch.filtered()}
    if len(variants) == 2 and _makes_both_at_once(model):
        both = call(model, "recommend_both", batch, convert=lambda two: [*map(Ragged.of, two)])
        answers = dict(zip(batches, both, strict=True))
    else:
        answers = {v: call(model, "recommend", batches[v], convert=Ragged.of) for v in variants}
    if "plain" in variants and hasattr(model, "recommend_balances"):
        answers |= call(model, "recommend_balances", batch, convert=_by_balance)
    return {n: _checked(model, batches.get(n, batch), lists) for n, lists in answers.items()}


def _makes_both_at_once(model: Recommender) -> bool:
    """An inherited `recommend_both` knows nothing of a subclass's own `recommend`."""
    nearest = next(k for k in type(model).__mro__ if {"recommend", "recommend_both"} & {*vars(k)})
    return "recommend_both" in vars(nearest)


def _by_balance(lists: Mapping[float, Lists]) -> dict[str, Ragged]:
    return {str(balance): Ragged.of(pages) for balance, pages in lists.items()}


def predict(model: Any, split: Split, rows: Array | None = None) -> Ragged:
    """The model's predicted rating of each target of the queries at `rows`."""
    rows = np.arange(len(split.queries)) if rows is None else rows
    asked, answers = [rows[:0]], [Ragged.of([])]
    for batch_rows in split.rounds(rows):
        pages = split.targets.take(batch_rows)
        ratings = call(model, "predict", split.batch(batch_rows, 0), pages, convert=as_scores)
        if ratings.shape != pages.values.shape or not np.isfinite(ratings).all():
            raise _fault(model, "too few or non-finite ratings", "Predict a number for each page.")
        asked.append(batch_rows)
        answers.append(pages.like(ratings))
    return Ragged.stack(answers).take(np.argsort(np.concatenate(asked)))


def _checked(model: Recommender, batch: Batch, lists: Ragged) -> Ragged:
    tidy = "Pass the candidates through batch.first or batch.best."
    if len(lists) != len(batch):
        raise _fault(model, f"{len(lists)} lists for {len(batch)} queries", "Give one per query.")
    if (lists.values < 0).any():
        raise _fault(model, "a negative page number", "Leave a short list short, without padding.")
    if lists.lengths.max(initial=0) > batch.k:
        raise _fault(model, f"more than k = {batch.k} pages", tidy)
    if lists.repeats().any():
        raise _fault(model, "a page twice in one list", tidy)
    if batch.excluded.holds(lists).any():
        raise _fault(model, "an excluded page", tidy)
    return lists


def _fault(model: Recommender, what: str, remedy: str) -> InvalidAnswer:
    return InvalidAnswer(f"The model {type(model).__name__} returned {what}. {remedy}")
