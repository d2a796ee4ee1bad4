"""The settings of an evaluation, whatever the source: cleaning, splitting, models and scoring."""

from typing import Any

from pydantic import ConfigDict, Field, create_model

from wikirecs.catalogue.settings import CatalogueSettings
from wikirecs.cleaning.settings import CleanSettings
from wikirecs.evaluation.models import ModelSet
from wikirecs.recommenders import RECOMMENDERS
from wikirecs.recommenders.base import Recommender
from wikirecs.recommenders.interleaving import InterleavedSettings
from wikirecs.scoring.comparisons import BASELINES
from wikirecs.scoring.settings import ScoreSettings
from wikirecs.settings import Settings, table
from wikirecs.splits.settings import SplitSettings
from wikirecs.splits.snapshot import SplitName


class _OwnTables(Settings):
    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, dict[str, Any]] = Field(init=False)


_KINDS = {name: kind.Settings for name, kind in RECOMMENDERS.items() if kind.Settings.model_fields}
_TABLES: dict[str, Any] = {
    name: (kind, table(kind, name))
    for name, kind in (_KINDS | {"interleaved": InterleavedSettings}).items()
}
ModelSettings = create_model(
    "ModelSettings",
    __base__=_OwnTables,
    __module__=__name__,
    __doc__="Each model's settings. A table with a `class` defines a further model.",
    **_TABLES,
)


class EvaluationSettings(Settings):
    """The settings of `evaluate`, which an `Experiment` extends."""

    models: list[str] = Field(
        [],
        description="The models to score: built-in names, each also with `_filtered`, or "
        "`file.py:Class`, `rectools:Class` or `lenskit:module.Class`. "
        "Empty means the eight baselines and the ranker or, under protocols other than "
        "`time`, `last` and `window`, `popularity`, `bm25` and `als`.",
    )
    test: bool = Field(False, description="Score test, with models fitted on train and dev.")
    seeds: int = Field(
        1, ge=1, le=100,
        description="Fit each model that has a `seed` setting with this many, and score its mean.",
    )  # fmt: skip
    catalogue: CatalogueSettings = table(CatalogueSettings, "catalogue")
    clean: CleanSettings = table(CleanSettings, "clean")
    split: SplitSettings = table(SplitSettings, "split")
    score: ScoreSettings = table(ScoreSettings, "score")
    article_url: str = Field(
        "",
        pattern=r"^(https?://\S*\$1\S*)?$",
        description="Where titles link to, when a wiki's log doesn't say which wiki it is from. "
        "`$1` stands for the title, as in `https://de.wikipedia.org/wiki/$1`. Empty for no links.",
    )
    model: ModelSettings = table(ModelSettings, "model")

    @property
    def on(self) -> SplitName:
        """The split to score."""
        return "test" if self.test else "dev"

    def model_set(
        self, ordered: bool = True, own: list[str | Recommender] | None = None
    ) -> ModelSet:
        """The models to run: `own`, or `models`, or the defaults.

        `ordered` is whether the protocol keeps the order of visits.
        """
        usual = (
            [*BASELINES, "ranker", "ranker_filtered"] if ordered else ["popularity", "bm25", "als"]
        )
        return ModelSet.of(own or self.models or usual, self.model_dump(include={"model"})["model"])
