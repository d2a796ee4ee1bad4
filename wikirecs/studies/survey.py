"""Blind ratings of lists by the editors whom they are for."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from random import SystemRandom
from statistics import fmean
from string import ascii_uppercase
from typing import Any, NamedTuple

from wikirecs.errors import InputError
from wikirecs.io.tables import read_columns

_COLUMNS: dict[str, list[str]] = {n: [] for n in ("survey", "list", "rating", "remark", "saved")}

log = logging.getLogger("wikirecs.survey")


class Rating(NamedTuple):
    """An editor's rating, from 1 to 5, of one lettered list."""

    survey: str
    letter: str
    rating: int
    remark: str


def blind(models: Sequence[str]) -> dict[str, str]:
    """A letter for each model, in an order that can't be worked out."""
    if not 2 <= len(models) <= len(ascii_uppercase):
        raise InputError("A survey compares the lists of 2 to 26 models. Name them with --models.")
    return dict(
        zip(ascii_uppercase, SystemRandom().sample(list(models), len(models)), strict=False)
    )


def read_ratings(paths: Iterable[Path]) -> list[Rating]:
    """Read files of answers. Of several answers about one list, the last that was saved counts."""
    answers: dict[tuple[str, str], list[tuple[str, Rating]]] = {}
    for path in paths:
        for row in read_columns(path, _COLUMNS, list(_COLUMNS)[:3]).to_pylist():
            survey, letter, rating = ((row[name] or "").strip() for name in list(_COLUMNS)[:3])
            if rating not in list("12345"):
                raise InputError(f"{path}: list {letter} is rated {rating!r}. Use 1 to 5.")
            saved = (
                row.get("saved") or datetime.fromtimestamp(path.stat().st_mtime, UTC).isoformat()
            )
            answer = Rating(survey, letter, int(rating), row.get("remark") or "")
            answers.setdefault((survey, letter), []).append((saved, answer))
    for survey in sorted({s for (s, _), own in answers.items() if len({a for _, a in own}) > 1}):
        log.warning("Survey %s has corrected answers. Those that were saved last count.", survey)
    return [max(reversed(own), key=lambda answer: answer[0])[1] for own in answers.values()]


def tally(ratings: Sequence[Rating], keys: Mapping[str, Mapping[str, str]]) -> list[dict[str, Any]]:
    """Each model's mean rating, best first. `keys` maps each survey's letters to models."""
    by_model: dict[str, list[Rating]] = {}
    top: dict[str, int] = {}
    for rating in ratings:
        if rating.letter not in keys.get(rating.survey, {}):
            raise InputError(
                f"This lake has no list {rating.letter!r} in a survey {rating.survey!r}. Tally "
                "answers with the --lake that their page was written from."
            )
        by_model.setdefault(keys[rating.survey][rating.letter], []).append(rating)
        top[rating.survey] = max(top.get(rating.survey, 0), rating.rating)
    rows: list[dict[str, Any]] = [
        {
            "model": model,
            "answers": len(own),
            "mean": fmean(rating.rating for rating in own),
            "rated_best": sum(rating.rating == top[rating.survey] for rating in own),
            "remarks": [rating.remark for rating in own if rating.remark],
        }
        for model, own in by_model.items()
    ]
    return sorted(rows, key=lambda row: -row["mean"])
