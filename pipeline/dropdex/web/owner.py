"""The owner's token, which signs in to the status page. It lasts until dropdex is stopped.

An open page keeps sending its token to its address. If another program takes that address later, it gains nothing.
"""

import html
import os
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec

from dropdex.config import state_dir
from dropdex.folder.writer import write_private
from dropdex.web.tokens import new_token

_FILE_NAME = "owner.json"
_START_SECONDS = 60


@dataclass(frozen=True)
class SignIn:
    address: str
    token: str
    pid: int  # Of the watcher that accepts it.

    @property
    def link(self) -> str:
        return f"{self.address}/#token={self.token}"  # A browser does not send the fragment, so no proxy logs it.


def load(state: Path) -> SignIn | None:
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode((state / _FILE_NAME).read_bytes(), type=SignIn)
    return None


def of_running_watcher(state: Path) -> SignIn | None:
    """It waits for a watcher that is starting, and never gives the link of an earlier one."""
    deadline = time.monotonic() + _START_SECONDS
    while (watcher := state_dir.lock_owner(state)) and watcher.is_daemon and time.monotonic() < deadline:
        if (sign_in := load(state)) and sign_in.pid == watcher.pid:
            return sign_in
        time.sleep(0.1)
    return None


def issue(state: Path, address: str, *, restarted: bool) -> SignIn:
    """A watcher that restarted itself on the same address keeps the token, so that an open page stays signed in."""
    earlier = load(state) if restarted else None
    token = earlier.token if earlier and earlier.address == address else new_token()
    sign_in = SignIn(address, token, os.getpid())
    with suppress(OSError):  # On a full disk, the link on the terminal still works.
        if not earlier or earlier.token != token:
            (state / _FILE_NAME).unlink(missing_ok=True)
        write_private(state / _FILE_NAME, msgspec.json.encode(sign_in))
    return sign_in


def redirect_file(state: Path, sign_in: SignIn) -> Path:
    """A page that leads to the link. A browser is given this, since other accounts can read its command line."""
    link, path = html.escape(sign_in.link), state / "open.html"
    write_private(
        path, f'<meta http-equiv="refresh" content="0; url={link}"><a href="{link}">dropdex</a>'.encode()
    )
    return path
