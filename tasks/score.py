"""Score: every contender's lists against the targets, pooled over folds."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from data_lake import runs
from data_lake.files import digest
from data_lake.lake import Built, Lake
from data_lake.outputs import Output, Recipe
from tasks.code import code_of
from tasks.split import open_split
from wikirecs import outside_lists
from wikirecs.answers import Answers
from wikirecs.errors import InputError
from wikirecs.lineup import Lineup, combine
from wikirecs.metrics import METRICS
from wikirecs.scoring import score as scoring
from wikirecs.scoring.outcomes import Fold
from wikirecs.scoring.settings import ScoreSettings
from wikirecs.splits.snapshot import SplitName

# What `Scored.folds` runs, for the version of each stage that calls it.
SCORED_CODE = (__name__, "tasks.split", combine, outside_lists, Fold)


@dataclass(frozen=True)
class Scored:
    """What a score is made from. Its manifest keeps both, so it can be put together again.

    The inputs are `snapshot/FOLD` and `MODEL/FOLD/SHARD`, and each contender names the model and
    the file of each of its members.
    """

    settings: Mapping[str, Any]
    inputs: Mapping[str, Output]

    @staticmethod
    def of(lake: Lake, scores: Output) -> "Scored":
        return Scored(scores.manifest.settings, runs.inputs_of(lake, scores))

    @property
    def snapshots(self) -> list[Output]:
        return [output for output in self.inputs.values() if output.manifest.stage == "split"]

    def folds(self) -> Iterator[Fold]:
        for number, snapshot in enumerate(self.snapshots):
            split = open_split(snapshot, self.settings["on"])
            answers = {
                name: combine(
                    [self._load(number, *m) for m in members], self.settings["score"]["k"]
                )
                for name, members in self.settings["contenders"]
            }
            only = self.settings["exported_only"]
            yield Fold(split, answers, outside_lists.one_per_editor(split) if only else None)

    def _load(self, fold: int, model: str, file: str) -> Answers:
        shards = [
            o for role, o in self.inputs.items() if role.rsplit("/", 1)[0] == f"{model}/{fold}"
        ]
        return Answers.load([shard.path / f"{file}.parquet" for shard in shards])


def score(
    lake: Lake,
    snapshots: Sequence[Built],
    on: SplitName,
    lineup: Lineup,
    ranked: Mapping[str, Built],
    outside: Sequence[Built],
    settings: ScoreSettings,
    force: bool = False,
) -> Built:
    """`ranked` is keyed by `MODEL/FOLD/SHARD`."""
    inputs = {f"snapshot/{fold}": built.output for fold, built in enumerate(snapshots)}
    inputs |= {role: built.output for role, built in ranked.items()}
    contenders: dict[str, Any] = dict(lineup.contenders)
    models = {name: _version_of(name, ranked) for name in lineup.models}
    faults = {}
    for position, file in enumerate(built.output for built in outside):
        source = f"file {position + 1}"
        inputs[f"{source}/0/0"], models[source] = file, file.content
        for number, model in enumerate(file.facts["models"]):
            name = model
            while name in contenders:
                name += " (file)"
            contenders[name], faults[name] = [(source, str(number))], file.facts["faults"][model]
    versions = [digest([(models[m], file) for m, file in c]) for c in contenders.values()]
    scored = Scored(
        {
            "on": on,
            "score": settings.model_dump(),
            "metrics": [[name, m.single, m.several] for name, m in METRICS.items()],
            "contenders": list(contenders.items()),
            "model_versions": versions,
            "exported_only": any(built.output.facts["exported_only"] for built in outside),
        },
        inputs,
    )

    def make(folder: Path) -> dict[str, Any]:
        results = scoring.score(scored.folds(), settings, contenders)
        results.save(folder)
        period = [results.figure("test_start"), results.figure("test_end")]
        return {"log": snapshots[0].output.facts["log"], "period": period, "faults": faults}

    code = code_of(scoring, *SCORED_CODE)
    return lake.build(Recipe("score", scored.settings, inputs, code), make, force)


def _version_of(model: str, ranked: Mapping[str, Built]) -> str:
    """The version that made the lists, whatever has happened to its files since."""
    lists = (built.output for role, built in ranked.items() if role.rsplit("/", 2)[0] == model)
    version, *others = {str(output.facts["model_version"]) for output in lists}
    if others:
        raise InputError(f"The code of {model} changed during this run. Run it again.")
    return version


def looks_at_test(lake: Lake, scores: Output) -> int:
    """How many model versions have been scored on a test period that overlaps this one."""
    (start, end), origins = scores.facts["period"], set(scores.facts["log"]["origins"])
    return len({
        version
        for other in lake.outputs("score")
        if other.manifest.settings["on"] == "test"
        and origins.intersection(other.facts["log"]["origins"])
        and other.facts["period"][0] <= end and start <= other.facts["period"][1]
        for version in other.manifest.settings["model_versions"]
    })  # fmt: skip
