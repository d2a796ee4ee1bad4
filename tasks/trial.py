"""The trial stage of tuning: snapshot → the dev scores of one choice of settings."""

from collections.abc import Sequence
from pathlib import Path

from data_lake.lake import Lake
from tasks.split import StoredSnapshot
from tasks.support.code_versions import code_of, code_of_model, settings_of_model
from tasks.support.outputs import StageOutput
from tasks.support.task import task
from wikirecs.data.summary import Summary
from wikirecs.evaluation.fit_and_rank import fit_and_rank
from wikirecs.evaluation.models import Model, Variant
from wikirecs.scoring import score as scoring
from wikirecs.scoring.outcomes import Fold
from wikirecs.scoring.results import Row
from wikirecs.scoring.settings import ScoreSettings


class TrialFacts(Summary):
    """A trial's rows of scores."""

    scores: list[Row]


class Trial(StageOutput[TrialFacts], stage="trial"):
    """Only the scores. The model and its lists are not kept."""


@task(name="trial", retries=1, distributed=True)
def trial(
    lake: Lake,
    snapshots: Sequence[StoredSnapshot],
    model: Model,
    variant: Variant,
    settings: ScoreSettings,
) -> Trial:
    """Fit one model on every fold, and score it on dev."""
    model = model.pinned()

    def fold(snapshot: StoredSnapshot) -> Fold:
        split = snapshot.open("dev")
        return Fold(
            split, {model.name: fit_and_rank(model, [variant], split, settings.length)[variant]}
        )

    def make(_folder: Path) -> TrialFacts:
        return TrialFacts(scores=scoring.scores_only(map(fold, snapshots), settings))

    return Trial.build(
        lake,
        make,
        settings={"score": settings.model_dump(), "variant": variant} | settings_of_model(model),
        inputs={f"snapshot/{number}": one.output for number, one in enumerate(snapshots)},
        code=code_of(__name__, "tasks.split", scoring, fit_and_rank) | code_of_model(model.kind()),
        label=model.name,
    )
