import os

import pytest

from dropdex_workers.worker.capacity import default_workers


@pytest.mark.parametrize(
    ("membership", "limits", "workers"),
    [
        ("0::/pod/app", {"pod/app/cpu.max": "max 100000", "pod/app/memory.max": "max"}, 8),
        ("0::/pod/app", {"pod/cpu.max": "250000 100000"}, 3),
        ("0::/", {"memory.max": "1400000000"}, 2),
        ("0::/", {"memory.max": "100000000"}, 1),
        (
            "3:cpu,cpuacct:/x",
            {"cpu,cpuacct/cpu.cfs_quota_us": "400000", "cpu,cpuacct/cpu.cfs_period_us": "100000"},
            4,
        ),
        ("3:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 8),
    ],
)
def test_the_default_worker_count_follows_container_limits(
    tmp_path, monkeypatch, membership, limits, workers
):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(8)), raising=False)
    monkeypatch.setattr(os, "sysconf", {"SC_PAGE_SIZE": 4096, "SC_PHYS_PAGES": 8_000_000}.get)
    for name, value in {"own": membership, **limits}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(value)
    assert default_workers(tmp_path, tmp_path / "own") == workers
