"""Resolving model names into the models to fit and the lists to score.

A **contender** is one scored list. `bm25` and `bm25_filtered` are two contenders from one model,
and `interleaved` is a contender made from two others.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

from wikirecs.data.predictions import Predictions
from wikirecs.data.visits import Visits
from wikirecs.errors import InputError, suggest
from wikirecs.own_models import loading
from wikirecs.own_models.isolation import call, guarded
from wikirecs.recommenders import RECOMMENDERS
from wikirecs.recommenders.adapters.library import adapted, adapter_class, is_library_model
from wikirecs.recommenders.base import Recommender
from wikirecs.recommenders.interleaving import InterleavedSettings, interleave
from wikirecs.runtime.openmp import require_implicit
from wikirecs.settings import validated

# A filtered list excludes the whole history.
Variant = Literal["plain", "filtered"]

_FILTERED = "_filtered"
_BUILT_IN = (*RECOMMENDERS, "interleaved")


@dataclass(frozen=True)
class Model:
    """A recommender with its settings, in a form that can be sent to another process."""

    name: str
    # A built-in name, `file.py:Class`, `library:Class`, a class, or an object to copy.
    source: str | type[Recommender] | Recommender
    settings: Mapping[str, Any] = field(default_factory=dict)

    def kind(self) -> type[Recommender]:
        """The recommender's class, loaded from its file if need be."""
        if isinstance(self.source, str):
            load = adapter_class if is_library_model(self.source) else loading.load_class
            return RECOMMENDERS.get(self.source) or load(self.source)
        return self.source if isinstance(self.source, type) else type(self.source)

    def pinned(self) -> "Model":
        """A copy that holds the class as loaded now, so that later edits don't affect it."""
        return replace(self, source=self.kind()) if isinstance(self.source, str) else self

    def create(self) -> Recommender:
        """A new, unfitted recommender with validated settings."""
        kind = self.kind()
        with guarded(kind, "__init__"):
            if isinstance(self.source, Recommender):
                own = deepcopy(self.source)
                if self.settings:
                    own.settings = own.settings.model_copy(update=self.settings)
                return own
            return kind(validated(kind.Settings, self.settings, f"model.{self.name}"))

    def fitted(self, visits: Visits, saved: Path | None = None) -> Recommender:
        """A new recommender, fitted on `visits` or else loaded from the folder `saved`."""
        recommender = self.create()
        if saved:
            call(recommender, "load", saved)
        else:
            call(recommender, "fit", visits)
        return recommender

    def can_save(self) -> bool:
        """Whether the recommender has `save` and `load`."""
        return all(hasattr(self.create(), method) for method in ("save", "load"))

    def changed(self, settings: Mapping[str, Any]) -> "Model":
        """A copy with some settings overridden."""
        return replace(self, settings={**self.settings, **settings})


Predict = Callable[[Model, Sequence[Variant]], Mapping[Variant, Predictions]]


class Member(NamedTuple):
    """One model's variant, as a part of a contender."""

    model: str
    variant: Variant


