"""Keeps pool processes from asking macOS for its proxy settings, which crashes a process after a fork."""

import json
import os
import subprocess
import sys
import urllib.request

_LOOK_UP = "import json, urllib.request; print(json.dumps(urllib.request.getproxies()))"


def copy_system_proxies() -> None:
    """Put the system's proxies into the environment. urllib asks the system only if no `*_proxy` is set."""
    from_environment = urllib.request.getproxies_environment
    if urllib.request.getproxies is from_environment or from_environment():
        return
    # In another process, because the look-up starts threads, and this process is about to fork.
    found = json.loads(subprocess.check_output([sys.executable, "-P", "-c", _LOOK_UP]))
    os.environ.update(
        {f"{scheme}_proxy": url for scheme, url in found.items()}, no_proxy="localhost,127.0.0.1"
    )
