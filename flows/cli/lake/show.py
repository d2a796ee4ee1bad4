"""`wikirecs lake show`"""

import json
from collections.abc import Iterator
from dataclasses import asdict
from textwrap import shorten
from typing import Any

from data_lake import runs
from data_lake.errors import LakeError
from data_lake.lake import Lake
from data_lake.outputs import Output
from flows.cli.lake.common import size_text
from flows.cli.options import RUN, RunOptions, Text
from flows.cli.terminal import columns, say, say_json

_SHOWN_INPUTS = 12


def command(version: Text = "", /, *, options: RunOptions = RUN) -> None:
    """
    Parameters
    ----------
    version
        A version, a snapshot's name or a run. By default the latest run's last output.
    """
    lake = Lake.open(options.lake_path, create=False)
    if not version or any(version in (r.id, r.id[-4:]) for r in runs.history(lake)):
        record = runs.find(lake, version or options.run)
        if not record.stages:
            raise LakeError(f"Run {record.id} made nothing. It failed with: {record.error}")
        key = record.outputs()[-1]
    else:
        key = runs.resolve(lake, version)[0]
    if not (output := Output.read(lake.root / key)):
        raise LakeError(f"{key} is damaged or was removed. {runs.remedy(lake, key)}")
    manifest, lineage = output.manifest, list(_lineage(lake, key, 0, set()))
    if options.json:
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
    yield "WikiRecs' commit", manifest.commit or "unknown"
    yield "Code", ", ".join([f"{len(manifest.code) - len(libraries)} modules", *libraries])
    for name, value in manifest.settings.items():
        yield "Setting", shorten(f"{name} = {json.dumps(value, ensure_ascii=False)}", 200)
    for name, file in manifest.files.items():
        rows = f", {file['rows']:,} rows" if "rows" in file else ""
        yield "File", f"{name}, {size_text(file['bytes'])}{rows}"


def _lineage(lake: Lake, key: str, depth: int, shown: set[str]) -> Iterator[dict[str, Any]]:
    """Each ancestor once, under its first descendant."""
    shown.add(key)
    output = Output.read(lake.root / key)
    yield {"key": key, "depth": depth, "label": output.manifest.label if output else "(removed)"}
    for entry in output.manifest.inputs.values() if output else ():
        if entry["key"] not in shown:
            yield from _lineage(lake, entry["key"], depth + 1, shown)
