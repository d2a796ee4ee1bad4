"""Garbage collection: which outputs can be removed without loss, and what depends on one."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache

from data_lake import runs
from data_lake.lake import Lake
from data_lake.outputs import Output

# Everything else is a fact or a result: edits, lists from elsewhere, scores, trials and surveys.
DERIVED = ("catalogue", "clean", "split", "fit", "rank", "report", "publish")
# These came from a wiki or a file, which may since have changed or gone.
ORIGINALS = ("import", "changes", "fetch", "crawl", "texts", "lists")

IsCurrent = Callable[[Mapping[str, str]], bool]


@dataclass(frozen=True)
class Plan:
    """The outputs that garbage collection may remove, and those that it must keep."""

    removable: list[Output] = field(default_factory=list)
    # The others, by the reason that they stay.
    kept: dict[str, list[Output]] = field(default_factory=dict)


def is_permanent(output: Output) -> bool:
    """Whether garbage collection keeps it in any case, as it does a catalogue of outside files."""
    stage, settings = output.manifest.stage, output.manifest.settings
    return stage not in DERIVED or (stage == "catalogue" and bool(settings["files"]))


def plan(lake: Lake, is_current: IsCurrent, stale: bool = False) -> Plan:
    """Divide the lake's outputs into those that can be removed and those that must be kept.

    `is_current` says whether an output's code is the current code. With `stale`, outputs of older
    code can be removed too, apart from snapshots.
    """
    outputs = lake.outputs()
    by_content: dict[str, list[Output]] = {}
    for output in outputs:
        by_content.setdefault(output.content, []).append(output)
    latest = runs.latest(lake)
    protected = {
        "named snapshots": {key for keys in runs.names(lake).values() for key in keys},
        "in use by a live run": lake.in_use(),
        "part of the latest run": set(latest.outputs() if latest else ()),
    }

    @cache
    def is_undamaged(output: Output) -> bool:
        return not output.damage()

    @cache
    def can_rebuild(output: Output) -> bool:
        """Whether its code is current, and its inputs undamaged and permanent or rebuildable."""
        return is_current(output.manifest.code) and all(
            any(
                is_undamaged(source) and (is_permanent(source) or can_rebuild(source))
                for source in by_content.get(entry["content"], ())
            )
            for entry in output.manifest.inputs.values()
        )

    result = Plan()
    for output in outputs:
        stage = output.manifest.stage
        reasons = [reason for reason, keys in protected.items() if output.key in keys]
        if is_permanent(output):
            reasons = ["edits, scores and other results"]
        elif not (reasons or (stale and stage != "split") or can_rebuild(output)):
            reasons = ["can't be rebuilt exactly"]
        (result.kept.setdefault(reasons[0], []) if reasons else result.removable).append(output)
    return result


def downstream(lake: Lake, key: str) -> list[Output]:
    """The outputs that were built from an output, directly or not, oldest first."""
    outputs, keys, content = lake.outputs(), {key}, lake.content_of(key)
    # Inputs count by content, so a manifest may name an identical output in its place. Models are
    # left out, since all those that save nothing are identical.
    identical = {o.key for o in outputs if o.content == content and o.manifest.stage != "fit"}
    while (
        found := {
            output.key
            for output in outputs
            for entry in output.manifest.inputs.values()
            if entry["key"] in keys or entry["key"] in identical
        }
        - keys
    ):
        keys |= found
    return [output for output in outputs if output.key in keys and output.key != key]
