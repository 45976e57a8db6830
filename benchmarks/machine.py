"""Describes the hardware, which every figure depends on."""

import os
import platform
import subprocess
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

import psutil

from dropdex_workers.worker.capacity import default_workers


def describe() -> str:
    libraries = ", ".join(f"{name} {version(name)}" for name in ("dropdex", "onnxruntime", "chromadb"))
    return (
        f"{_cpu()}, {instructions()}: {os.cpu_count()} cores, {default_workers()} workers, "
        f"{psutil.virtual_memory().total / 2**30:.0f} GB\n"
        f"{platform.system()}, Python {platform.python_version()}, {libraries}"
    )


def instructions() -> str:
    """The CPU's best instruction set for int8 matrix products."""
    flags = _cpuinfo().get("flags", "").split()
    if "avx512_vnni" in flags or "avx_vnni" in flags:
        return "VNNI"
    return "AVX2" if "avx2" in flags else platform.machine()


def _cpu() -> str:
    if name := (info := _cpuinfo()).get("model name"):  # A virtual machine may give only the brand.
        return f"{name} (family {info.get('cpu family')}, model {info.get('model')})"
    with suppress(OSError, subprocess.CalledProcessError):
        return subprocess.check_output(["sysctl", "-n", "machdep.cpu.brand_string"], text=True).strip()
    return platform.machine()


def _cpuinfo() -> dict[str, str]:
    with suppress(OSError):
        pairs = (line.partition(":") for line in Path("/proc/cpuinfo").read_text().splitlines())
        return {key.strip(): value.strip() for key, _, value in pairs}
    return {}
