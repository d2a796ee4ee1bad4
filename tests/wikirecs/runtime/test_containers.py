import math

import pytest

from wikirecs.runtime import containers

V1 = {
    "cpu/cpu.cfs_quota_us": "150000",
    "cpu/cpu.cfs_period_us": "100000",
    "memory/memory.limit_in_bytes": "1000",
    "memory/memory.stat": "total_cache 500\ntotal_rss 300\n",
}
V2 = {"cpu.max": "150000 100000", "memory.max": "1000", "memory.stat": "anon 300\nfile 500\n"}
FREE = {"cpu.max": "max 100000", "memory.max": "max"}


@pytest.mark.parametrize(
    ("files", "limits"),
    [(V1, (2, 700)), (V2, (2, 700)), (FREE, (math.inf, math.inf)), ({}, (math.inf, math.inf))],
)
def test_limits_are_read_from_either_version_of_control_groups(
    files, limits, tmp_path, monkeypatch
):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(containers, "ROOT", tmp_path)
    assert (containers.cpu_limit.__wrapped__(), containers.free_memory()) == limits
