"""Run records, the pointer to the latest run, and the names of snapshots."""

import json
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from secrets import token_hex
from typing import Any

from data_lake.errors import LakeError
from data_lake.files import write_atomically
from data_lake.lake import Lake
from data_lake.outputs import Output


def new_id() -> str:
    """A new run id: the UTC date and time, and a random suffix."""
    return f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{token_hex(2)}"


@dataclass
class Record:
    """The record of one run. It is written once, when the run ends."""

    id: str
    # The command or deployment: `run`, `demo`, `nightly`, `tune`, or a stage.
    kind: str
    settings: dict[str, Any]
    started: str = field(default_factory=lambda: datetime.now(UTC).isoformat())
    # Why it failed, if it did.
    error: str = ""
    # Each output that it built or reused: stage, model, version, cached, seconds, reason.
    stages: list[dict[str, Any]] = field(default_factory=list)
    # What else its kind of run found.
    notes: dict[str, Any] = field(default_factory=dict)

    def outputs(self, *stages: str) -> list[str]:
        """The keys of its outputs, or of those of some stages."""
        steps = [step for step in self.stages if not stages or step["stage"] in stages]
        return [f"{step['stage']}/{step['version']}" for step in steps]


def append(lake: Lake, record: Record) -> None:
    """Save a run's record in the lake."""
    write_atomically(lake.root / "runs" / f"{record.id}.json", json.dumps(asdict(record)))


def history(lake: Lake) -> list[Record]:
    """Every run's record, oldest first."""
    records = (find(lake, path.stem) for path in lake.root.glob("runs/*.json"))
    return sorted(records, key=lambda record: record.started)


def latest(lake: Lake) -> Record | None:
    """The record that the `latest` pointer names, or None."""
    pointer = lake.root / "latest"
    run = pointer.read_text(encoding="utf-8").strip() if pointer.exists() else ""
    return find(lake, run) if (lake.root / "runs" / f"{run}.json").is_file() else None


def set_latest(lake: Lake, record: Record) -> None:
    """Point `latest` at this run."""
    write_atomically(lake.root / "latest", f"{record.id}\n")


def find(lake: Lake, run: str = "") -> Record:
    """The run whose id starts or ends with `run`; by default the latest."""
    if run in ("", "latest"):
        if record := latest(lake):
            return record
        raise LakeError(f"The lake at {lake.root} has no finished run. Try `wikirecs demo`.")
    folder = lake.root / "runs"
    paths = [folder / f"{run}.json"]
    if not (paths[0].parent == folder and paths[0].is_file()):
        paths = [p for p in folder.glob("*.json") if p.stem.startswith(run) or p.stem.endswith(run)]
    if len(paths) != 1:
        raise LakeError(
            f"{len(paths) or 'No'} runs match {run!r}. `wikirecs lake list` shows them."
        )
    try:
        return Record(**json.loads(paths[0].read_bytes()))
    except (ValueError, TypeError):
        raise LakeError(f"The run record {paths[0]} is damaged. Restore or delete it.") from None


def names(lake: Lake) -> dict[str, list[str]]:
    """The named snapshots: each name, with the keys of its folds."""
    paths = sorted(lake.root.glob("names/[!.]*"))
    return {path.name: path.read_text(encoding="utf-8").split() for path in paths}


def give_name(lake: Lake, name: str, folds: list[Output]) -> None:
    """Name a snapshot, given the outputs of its folds.

    A name is never moved, which would change its meaning and unprotect a snapshot.
    """
    keys = [fold.key for fold in folds]
    with lake.lock("names"):
        if names(lake).get(name, keys) != keys:
            raise LakeError(
                f"The name {name!r} belongs to another snapshot. Choose another, or free it with "
                f"`{lake.command('lake', 'unname', name)}`."
            )
        write_atomically(lake.root / "names" / name, "".join(f"{key}\n" for key in keys))


def remove_name(lake: Lake, name: str) -> None:
    """Remove a snapshot's name. The snapshot itself stays."""
    if name not in names(lake):
        raise LakeError(f"No snapshot is named {name!r}. `wikirecs lake list` shows the names.")
    (lake.root / "names" / name).unlink()


def resolve(lake: Lake, reference: str, stage: str = "*") -> list[str]:
    """The keys that a name, a key, a version or the start of a version refers to."""
    if keys := names(lake).get(reference):
        return keys
    keys = [f"{folder.parent.name}/{folder.name}" for folder in lake.folders(stage)]
    keys = [key for key in keys if key == reference or key.partition("/")[2].startswith(reference)]
    if len(keys) != 1:
        what = "snapshots" if stage == "split" else "outputs"
        raise LakeError(
            f"{len(keys) or 'No'} {what} match {reference!r}. `wikirecs lake list` shows them."
        )
    return keys


def require(lake: Lake, key: str) -> Output:
    """The output at `key`, verified. Raises an error that says how to rebuild a lost one."""
    if output := lake.get(key):
        return output
    raise LakeError(f"{key} is damaged or was removed. {remedy(lake, key)}")


def inputs_of(lake: Lake, output: Output) -> dict[str, Output]:
    """An output's inputs by role. Any version with the same content will do for one."""
    inputs = {}
    for role, entry in output.manifest.inputs.items():
        key = entry["key"]
        if not (lake.root / key).exists():
            identical = [
                o.key for o in lake.outputs(key.partition("/")[0]) if o.content == entry["content"]
            ]
            key = identical[-1] if identical else key
        inputs[role] = require(lake, key)
    return inputs


def remedy(lake: Lake, key: str) -> str:
    """A sentence for error messages, with the command that rebuilds an output."""
    return f"To rebuild it: {lake.command('lake', 'repair', key)}"
