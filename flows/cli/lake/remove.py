"""`wikirecs lake remove`"""

import sys
from collections.abc import Sequence

from data_lake import removal, runs
from data_lake.errors import LakeError
from data_lake.lake import Lake
from flows.cli.lake.common import confirmed, find_keys
from flows.cli.options import LAKE, LakeOptions, Switch
from flows.cli.terminal import columns, say, say_json
from tasks.support.code_versions import is_current


def command(
    version: str, /, *, downstream: Switch = False, yes: Switch = False, options: LakeOptions = LAKE
) -> None:
    """
    Parameters
    ----------
    downstream
        Also remove what was built from it.
    yes
        Don't ask about edits, snapshots and lists that may not be possible to rebuild.
    """
    lake = Lake.open(options.lake_path, create=False)
    key = find_keys(lake, version)[0]
    later = removal.downstream(lake, key)
    keys = [key] if (lake.root / key).exists() else []
    keys += [output.key for output in later if downstream]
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
        if not confirmed():
            raise LakeError("Nothing was removed. To remove it all the same, add --yes.")
    moved = {chosen: str(lake.set_aside(chosen)) for chosen in keys}
    if options.json:
        say_json({"removed": keys, "moved_to": moved, "downstream": [o.key for o in later]})
        return
    if not keys:
        say(f"{key} has already gone.")
    for chosen, place in moved.items():
        say(f"Removed {chosen}. Its files are in {place} until you delete them.")
    if later and not downstream:
        say("These were built from it, and stay. If it was wrong, so are they:")
        say(columns([["", output.key, output.manifest.label] for output in later]))
        say(f"To remove them too: {lake.command('lake', 'remove', key, '--downstream')}")


def _irreplaceable(lake: Lake, keys: Sequence[str]) -> list[str]:
    """Those that came from outside, and the snapshots that `gc` would keep."""
    stages = {key: key.partition("/")[0] for key in keys}
    spare = removal.plan(lake, is_current).removable if "split" in stages.values() else []
    return [
        key
        for key, stage in stages.items()
        if stage in (*removal.ORIGINALS, "catalogue")
        or (stage == "split" and key not in {o.key for o in spare})
    ]
