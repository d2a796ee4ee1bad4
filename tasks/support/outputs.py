"""The base class of the stages' outputs, which gives each stage its own type."""

from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Generic, Self, TypeVar, cast, get_args

from data_lake import runs
from data_lake.lake import Built, Lake
from data_lake.outputs import Output, Recipe
from tasks.support.code_versions import code_of
from wikirecs.data.summary import Summary

F = TypeVar("F", bound=Summary)


class StageOutput(Generic[F]):
    """An output in the lake, whose small results are of type `F`.

    A stage declares its own, as in `class Snapshot(StageOutput[SnapshotFacts], stage="split")`.
    """

    stage: ClassVar[str]
    _facts_type: ClassVar[type[Summary]]

    def __init_subclass__(cls, stage: str) -> None:
        cls.stage, (cls._facts_type,) = stage, get_args(vars(cls)["__orig_bases__"][0])

    def __init__(self, built: Built) -> None:
        self.output, self.path = built.output, built.output.path
        # What to add to the run's record.
        self.steps = (built,)

    @classmethod
    def build(
        cls,
        lake: Lake,
        make: Callable[[Path], F],
        *,
        settings: Mapping[str, Any],
        inputs: Mapping[str, Output],
        code: dict[str, str],
        label: str = "",
    ) -> Self:
        """The output for these settings, inputs and code. If it is not stored, `make` writes it."""
        recipe = cls.recipe(settings, inputs, code, label)
        return cls(lake.build(recipe, lambda folder: make(folder).as_json()))

    @classmethod
    def recipe(
        cls,
        settings: Mapping[str, Any],
        inputs: Mapping[str, Output],
        code: dict[str, str],
        label: str = "",
    ) -> Recipe:
        """What identifies an output of this stage."""
        return Recipe(
            cls.stage, settings, inputs, code_of(__name__, Summary.__module__) | code, label
        )

    @classmethod
    def of(cls, output: Output) -> Self:
        """From an output that is already stored."""
        return cls(Built(output, cached=True, seconds=0))

    @classmethod
    def load(cls, lake: Lake, key: str) -> Self:
        """The stored output, checked in full."""
        return cls.of(runs.require(lake, key))

    @cached_property
    def facts(self) -> F:
        """The small results in its manifest."""
        return cast(F, self._facts_type(**self.output.facts))
