"""The embedded Chroma's socket. It lies in the state folder, where no other account can reach it."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

SCHEME = "unix:"
_MAX_PATH_BYTES = 103  # On macOS. Linux allows 107.


def socket_path(state: Path) -> Path:
    return state / "chroma.sock"


def socket_url(state: Path) -> str:
    return f"{SCHEME}{socket_path(state)}"


@contextmanager
def short_path(path: Path) -> Iterator[str]:
    """A name of the socket that is short enough for `bind` and `connect`, however deep its folder lies."""
    if len(os.fsencode(path)) <= _MAX_PATH_BYTES:
        yield str(path)
    elif sys.platform == "linux":
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            yield f"/proc/self/fd/{folder}/{path.name}"
        finally:
            os.close(folder)
    else:
        with tempfile.TemporaryDirectory(dir="/tmp") as private:  # TMPDIR may be long too.
            os.symlink(path.parent.absolute(), f"{private}/state")
            yield f"{private}/state/{path.name}"
