"""`wikirecs lake gc`"""

from data_lake import removal
from data_lake.lake import Lake
from flows.cli.lake.common import amount, brief, confirmed, size_text
from flows.cli.options import LAKE, LakeOptions, Switch
from flows.cli.terminal import columns, say, say_json
from tasks.support.code_versions import is_current


def command(*, yes: Switch = False, stale: Switch = False, options: LakeOptions = LAKE) -> None:
    """
    Parameters
    ----------
    yes
        Don't ask.
    stale
        Also remove visits, models, lists and reports that older code made.
    """
    lake = Lake.open(options.lake_path, create=False)
    plan = removal.plan(lake, is_current, stale)
    chosen = [brief(output) for output in plan.removable]
    if not options.json:
        for reason, outputs in plan.kept.items():
            say(f"Staying, {reason}: {amount(outputs)}")
        say(f"To remove: {amount(plan.removable)}")
        say(
            columns(
                [["", o["stage"], o["version"], size_text(o["bytes"]), o["label"]] for o in chosen]
            )
        )
    agreed = bool(chosen) and (yes or confirmed())
    # The plan is made again, since things may have changed while the question stood.
    still = removal.plan(lake, is_current, stale).removable if agreed else []
    removed = [o for o in plan.removable if o in still and lake.remove(o.key)]
    lake.sweep()
    if options.json:
        say_json({"removable": chosen, "removed": [output.key for output in removed]})
    else:
        say(f"Removed {amount(removed)}." if removed else "Nothing was removed.")
