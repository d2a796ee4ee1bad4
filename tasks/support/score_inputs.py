"""What a score was computed from, as its manifest records it, and loading that again."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from data_lake.outputs import Output
from tasks.split import StoredSnapshot
from wikirecs.data.predictions import Predictions
from wikirecs.data.summary import Summary
from wikirecs.evaluation.models import combine
from wikirecs.evaluation.outside_lists import one_per_editor
from wikirecs.scoring.outcomes import Fold
from wikirecs.scoring.settings import ScoreSettings
from wikirecs.splits.snapshot import SplitName

# What `ScoreInputs.folds` runs, for the version of each stage that calls it.
FOLDS_CODE = (__name__, "tasks.split", combine, one_per_editor, Fold)


class ScoreRequest(Summary):
    """The settings in a score's manifest."""

    on: SplitName
    score: ScoreSettings
    # Each metric's name, and whether it applies to one target and to several.
    metrics: list[tuple[str, bool, bool]]
    # Each contender's name, with the model and the file of each of its members.
    contenders: list[tuple[str, list[tuple[str, str]]]]
    # A hash of each contender's settings and code.
    model_versions: list[str]
    # Whether only the exported queries are scored.
    exported_only: bool


@dataclass(frozen=True)
class ScoreInputs:
    """Snapshots and lists, by the roles `snapshot/FOLD` and `MODEL/FOLD/SHARD`."""

    request: ScoreRequest
    outputs: Mapping[str, Output]

    @property
    def snapshots(self) -> list[Output]:
        """Each fold's snapshot."""
        return [output for output in self.outputs.values() if output.manifest.stage == "split"]

    def folds(self) -> Iterator[Fold]:
        """Each fold with its predictions, one at a time."""
        request = self.request
        for number, snapshot in enumerate(self.snapshots):
            split = StoredSnapshot.of(snapshot).open(request.on)
            predictions = {
                name: combine(
                    [self._load(number, *member) for member in members], request.score.length
                )
                for name, members in request.contenders
            }
            yield Fold.of(
                split, predictions, one_per_editor(split) if request.exported_only else None
            )

    def _load(self, fold: int, model: str, file: str) -> Predictions:
        shards = [
            o for role, o in self.outputs.items() if role.rsplit("/", 1)[0] == f"{model}/{fold}"
        ]
        return Predictions.load([shard.path / f"{file}.parquet" for shard in shards]).head(
            self.request.score.length
        )
