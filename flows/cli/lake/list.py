"""`wikirecs lake list`"""

from typing import Any

from data_lake import runs
from data_lake.lake import Lake
from flows.cli.lake.common import brief, size_text
from flows.cli.options import LAKE, LakeOptions
from flows.cli.terminal import columns, say, say_json

_SHOWN_RUNS = 20


def command(*, options: LakeOptions = LAKE) -> None:
    lake = Lake.open(options.lake_path, create=False)
    names, latest = runs.names(lake), runs.latest(lake)
    outputs: list[dict[str, Any]] = [
        brief(output) | {"names": [name for name, keys in names.items() if output.key in keys]}
        for output in lake.outputs()
    ]
    history: list[dict[str, Any]] = [
        {"run": r.id, "kind": r.kind, "error": r.error, "latest": r == latest}
        for r in runs.history(lake)
    ]
    if options.json:
        say_json({"outputs": outputs, "runs": history, "names": names})
        return
    rows = [["Stage", "Version", "Made", "Size", "Of", "Name"]]
    for o in outputs:
        made, size = o["created"][:16], size_text(o["bytes"])
        rows.append([o["stage"], o["version"], made, size, o["label"], " ".join(o["names"])])
    say(columns(rows))
    total = size_text(sum(o["bytes"] for o in outputs))
    say(f"\n{len(outputs):,} outputs, {total}. The last runs:\n")
    say(columns([
        [r["run"], r["kind"], f"failed: {r['error']}" if r["error"] else "latest" * r["latest"]]
        for r in history[-_SHOWN_RUNS:]
    ]))  # fmt: skip
