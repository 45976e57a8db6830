"""CPU time and memory of a command's processes, by their role."""

import re
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import psutil

_STARTUP_SECONDS, _LIST_SECONDS = 4, 5  # Listing processes is slow, and most of them start early.


class Usage:
    def __init__(self, pid: int) -> None:
        self._top, self._began, self._listed = psutil.Process(pid), time.monotonic(), 0.0
        self._roles: dict[psutil.Process, str] = {}
        self._seconds: dict[psutil.Process, float] = {}
        self.peak_mb: dict[str, float] = defaultdict(float)  # Of the role's largest process.

    def sample(self) -> None:
        now = time.monotonic()
        if now - self._listed > (0.5 if now - self._began < _STARTUP_SECONDS else _LIST_SECONDS):
            self._listed = now
            with suppress(psutil.Error):
                for process in (self._top, *self._top.children(recursive=True)):
                    self._roles[process] = _role(process) or self._roles.get(process, "other")
        for process, role in self._roles.items():
            with suppress(psutil.Error):
                self._seconds[process] = sum(process.cpu_times()[:2])
                self.peak_mb[role] = max(self.peak_mb[role], _peak_bytes(process) / 1e6)

    def seconds(self, role: str | None = None) -> float:
        return sum(used for process, used in self._seconds.items() if role in (None, self._roles[process]))

    def runs_checks(self) -> bool:
        for process in self._top.children(recursive=True):
            with suppress(psutil.Error):
                if "dropdex_workers.checker" in process.cmdline():
                    return True
        return False

    def shares(self) -> str:
        roles = sorted(set(self._roles.values()), key=self.seconds, reverse=True)
        return ", ".join(f"{role} {self.seconds(role) / self.seconds():.0%}" for role in roles)

    def total_mb(self) -> float:
        """The current PSS, which counts a shared page once. macOS has only USS, which leaves such pages out."""
        found = [process.memory_full_info() for process in (self._top, *self._top.children(recursive=True))]
        return sum(getattr(memory, "pss", memory.uss) for memory in found) / 1e6


def _role(process: psutil.Process) -> str | None:
    words = process.cmdline()
    if "dropdex_workers.chroma_server" in words:
        return "Chroma"
    if "dropdex_workers.worker" in words:
        return "workers"
    return "watcher" if "watch" in words or "sync" in words else None


def _peak_bytes(process: psutil.Process) -> int:
    """Linux keeps the high-water mark. Elsewhere a peak between two samples is missed."""
    with suppress(OSError):
        if found := re.search(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{process.pid}/status").read_text()):
            return int(found[1]) * 1024
    return process.memory_info().rss
