"""The rank stage: model → lists."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from data_lake.files import digest
from data_lake.lake import Lake
from data_lake.outputs import Output
from tasks.fit import FittedModel, saved_folder
from tasks.split import StoredSnapshot
from tasks.support.code_versions import code_of, code_of_model, settings_of_model
from tasks.support.outputs import StageOutput
from tasks.support.task import task
from wikirecs.data.summary import Summary
from wikirecs.evaluation.fit_and_rank import fit_and_rank, shard_of
from wikirecs.evaluation.models import Model, Variant
from wikirecs.splits.snapshot import SplitName


@dataclass(frozen=True)
class ListRequest:
    """Which lists to make, and for which shard of the queries."""

    on: SplitName
    k: int
    variants: list[Variant]
    shard: int = 0
    shards: int = 1


class RankFacts(Summary):
    """Which version of the model made the lists."""

    # A hash of the settings and the code that made the lists.
    model_version: str


class RankedLists(StageOutput[RankFacts], stage="rank"):
    """One model's predictions, with a file for each variant."""


@task(name="rank", retries=1, distributed=True)
def rank(
    lake: Lake,
    snapshot: StoredSnapshot,
    model: Model,
    fitted: FittedModel | None,
    request: ListRequest,
) -> RankedLists:
    """Make one model's lists. A model that cannot be saved is fitted here."""
    model = model.pinned()
    settings, code = settings_of_model(model), code_of_model(model.kind())
    inputs = {"snapshot": snapshot.output} | ({"model": fitted.output} if fitted else {})
    own_code = code_of(__name__, "tasks.fit", "tasks.split", fit_and_rank) | code
    request = replace(request, k=_stored_length(lake, vars(request) | settings, inputs, own_code))

    def make(folder: Path) -> RankFacts:
        split, saved = snapshot.open(request.on), saved_folder(fitted, model) if fitted else None
        rows = shard_of(split, request.shard, request.shards)
        made = fit_and_rank(model, request.variants, split, request.k, rows, saved)
        for variant, predictions in made.items():
            predictions.save(folder / f"{variant}.parquet")
        return RankFacts(model_version=digest([settings, code]))

    return RankedLists.build(
        lake,
        make,
        settings=vars(request) | settings,
        inputs=inputs,
        code=own_code,
        label=model.name,
    )


def _stored_length(
    lake: Lake, settings: dict[str, Any], inputs: dict[str, Output], code: dict[str, str]
) -> int:
    """The shortest length from `k` up of which the lake has these lists, or else `k`."""
    stored = {output.manifest.settings["k"] for output in lake.outputs(RankedLists.stage)}
    for k in sorted(length for length in stored if length >= settings["k"]):
        recipe = RankedLists.recipe(settings | {"k": k}, inputs, code)
        if (lake.root / recipe.stage / recipe.version).exists():
            return int(k)
    return int(settings["k"])
