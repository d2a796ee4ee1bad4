"""Rank: one fitted model's lists, for all of a snapshot's queries or a shard of them."""

from dataclasses import dataclass
from pathlib import Path

from data_lake.files import digest
from data_lake.lake import Built, Lake
from data_lake.outputs import Recipe
from tasks.code import code_of
from tasks.fit import describe, fitted
from tasks.split import open_split
from wikirecs import ranking
from wikirecs.lineup import Model
from wikirecs.splits.snapshot import SplitName


@dataclass(frozen=True)
class Request:
    on: SplitName
    k: int
    variants: list[ranking.Variant]
    shard: int = 0
    shards: int = 1


def rank(
    lake: Lake,
    snapshot: Built,
    model: Model,
    stored: Built | None,
    request: Request,
    force: bool = False,
) -> Built:
    model = model.pinned()
    settings, code = describe(model)
    version = digest([settings, code])

    def make(folder: Path) -> dict[str, str]:
        split = open_split(snapshot.output, request.on)
        rows = ranking.shard_of(split, request.shard, request.shards)
        recommender = fitted(model, stored.output if stored else None, split)
        answers = ranking.answer(recommender, split, request.k, request.variants, rows)
        for variant, made in answers.items():
            made.save(folder / f"{variant}.parquet")
        return {"model_version": version}

    inputs = {"snapshot": snapshot.output} | ({"model": stored.output} if stored else {})
    code |= code_of(__name__, "tasks.fit", "tasks.split", "wikirecs.lineup", ranking)
    recipe = Recipe("rank", vars(request) | settings, inputs, code, model.name)
    return lake.build(recipe, make, force)
