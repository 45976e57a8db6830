"""How many worker children this process has CPUs and memory for, within a container's limits."""

import math
import os
from contextlib import suppress
from pathlib import Path

MEGABYTES_PER_CHILD = 400
MEGABYTES_FOR_THE_REST = 500
MAX_CHILDREN = 8  # More would only wait for Chroma.


def default_workers(cgroups: Path = Path("/sys/fs/cgroup"), own: Path = Path("/proc/self/cgroup")) -> int:
    cpus: float = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    memory: float = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    for folder in _folders(cgroups, own):
        quota = _numbers(folder / "cpu.max") or _numbers(
            folder / "cpu.cfs_quota_us", folder / "cpu.cfs_period_us"
        )
        if len(quota) == 2 and quota[0] > 0:
            cpus = min(cpus, quota[0] / quota[1])
        memory = min(
            memory, *_numbers(folder / "memory.max"), *_numbers(folder / "memory.limit_in_bytes"), math.inf
        )
    fit = int((memory / 1e6 - MEGABYTES_FOR_THE_REST) // MEGABYTES_PER_CHILD)
    return max(1, min(math.ceil(cpus), fit, MAX_CHILDREN))


def _folders(cgroups: Path, own: Path) -> set[Path]:
    """This process's control groups and their parents, in cgroup v1 or v2. Any of them may set the limit."""
    folders = set()
    with suppress(OSError):
        for line in own.read_text().splitlines():
            _, controllers, group = line.split(":", 2)
            below = Path(group.lstrip("/"))
            folders |= {cgroups / controllers / part for part in (below, *below.parents)}
    return folders


def _numbers(*files: Path) -> list[int]:
    try:
        return [int(word) for file in files for word in file.read_text().split()]
    except (OSError, ValueError):  # Absent, or "max".
        return []
