"""The score stage: lists → scores."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from data_lake import runs
from data_lake.files import digest
from data_lake.lake import Lake
from tasks.lists import ImportedLists
from tasks.rank import RankedLists
from tasks.split import StoredSnapshot
from tasks.support.code_versions import code_of
from tasks.support.outputs import StageOutput
from tasks.support.score_inputs import FOLDS_CODE, ScoreInputs, ScoreRequest
from tasks.support.task import task
from wikirecs.data.summary import LogSummary, Summary
from wikirecs.errors import InputError
from wikirecs.evaluation.models import ModelSet
from wikirecs.metrics import METRICS
from wikirecs.scoring import score as scoring
from wikirecs.scoring.results import Results
from wikirecs.scoring.settings import ScoreSettings
from wikirecs.splits.snapshot import SplitName


class Shard(NamedTuple):
    """Which lists a `rank` task made."""

    model: str
    fold: int
    number: int


class ScoreFacts(Summary):
    """What the report needs beside the results."""

    log: LogSummary
    # The times of the first and the last test target.
    period: tuple[float, float]
    # For each model from a file, how many entries had each fault.
    faults: dict[str, dict[str, int]]


class Scores(StageOutput[ScoreFacts], stage="score"):
    """The tables of results."""

    @cached_property
    def results(self) -> Results:
        """The tables, read from the lake."""
        return Results.load(self.path, self.facts.log.wiki)

    @cached_property
    def request(self) -> ScoreRequest:
        """What was scored, and with which settings."""
        return ScoreRequest(**self.output.manifest.settings)

    def inputs(self, lake: Lake) -> ScoreInputs:
        """The snapshots and the lists that were scored."""
        return ScoreInputs(self.request, runs.inputs_of(lake, self.output))


@task(name="score", retries=1)
def score(
    lake: Lake,
    snapshots: Sequence[StoredSnapshot],
    on: SplitName,
    models: ModelSet,
    ranked: Mapping[Shard, RankedLists],
    files: Sequence[ImportedLists],
    settings: ScoreSettings,
) -> Scores:
    """Score every contender's lists against the targets, pooled over folds."""
    outputs = {f"snapshot/{fold}": snapshot.output for fold, snapshot in enumerate(snapshots)}
    outputs |= {"/".join(map(str, shard)): lists.output for shard, lists in ranked.items()}
    contenders: dict[str, Sequence[tuple[str, str]]] = dict(models.contenders)
    versions = {name: _version_of(name, ranked) for name in models.models}
    faults = {}
    for position, file in enumerate(files, 1):
        source = f"file {position}"
        outputs[f"{source}/0/0"], versions[source] = file.output, file.output.content
        for number, model in enumerate(file.facts.models):
            name = model
            while name in contenders:
                name += " (file)"
            contenders[name], faults[name] = [(source, str(number))], file.facts.faults[model]
    request = ScoreRequest(
        on=on,
        score=ScoreSettings(**settings.model_dump()),
        metrics=[(name, metric.single, metric.several) for name, metric in METRICS.items()],
        contenders=[(name, list(members)) for name, members in contenders.items()],
        model_versions=[digest([(versions[m], f) for m, f in c]) for c in contenders.values()],
        exported_only=any(file.facts.exported_only for file in files),
    )

    def make(folder: Path) -> ScoreFacts:
        results = scoring.score(ScoreInputs(request, outputs).folds(), settings, contenders)
        results.save(folder)
        period = results.figure("test_start") or 0, results.figure("test_end") or 0
        return ScoreFacts(log=snapshots[0].facts.log, period=period, faults=faults)

    code = code_of(__name__, scoring, *FOLDS_CODE)
    return Scores.build(lake, make, settings=request.as_json(), inputs=outputs, code=code)


def _version_of(model: str, ranked: Mapping[Shard, RankedLists]) -> str:
    """The version that made the lists, whatever has happened to its files since."""
    made = (lists for shard, lists in ranked.items() if shard.model == model)
    version, *others = {lists.facts.model_version for lists in made}
    if others:
        raise InputError(f"The code of {model} changed during this run. Run it again.")
    return version
