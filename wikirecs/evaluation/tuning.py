"""Hyperparameter search on dev, by Optuna or over a grid."""

import random
from collections.abc import Callable, Mapping, Sequence
from itertools import product
from time import monotonic
from typing import Any, Literal, NamedTuple

from pydantic import Field

from wikirecs.errors import InputError
from wikirecs.settings import Settings

Choice = dict[str, Any]


class Span(Settings):
    """A range of numbers. Whole bounds give whole numbers."""

    low: int | float
    high: int | float
    log: bool = False

    def check(self, name: str) -> None:
        """Raise `InputError` if the range can't be sampled."""
        if self.low > self.high or (self.log and self.low <= 0):
            raise InputError(f"tune.space.{name} needs low ≤ high and, with log, low above 0.")


class TuneSettings(Settings):
    """What `tune` searches, and for how long."""

    search: Literal["optuna", "grid"] = Field(
        "optuna", description="Optuna's TPE sampler, or the grid in a shuffled order."
    )
    space: dict[str, list[Any] | Span] = Field(
        {},
        description="The values to try for each setting: a list or, with Optuna, a range such as "
        "`{low = 0.1, high = 10.0, log = true}`. Empty means the model's own grid.",
    )
    subset: Literal["auto", "all", "discovery", "resurfacing"] = Field(
        "auto", description="The queries to score. `auto` is discovery for a filtered model."
    )
    metric: str = Field("", description="The metric to optimise. Empty means the primary one.")
    trials: int = Field(20, ge=1, description="Stop after this many trials.")
    minutes: float = Field(60, gt=0, description="Start no trial after this long.")
    at_once: int = Field(2, ge=1, description="Trials proposed together, which a cluster spreads.")
    seed: int = Field(0, ge=0, description="The same seed proposes the same trials.")


class Trial(NamedTuple):
    """One choice of settings, and its score."""

    choice: Choice
    # Higher is better.
    objective: float


def search(
    settings: TuneSettings,
    space: Mapping[str, Sequence[Any] | Span],
    evaluate_choices: Callable[[list[Choice]], list[float]],
) -> list[Trial]:
    """Run trials, and return them in order. The first has the present settings.

    `evaluate_choices` scores a list of choices, where higher is better.
    """
    if not space or not all(space.values()):
        raise InputError("There is nothing to search. List each setting's values in tune.space.")
    deadline = monotonic() + 60 * settings.minutes
    proposer = (_Grid if settings.search == "grid" else _Optuna)(space, settings.seed)
    trials = [Trial({}, evaluate_choices([{}])[0])]
    while (room := settings.trials - len(trials)) and monotonic() < deadline:
        if not (choices := proposer.propose(min(room, settings.at_once))):
            break
        objectives = evaluate_choices(choices)
        proposer.learn(objectives)
        trials += map(Trial, choices, objectives)
    return trials


class _Grid:
    def __init__(self, space: Mapping[str, Sequence[Any] | Span], seed: int) -> None:
        lists = [values for values in space.values() if not isinstance(values, Span)]
        if len(lists) < len(space):
            raise InputError("A grid needs a list of values for each setting in tune.space.")
        self._left = [dict(zip(space, values, strict=True)) for values in product(*lists)]
        # Shuffled, a grid that is larger than the budget is still covered evenly.
        random.Random(seed).shuffle(self._left)

    def propose(self, count: int) -> list[Choice]:
        return [self._left.pop() for _ in self._left[:count]]

    def learn(self, objectives: list[float]) -> None:
        pass


class _Optuna:
    _PATIENCE = 50

    def __init__(self, space: Mapping[str, Sequence[Any] | Span], seed: int) -> None:
        import optuna

        optuna.logging.set_verbosity(optuna.logging.WARNING)
        sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=6)
        self._study = optuna.create_study(direction="maximize", sampler=sampler)
        self._space = space
        self._objectives: dict[str, float] = {}
        self._waiting: list[tuple[Any, Choice]] = []

    def propose(self, count: int) -> list[Choice]:
        """New choices only: a repeat would spend the budget on nothing."""
        fresh: dict[str, Choice] = {}
        for _ in range(self._PATIENCE):
            trial = self._study.ask()
            choice = {name: _suggest(trial, name, values) for name, values in self._space.items()}
            self._waiting.append((trial, choice))
            if repr(choice) not in self._objectives:
                fresh[repr(choice)] = choice
            if len(fresh) == count:
                break
        self._fresh = list(fresh)
        return list(fresh.values())

    def learn(self, objectives: list[float]) -> None:
        self._objectives.update(zip(self._fresh, objectives, strict=True))
        while self._waiting:
            trial, choice = self._waiting.pop()
            self._study.tell(trial, self._objectives[repr(choice)])


def _suggest(trial: Any, name: str, values: Sequence[Any] | Span) -> Any:
    if not isinstance(values, Span):
        return values[trial.suggest_categorical(name, range(len(values)))]
    values.check(name)
    whole = isinstance(values.low, int) and isinstance(values.high, int)
    suggest = trial.suggest_int if whole else trial.suggest_float
    return suggest(name, values.low, values.high, log=values.log)
