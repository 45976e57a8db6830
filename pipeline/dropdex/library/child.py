"""Runs a script as a process of its own, where a limit or a crash ends nothing else.

Each request and each answer is a line of JSON. The script sets its own alarm, so that it ends even without its parent.
"""

import json
import os
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any


@contextmanager
def started(script: str) -> Iterator[Callable[[object], dict[str, Any]]]:
    """A function that sends a request. The answer is empty after the alarm, and has a `fault` after a crash."""

    def ask(request: object) -> dict[str, Any]:
        assert process.stdin and process.stdout
        with suppress(BrokenPipeError):
            process.stdin.write(json.dumps(request).encode() + b"\n")
            process.stdin.flush()
        if (line := process.stdout.readline()).endswith(b"\n"):
            return dict(json.loads(line))
        return {} if process.wait() == -signal.SIGALRM else {"fault": f"status {process.returncode}"}

    # Without `site` it starts sooner. Its arguments are the folders to import from.
    folders = [str(Path(__file__).parents[2]), *filter(os.path.isabs, sys.path)]
    command, pipe = [sys.executable, "-I", "-S", script, *folders], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL) as process:
        try:
            yield ask
        finally:
            process.kill()