@dataclass(frozen=True)
class ModelSet:
    """A run's models by name, and the members of each contender."""

    models: dict[str, Model]
    contenders: dict[str, tuple[Member, ...]]

    @staticmethod
    def of(
        names: Sequence[Any], tables: Mapping[str, Mapping[str, Any]] | None = None
    ) -> "ModelSet":
        """Resolve names or objects. `tables` holds each model's settings, and any `class`."""
        model_set, tables = ModelSet({}, {}), tables or {}
        for name in names:
            if not isinstance(name, str):
                own_model = adapted(name)
                label = type(own_model).__name__
                while label in model_set.models:
                    label += "'"
                model_set.models[label] = Model(label, own_model)
                model_set.contenders[label] = (Member(label, "plain"),)
            else:
                members = model_set._members(name, tables)
                own = members[0].model + _FILTERED * name.endswith(_FILTERED)
                model_set.contenders[own if ":" in name else name] = members
        for name, table in tables.items():
            if name not in (known := [*_BUILT_IN, *model_set.models]) and "class" not in table:
                raise InputError(
                    f"[model.{name}] sets no model of the run, and has no `class` to define one. "
                    f"{suggest(name, known)}"
                )
        return model_set

    def _members(
        self, name: str, tables: Mapping[str, Mapping[str, Any]], nested: bool = False
    ) -> tuple[Member, ...]:
        source = name.removesuffix(_FILTERED)
        variant: Variant = "plain" if source == name else "filtered"
        label = source.rpartition(":")[2].rpartition(".")[2] if ":" in source else source
        settings = dict(tables.get(label, {}))
        defined = str(settings.pop("class", source))
        source = source if ":" in source else defined
        if source == "interleaved":
            if nested:
                raise InputError(f"{name} is itself interleaved. List its models in `of` instead.")
            parts = validated(InterleavedSettings, settings, f"model.{label}").of
            members = [self._members(part, tables, nested=True)[0] for part in parts]
            return tuple(
                m._replace(variant=variant) if name.endswith(_FILTERED) else m for m in members
            )
        if source not in RECOMMENDERS and ":" not in source:
            known = list(dict.fromkeys([*_BUILT_IN, *tables]))
            raise InputError(
                f"There is no model {source!r}. {suggest(source, known)} "
                "Name one of your own as path/to/file.py:ClassName."
            )
        if re.search(r"#\d+$", label):
            raise InputError(f"The name {label!r} is kept for a model's seeds. Choose another.")
        while label in self.models and self.models[label].source != source:
            label = f"{Path(source).name.partition('.')[0]}.{label}"  # Two files, one class name.
        self.models[label] = Model(label, source, settings)
        self.models[label].create()  # Bad settings should fail now, not after hours of crawling.
        return (Member(label, variant),)

    def require_libraries(self) -> None:
        """Raise `InputError` if a compiled library that a model needs can't be loaded."""
        if any(model.kind().uses_implicit for model in self.models.values()):
            require_implicit()

    def with_seeds(self, count: int) -> "ModelSet":
        """With `count` fits of each model that has a `seed` setting: `als`, `als#2` and so on."""
        seeds = {name: model.create().settings for name, model in self.models.items() if count > 1}
        seeds = {
            name: own for name, own in seeds.items() if isinstance(getattr(own, "seed", None), int)
        }
        models, contenders = dict(self.models), dict(self.contenders)
        for number in range(2, count + 1):
            for name, own in seeds.items():
                model = self.models[name].changed({"seed": vars(own)["seed"] + number - 1})
                models[f"{name}#{number}"] = replace(model, name=f"{name}#{number}")
            for name, members in self.contenders.items():
                again = tuple(
                    m._replace(model=f"{m.model}#{number}") if m.model in seeds else m
                    for m in members
                )
                contenders |= {f"{name}#{number}": again} if again != members else {}
        return ModelSet(models, contenders)

    def only(self, names: Sequence[str]) -> "ModelSet":
        """These contenders, and the models that they need."""
        if unknown := [name for name in names if name not in self.contenders]:
            raise InputError(
                f"{unknown[0]!r} was not scored. {suggest(unknown[0], self.contenders)}"
            )
        contenders = {name: self.contenders[name] for name in names}
        return ModelSet(
            {m.model: self.models[m.model] for own in contenders.values() for m in own}, contenders
        )

    def variants(self, model: str) -> list[Variant]:
        """The variants of a model that the contenders need."""
        members = [member for members in self.contenders.values() for member in members]
        return sorted({member.variant for member in members if member.model == model})

    def predictions(self, predict: Predict, k: int) -> dict[str, Predictions]:
        """Each contender's predictions, calling `predict` once for each model."""
        made = {name: predict(model, self.variants(name)) for name, model in self.models.items()}
        return {
            name: combine([made[member.model][member.variant] for member in members], k)
            for name, members in self.contenders.items()
        }


def combine(members: Sequence[Predictions], k: int) -> Predictions:
    """A contender's predictions: its one member's, or its members' lists interleaved."""
    if len(members) == 1:
        return members[0]
    return Predictions(interleave([m.lists for m in members if m.lists is not None], k))
