"""The protocols, by name."""

from collections.abc import Callable

from wikirecs.errors import InputError
from wikirecs.splits import last, pairs, periods
from wikirecs.splits.context import SplitContext
from wikirecs.splits.snapshot import Snapshot

PROTOCOLS: dict[str, Callable[[SplitContext], Snapshot]] = {
    "time": periods.time,
    "last": last.last,
    "window": periods.window,
    "leave_k_out": pairs.leave_k_out,
    "leave_one_out": pairs.leave_one_out,
    "m_fold": pairs.m_fold,
    "given": pairs.given,
}


def make_snapshot(context: SplitContext) -> Snapshot:
    """Split visits for one fold, by the protocol that the settings name."""
    if not context.log.has_times and context.settings.protocol in ("time", "window"):
        raise InputError(
            f"The log has no times, which the {context.settings.protocol} protocol needs. Run the "
            "`sequential` preset, or set split.protocol=last. If it does have times, name their "
            "column in source.columns.timestamp."
        )
    return PROTOCOLS[context.settings.protocol](context)
