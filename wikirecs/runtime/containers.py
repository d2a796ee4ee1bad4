"""A container's limits, from Linux's control groups. Without a limit, each is infinite."""

import math
from functools import cache
from pathlib import Path

ROOT = Path("/sys/fs/cgroup")


@cache
def cpu_limit() -> float:
    """The number of cores' worth of time that is allowed, rounded up."""
    quota = _words("cpu.max") or _words("cpu/cpu.cfs_quota_us") + _words("cpu/cpu.cfs_period_us")
    return math.ceil(int(quota[0]) / int(quota[1])) if quota and quota[0].isdigit() else math.inf


def free_memory() -> float:
    """The bytes left under the limit. Cached files don't count as used, since they give way."""
    limit = _words("memory.max") or _words("memory/memory.limit_in_bytes")
    words = _words("memory.stat") or _words("memory/memory.stat")
    used = dict(zip(words[::2], words[1::2], strict=True))
    if not (limit and limit[0].isdigit()):
        return math.inf
    return max(int(limit[0]) - int(used.get("anon") or used.get("total_rss", "0")), 0)


def _words(name: str) -> list[str]:
    try:
        return (ROOT / name).read_text(encoding="ascii").split()
    except OSError:
        return []
