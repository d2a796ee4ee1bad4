"""`wikirecs lake verify`"""

from data_lake import runs
from data_lake.lake import Lake
from data_lake.outputs import MANIFEST, Output
from flows.cli.options import LAKE, LakeOptions
from flows.cli.terminal import say, say_json


def command(*, options: LakeOptions = LAKE) -> int:
    lake = Lake.open(options.lake_path, create=False)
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
    if options.json:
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
