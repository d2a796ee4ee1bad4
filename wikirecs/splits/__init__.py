"""The protocols, by name."""

from collections.abc import Callable

from wikirecs.splits import last, pairs, periods
from wikirecs.splits.cutting import Cutting
from wikirecs.splits.snapshot import Snapshot

PROTOCOLS: dict[str, Callable[[Cutting], Snapshot]] = {
    "time": periods.time,
    "last": last.last,
    "window": periods.window,
    "leave_k_out": pairs.leave_k_out,
    "leave_one_out": pairs.leave_one_out,
    "m_fold": pairs.m_fold,
    "given": pairs.given,
}
