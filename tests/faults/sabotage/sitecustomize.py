"""Loaded by every Python process of a test. It makes a worker child misbehave on certain files and texts."""

import os
import sys
import time
from pathlib import Path


def misbehave(words):
    if "poison-hangs" in words:
        time.sleep(3_600)
    if "poison-eats" in words:
        blocks = []
        while len(blocks) < 60:
            blocks.append(b"x" * 10_000_000)
        time.sleep(3_600)
    if "poison-kills" in words:
        os.kill(os.getpid(), 9)
    if "held-up" in words:  # Until the test lets go, so that it can catch a child at work.
        gate = Path(os.environ["FAULT_GATE"])
        if gate.exists():
            gate.with_name(f"busy-{os.getpid()}").touch()
        while gate.exists():
            time.sleep(0.05)


def _on_event(event, arguments):
    if event == "open" and isinstance(arguments[0], bytes):
        misbehave(os.fsdecode(os.path.basename(arguments[0])))
    elif event == "word_embedder.embed":
        misbehave(arguments[0])


if "dropdex_workers.worker" in sys.orig_argv:
    sys.addaudithook(_on_event)
