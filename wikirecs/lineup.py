"""From the names of a run's lists to the models that make them.

`bm25` and `bm25_filtered` are two contenders served by one model, and `interleaved` is a contender
made from two others.
"""

from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from wikirecs import own_models
from wikirecs.answers import Answers
from wikirecs.errors import InputError, suggest
from wikirecs.interleaving import InterleavedSettings, interleave
from wikirecs.isolation import call, guarded
from wikirecs.ranking import Variant, answer
from wikirecs.recommenders import RECOMMENDERS
from wikirecs.recommenders.base import Recommender
from wikirecs.settings import validated
from wikirecs.splits.split import Split
from wikirecs.visits import Visits

_FILTERED = "_filtered"
_BUILT_IN = (*RECOMMENDERS, "interleaved")


@dataclass(frozen=True)
class Model:
    """A recommender with its settings, in a form that can be sent to another process."""

    name: str
    # A built-in name, `file.py:Class`, a class, or an object to copy.
    source: str | type[Recommender] | Recommender
    settings: Mapping[str, Any] = field(default_factory=dict)

    def kind(self) -> type[Recommender]:
        if isinstance(self.source, str):
            return RECOMMENDERS.get(self.source) or own_models.load_class(self.source)
        return self.source if isinstance(self.source, type) else type(self.source)

    def pinned(self) -> "Model":
        """The model with its code as it is now, whatever happens to its files."""
        return replace(self, source=self.kind()) if isinstance(self.source, str) else self

    def create(self) -> Recommender:
        kind = self.kind()
        with guarded(kind, "__init__"):
            if isinstance(self.source, Recommender):
                return deepcopy(self.source)
            return kind(validated(kind.Settings, self.settings, f"model.{self.name}"))

    def fitted(self, visits: Visits) -> Recommender:
        recommender = self.create()
        call(recommender, "fit", visits)
        return recommender

    def changed(self, settings: Mapping[str, Any]) -> "Model":
        return replace(self, settings={**self.settings, **settings})


class Member(NamedTuple):
    model: str
    variant: Variant


@dataclass(frozen=True)
class Lineup:
    models: dict[str, Model]
    contenders: dict[str, tuple[Member, ...]]

    @staticmethod
    def of(
        names: Sequence[str | Recommender], tables: Mapping[str, Mapping[str, Any]] | None = None
    ) -> "Lineup":
        """`tables` holds each model's settings and, for one that is not built in, its `class`."""
        lineup, tables = Lineup({}, {}), tables or {}
        for name in names:
            if isinstance(name, Recommender):
                label = type(name).__name__
                while label in lineup.models:
                    label += "'"
                lineup.models[label] = Model(label, name)
                lineup.contenders[label] = (Member(label, "plain"),)
            else:
                members = lineup._members(name, tables)
                own = members[0].model + _FILTERED * name.endswith(_FILTERED)
                lineup.contenders[own if ":" in name else name] = members
        for name, table in tables.items():
            if name not in (known := [*_BUILT_IN, *lineup.models]) and "class" not in table:
                raise InputError(
                    f"[model.{name}] sets no model of the run, and has no `class` to define one. "
                    f"{suggest(name, known)}"
                )
        return lineup

    def _members(
        self, name: str, tables: Mapping[str, Mapping[str, Any]], nested: bool = False
    ) -> tuple[Member, ...]:
        source = name.removesuffix(_FILTERED)
        variant: Variant = "plain" if source == name else "filtered"
        label = source.rpartition(":")[2]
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
        while label in self.models and self.models[label].source != source:
            label = f"{Path(source).name.partition('.')[0]}.{label}"  # Two files, one class name.
        self.models[label] = Model(label, source, settings)
        self.models[label].create()  # Bad settings should fail now, not after hours of crawling.
        return (Member(label, variant),)

    def variants(self, model: str) -> list[Variant]:
        members = [member for members in self.contenders.values() for member in members]
        return sorted({member.variant for member in members if member.model == model})

    def assemble(self, answers_of: Callable[[Member], Answers], k: int) -> dict[str, Answers]:
        """Each contender's answers, from those of the models."""
        return {
            name: combine([answers_of(member) for member in members], k)
            for name, members in self.contenders.items()
        }

    def run(self, split: Split, k: int) -> dict[str, Answers]:
        """Fit and ask every model in this process, with no lake."""
        answers = {}
        for name, model in self.models.items():
            answers[name] = answer(model.fitted(split.fit), split, k, self.variants(name))
        return self.assemble(lambda member: answers[member.model][member.variant], k)


def combine(members: Sequence[Answers], k: int) -> Answers:
    if len(members) == 1:
        return members[0]
    return Answers(interleave([m.lists for m in members if m.lists is not None], k))
