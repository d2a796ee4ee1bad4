"""Trial: one choice of settings, fitted and scored on dev. Only its score is kept."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from data_lake.lake import Built, Lake
from data_lake.outputs import Recipe
from tasks.code import code_of
from tasks.fit import describe
from tasks.split import open_split
from wikirecs.lineup import Lineup
from wikirecs.scoring import score as scoring
from wikirecs.scoring.outcomes import Fold
from wikirecs.scoring.settings import ScoreSettings


def trial(lake: Lake, snapshots: Sequence[Built], lineup: Lineup, settings: ScoreSettings) -> Built:
    """`lineup` has one contender."""
    lineup = Lineup({name: m.pinned() for name, m in lineup.models.items()}, lineup.contenders)

    def make(_folder: Path) -> dict[str, Any]:
        splits = (open_split(snapshot.output, "dev") for snapshot in snapshots)
        folds = (Fold(split, lineup.run(split, settings.k)) for split in splits)
        return {"scores": scoring.scores_only(folds, settings)}

    used = {"score": settings.model_dump(), "members": list(lineup.contenders.values())}
    code = code_of(__name__, "tasks.split", scoring, Lineup)
    for name, model in lineup.models.items():
        used[name], model_code = describe(model)
        code |= model_code
    inputs = {f"snapshot/{fold}": built.output for fold, built in enumerate(snapshots)}
    return lake.build(Recipe("trial", used, inputs, code, next(iter(lineup.contenders))), make)
