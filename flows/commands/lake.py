"""`wikirecs lake`"""

import json
import sys
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from textwrap import shorten
from typing import Any

from data_lake import removal, runs
from data_lake.errors import LakeError
from data_lake.lake import Lake
from data_lake.outputs import MANIFEST, Output
from flows.options import Where, Which
from flows.terminal import columns, say, say_json

_SHOWN_RUNS = 20
_SHOWN_INPUTS = 12


def list_all(where: Where) -> None:
    lake = Lake.open(where.lake_path, create=False)
    names, latest = runs.names(lake), runs.latest(lake)
    outputs: list[dict[str, Any]] = [
        _brief(output) | {"names": [name for name, keys in names.items() if output.key in keys]}
        for output in lake.outputs()
    ]
    history: list[dict[str, Any]] = [
        {"run": r.id, "kind": r.kind, "error": r.error, "latest": r == latest}
        for r in runs.history(lake)
    ]
    if where.json:
        say_json({"outputs": outputs, "runs": history, "names": names})
        return
    rows = [["Stage", "Version", "Made", "Size", "Of", "Name"]]
    for o in outputs:
        made, size = o["created"][:16], _size(o["bytes"])
        rows.append([o["stage"], o["version"], made, size, o["label"], " ".join(o["names"])])
    say(columns(rows))
    say(f"\n{len(outputs):,} outputs, {_size(sum(o['bytes'] for o in outputs))}. The last runs:\n")
    say(columns([
        [r["run"], r["kind"], f"failed: {r['error']}" if r["error"] else "latest" * r["latest"]]
        for r in history[-_SHOWN_RUNS:]
    ]))  # fmt: skip


def show(reference: str, which: Which) -> None:
    lake = Lake.open(which.lake_path, create=False)
    if not reference or any(reference in (r.id, r.id[-4:]) for r in runs.history(lake)):
        record = runs.find(lake, reference or which.run)
        if not record.stages:
            raise LakeError(f"Run {record.id} made nothing. It failed with: {record.error}")
        key = record.outputs()[-1]
    else:
        key = runs.resolve(lake, reference)[0]
    if not (output := Output.read(lake.root / key)):
        raise LakeError(f"{key} is damaged or was removed. {runs.remedy(lake, key)}")
    manifest, lineage = output.manifest, list(_lineage(lake, key, 0, set()))
    if which.json:
        say_json(asdict(manifest) | {"path": str(output.path), "lineage": lineage})
        return
    say(columns(list(_description(output))))
    say("\nLineage")
    fetches = [step for step in lineage if step["key"].startswith("fetch/")][_SHOWN_INPUTS:]
    for step in (step for step in lineage if step not in fetches):
        say(f"{'  ' * step['depth']}{step['key']} {step['label']}".rstrip())
    if fetches:
        say(f"{'  ' * fetches[0]['depth']}and {len(fetches):,} more fetches")


def _description(output: Output) -> Iterator[tuple[str, str]]:
    manifest = output.manifest
    libraries = [f"{name} {stamp}" for name, stamp in manifest.code.items() if "." in stamp]
    yield "Folder", str(output.path)
    yield "Made", f"{manifest.created[:19]} UTC, in {manifest.seconds} s"
    yield "Commit", manifest.commit or "unknown"
    yield "Code", ", ".join([f"{len(manifest.code) - len(libraries)} modules", *libraries])
    for name, value in manifest.settings.items():
        yield "Setting", shorten(f"{name} = {json.dumps(value, ensure_ascii=False)}", 200)
    for name, file in manifest.files.items():
        rows = f", {file['rows']:,} rows" if "rows" in file else ""
        yield "File", f"{name}, {_size(file['bytes'])}{rows}"


def _lineage(lake: Lake, key: str, depth: int, shown: set[str]) -> Iterator[dict[str, Any]]:
    """Each ancestor once, under its first descendant."""
    shown.add(key)
    output = Output.read(lake.root / key)
    yield {"key": key, "depth": depth, "label": output.manifest.label if output else "(removed)"}
    for entry in output.manifest.inputs.values() if output else ():
        if entry["key"] not in shown:
            yield from _lineage(lake, entry["key"], depth + 1, shown)


def verify(where: Where) -> int:
    lake = Lake.open(where.lake_path, create=False)
    folders, damage = lake.folders(), {}
    for folder in folders:
        output = Output.read(folder)
        # A folder that is gone was removed meanwhile by `gc` or the nightly run.
        if (files := output.damage() if output else [MANIFEST]) and folder.exists():
            damage[f"{folder.parent.name}/{folder.name}"] = files
    for key, why in _promised(lake).items():
        if not (lake.root / key).exists():
            damage[key] = [f"the whole folder, which {why}"]
    damaged = [{"key": k, "files": f, "remedy": runs.remedy(lake, k)} for k, f in damage.items()]
    if where.json:
        say_json({"checked": len(folders), "damaged": damaged})
    else:
        for row in damaged:
            say(f"{row['key']} is damaged: {', '.join(row['files'])}. {row['remedy']}")
        say(f"Checked {len(folders):,} outputs: {len(damaged) or 'none'} damaged.")
    return int(bool(damaged))


