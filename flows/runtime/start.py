"""Which stored outputs a run starts from."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from data_lake import runs
from data_lake.errors import LakeError
from data_lake.lake import Lake
from data_lake.outputs import Output
from pipeline_config.experiment import Experiment, SourceChoice
from tasks.clean import CleanedLog
from tasks.split import StoredSnapshot
from tasks.support.source import SOURCE_STAGES
from wikirecs.data import versions
from wikirecs.errors import InputError
from wikirecs.settings import Settings
from wikirecs.splits.settings import SplitSettings


@dataclass(frozen=True)
class Start:
    """Keys in the lake. The latest stage that has any is used, and with none the source is read."""

    edits: tuple[str, ...] = ()
    visits: str = ""
    snapshots: tuple[str, ...] = ()
    # Whether the user named them. Otherwise a damaged one is made again from the stage before.
    required: bool = False
    # The steps that led to `snapshots`, for the new run's record.
    earlier_steps: tuple[dict[str, Any], ...] = ()


def start_of(lake: Path, settings: Experiment, base: runs.Record | None) -> Start:
    """What `snapshot` or `inputs` names, or else the outputs of `base` that still apply."""
    if settings.snapshot:
        return _named_snapshot(Lake.open(lake), settings)
    if settings.inputs:
        return _named_inputs(Lake.open(lake), settings)
    if not (base and _same_edits(base.settings, settings)):
        return Start()
    edits, now = tuple(base.outputs(*SOURCE_STAGES)), settings.changes()
    if any(base.settings.get(table) != now.get(table) for table in ("catalogue", "clean", "split")):
        return Start(edits)
    steps = tuple(
        step | {"cached": True, "seconds": 0, "reason": ""}
        for step in base.stages
        if step["stage"] in (*SOURCE_STAGES, "texts", "catalogue", "clean")
    )
    return Start(edits, snapshots=tuple(base.outputs("split")), earlier_steps=steps)


def _same_edits(then: Mapping[str, Any], settings: Experiment) -> bool:
    now = settings.changes()
    # These two settings of cleaning also decide whose edits a crawl reads.
    same_editors = not settings.crawl.wiki or all(
        then.get("clean", {}).get(name) == now.get("clean", {}).get(name)
        for name in ("max_visits", "keep_editors")
    )
    same_content = then.get("catalogue", {}).get("use", True) == settings.catalogue.use
    return (
        same_editors
        and same_content
        and all(then.get(n) == now.get(n) for n in SourceChoice.model_fields)
    )


def _named_snapshot(lake: Lake, settings: Experiment) -> Start:
    keys = runs.resolve(lake, settings.snapshot, "split")
    first = StoredSnapshot.of(_manifest_of(lake, keys[0]))
    if settings.catalogue.pages or (
        not settings.catalogue.use and "catalogue" in first.output.manifest.inputs
    ):
        raise InputError(
            "A snapshot is frozen with its catalogue, or with none. Leave out --pages and the "
            "catalogue settings, or start from the edits with --edits or --wiki."
        )
    _require_as_made(settings.clean, "clean", first.facts.log.clean)
    _require_as_made(
        settings.split,
        "split",
        SplitSettings().model_dump() | first.output.manifest.settings["split"],
    )
    return Start(snapshots=tuple(keys), required=True)


def _named_inputs(lake: Lake, settings: Experiment) -> Start:
    keys = [key for version in settings.inputs for key in runs.resolve(lake, version)]
    stages = {key.partition("/")[0] for key in keys}
    if stages <= set(SOURCE_STAGES):
        return Start(edits=tuple(keys), required=True)
    if stages != {"clean"} or len(keys) > 1:
        raise InputError("--input takes versions of imports, of a crawl, or one version of visits.")
    visits = CleanedLog.of(_manifest_of(lake, keys[0]))
    log = visits.facts
    _require_as_made(settings.clean, "clean", log.clean)
    if log.has_times:
        _require_as_made(settings.split, "split", settings.split.model_dump() | {"ties": log.ties})
    edits = tuple(entry["key"] for entry in visits.output.manifest.inputs.values())
    has_content = any((lake.root / key / versions.FILE).exists() for key in edits)
    needed = has_content or settings.catalogue.n_texts
    return Start(edits if needed else (), keys[0], required=True)


def _manifest_of(lake: Lake, key: str) -> Output:
    """Its files are checked later, by the task that reuses it."""
    if output := Output.read(lake.root / key):
        return output
    raise LakeError(f"{key} is damaged or was removed. {runs.remedy(lake, key)}")


def _require_as_made(asked: Settings, table: str, made: Mapping[str, Any]) -> None:
    """A stored starting point can't follow other settings, and must not seem to."""
    for name in sorted(asked.model_fields_set):
        if getattr(asked, name) != (then := made.get(name)):
            raise InputError(
                f"What this run starts from was made with {table}.{name} = {then!r}. Leave that "
                "setting out, or start from the edits with --edits or --wiki."
            )
