"""`wikirecs lake repair`: rebuilding an output by repeating part of the run that made it."""

from dataclasses import asdict, dataclass

from data_lake import runs
from data_lake.errors import LakeError
from data_lake.lake import Lake
from data_lake.outputs import Output
from flows.cli.lake.common import find_keys
from flows.cli.options import LAKE, LakeOptions
from flows.cli.terminal import say, say_json
from flows.nightly import measure
from flows.pipeline import run_stages
from flows.runtime.inheritance import ResolvedSettings
from flows.runtime.nights import Night, earlier_nights
from flows.runtime.plan import make_plan
from flows.runtime.run import InProcess, Run, execute
from flows.tuning import run_tuning
from pipeline_config.loading import experiment_of
from tasks.score import Scores
from tasks.support.crawl_store import STAGES as CRAWLED
from wikirecs.errors import InputError

# The command that builds each stage's outputs, where that is not the stage's own name.
_COMMANDS = dict.fromkeys(("import", "simulate", "texts", *CRAWLED), "crawl") | {
    "rank": "fit", "lists": "score", "watch": "score", "audit": "report", "trial": "tune",
}  # fmt: skip


@dataclass(frozen=True)
class Repair:
    """The outcome for one output."""

    key: str
    message: str
    # Whether the very same version is back.
    restored: bool = False
    failed: bool = False


def command(version: str, /, *, options: LakeOptions = LAKE) -> int:
    lake = Lake.open(options.lake_path, create=False)
    repairs = [_repair(lake, key) for key in find_keys(lake, version)]
    if options.json:
        say_json({"repairs": [asdict(done) for done in repairs]})
    else:
        say("\n".join(done.message for done in repairs))
    return int(any(done.failed for done in repairs))


def _repair(lake: Lake, key: str) -> Repair:
    if lake.get(key):  # This moves a damaged one aside.
        return Repair(key, f"{key} is sound.", restored=True)
    record, stage = _maker(lake, key), key.partition("/")[0]
    if record:
        try:
            _repeat(lake, record, stage)
        except (InputError, LakeError) as error:
            if not lake.get(key):
                return _lost(lake, key, str(error), failed=True)
    if lake.get(key):
        return Repair(key, f"Rebuilt {key}.", restored=True)
    if not record:
        return _lost(lake, key, "No finished run made it. A command that needs it makes it anew.")
    why = "The wiki was read again." if stage in CRAWLED else "Its code or inputs have changed."
    anew = lake.command("tune" if stage == "trial" else "report", "--run", record.id)
    return _lost(lake, key, why, f"To make that run's results anew: {anew}")


def _lost(lake: Lake, key: str, why: str, next_step: str = "", failed: bool = False) -> Repair:
    lake.set_aside(key)
    if names := [name for name, keys in runs.names(lake).items() if key in keys]:
        unname = lake.command("lake", "unname", names[0])
        next_step, failed = f"Restore its folder from a backup, or free its name: {unname}", True
    message = f"{key} can't be rebuilt as it was, and is set aside. {why} {next_step}".strip()
    return Repair(key, message, failed=failed)


def _maker(lake: Lake, key: str) -> runs.Record | None:
    """The latest run that computed it or, failing that, that used it and could compute it."""
    stage, _, version = key.partition("/")
    history = runs.history(lake)
    if stage in CRAWLED[:2]:  # Records list only the crawl, which selects from these.
        return next((r for r in reversed(history) if key in _crawled(lake, r)), None)
    later: dict[str, tuple[str, ...]] = {
        "crawl": ("snapshot", "inputs"),
    }
    later |= dict.fromkeys(("catalogue", "clean", "split"), ("snapshot",))
    starts = later.get(_COMMANDS.get(stage, stage), ())
    users = [
        (not step["cached"], number)
        for number, record in enumerate(history)
        for step in record.stages
        if step["version"] == version and not any(map(record.settings.get, starts))
    ]
    return history[max(users)[1]] if users else None


def _crawled(lake: Lake, record: runs.Record) -> list[str]:
    crawls = filter(None, (Output.read(lake.root / key) for key in record.outputs("crawl")))
    return [entry["key"] for crawl in crawls for entry in crawl.manifest.inputs.values()]


def _repeat(lake: Lake, record: runs.Record, stage: str) -> None:
    def graph(run: Run) -> None:
        (run_tuning if stage == "trial" else run_stages)(run)
        if stage == "watch":
            run.finish()
            nights = [night for night in earlier_nights(run) if night.started < record.started]
            scores = Scores.load(run.lake, run.record.outputs("score")[0])
            measure(run, scores, [Night.of(night).reading for night in nights])

    settings = ResolvedSettings(
        experiment_of(record.settings, {"name": ""}), record, is_replay=True
    )
    execute(make_plan(_COMMANDS.get(stage, stage), settings, lake.root), graph, InProcess())