def _promised(lake: Lake) -> dict[str, str]:
    """The outputs that nothing should ever have removed, and why."""
    latest = runs.latest(lake)
    made = [key for key in (latest.outputs() if latest else ()) if not lake.was_set_aside(key)]
    promised = dict.fromkeys(made, "the latest run made")
    return promised | {
        key: f"is named {name}" for name, keys in runs.names(lake).items() for key in keys
    }


def collect(yes: bool, stale: bool, where: Where) -> None:
    from tasks.code import is_current

    lake = Lake.open(where.lake_path, create=False)
    plan = removal.plan(lake, is_current, stale)
    doomed = [_brief(output) for output in plan.removable]
    if not where.json:
        for reason, outputs in plan.kept.items():
            say(f"Staying, {reason}: {_amount(outputs)}")
        say(f"To remove: {_amount(plan.removable)}")
        say(
            columns([["", o["stage"], o["version"], _size(o["bytes"]), o["label"]] for o in doomed])
        )
    agreed = bool(doomed) and (yes or _confirmed())
    # The plan is made again, since things may have changed while the question stood.
    still = removal.plan(lake, is_current, stale).removable if agreed else []
    removed = [o for o in plan.removable if o in still and lake.remove(o.key)]
    lake.sweep()
    if where.json:
        say_json({"removable": doomed, "removed": [output.key for output in removed]})
    else:
        say(f"Removed {_amount(removed)}." if removed else "Nothing was removed.")


def repair(reference: str, where: Where) -> int:
    from flows import repairing

    lake = Lake.open(where.lake_path, create=False)
    repairs = [repairing.repair(lake, key) for key in _keys(lake, reference)]
    if where.json:
        say_json({"repairs": [asdict(done) for done in repairs]})
    else:
        say("\n".join(done.message for done in repairs))
    return int(any(done.failed for done in repairs))


def remove(reference: str, with_downstream: bool, yes: bool, where: Where) -> None:
    lake = Lake.open(where.lake_path, create=False)
    key = _keys(lake, reference)[0]
    later = removal.downstream(lake, key)
    keys = [key] if (lake.root / key).exists() else []
    keys += [output.key for output in later if with_downstream]
    for name, folds in runs.names(lake).items():
        if named := set(folds).intersection(keys):
            raise LakeError(
                f"{min(named)} is the snapshot named {name}. To remove it, first free the name: "
                f"{lake.command('lake', 'unname', name)}"
            )
    if busy := lake.in_use().intersection(keys):
        raise LakeError(f"A live run is using {min(busy)}. Try again when it has finished.")
    if not yes and (precious := _irreplaceable(lake, keys)):
        say(f"It may not be possible to rebuild {', '.join(precious)}.", sys.stderr)
        if not _confirmed():
            raise LakeError("Nothing was removed. To remove it all the same, add --yes.")
    moved = {doomed: str(lake.set_aside(doomed)) for doomed in keys}
    if where.json:
        say_json({"removed": keys, "moved_to": moved, "downstream": [o.key for o in later]})
        return
    if not keys:
        say(f"{key} has already gone.")
    for doomed, place in moved.items():
        say(f"Removed {doomed}. Its files are in {place} until you delete them.")
    if later and not with_downstream:
        say("These were built from it, and stay. If it was wrong, so are they:")
        say(columns([["", output.key, output.manifest.label] for output in later]))
        say(f"To remove them too: {lake.command('lake', 'remove', key, '--downstream')}")


def _keys(lake: Lake, reference: str) -> list[str]:
    """As `runs.resolve`, but a whole key may also be that of an output that has gone."""
    known = {key for record in runs.history(lake) for key in record.outputs()}
    known |= {entry["key"] for o in lake.outputs() for entry in o.manifest.inputs.values()}
    known |= {key for keys in runs.names(lake).values() for key in keys}
    was_there = reference in known or ("/" in reference and lake.was_set_aside(reference))
    return [reference] if was_there else runs.resolve(lake, reference)


def _irreplaceable(lake: Lake, keys: Sequence[str]) -> list[str]:
    """Those that came from outside, and the snapshots that `gc` would keep."""
    from tasks.code import is_current

    stages = {key: key.partition("/")[0] for key in keys}
    spare = removal.plan(lake, is_current).removable if "split" in stages.values() else []
    return [
        key
        for key, stage in stages.items()
        if stage in removal.ORIGINALS or (stage == "split" and key not in {o.key for o in spare})
    ]


def _confirmed() -> bool:
    print("Remove these? [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def unname(name: str, where: Where) -> None:
    runs.remove_name(Lake.open(where.lake_path, create=False), name)


def _brief(output: Output) -> dict[str, Any]:
    fields = {
        name: getattr(output.manifest, name) for name in ("stage", "version", "label", "created")
    }
    return fields | {"bytes": output.size}


def _amount(outputs: Sequence[Output]) -> str:
    return f"{len(outputs):,} outputs ({_size(sum(output.size for output in outputs))})"


def _size(size: int) -> str:
    from rich.filesize import decimal

    return decimal(size)
