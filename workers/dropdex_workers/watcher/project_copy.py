"""Gives a copy of a project its own id. With its original's id, it would take over its collection and workers."""

import logging
import os
import socket
from contextlib import closing, suppress
from pathlib import Path

import msgspec

from dropdex.config import state_dir
from dropdex.config.logs import log
from dropdex.errors import DropdexError
from dropdex.folder.writer import write_private
from dropdex.ledger import Ledger, keyvalue
from dropdex.ledger.keyvalue import Home
from dropdex.ledger.pipeline import indexes

_FILE = "home"


def separate_from_original(state: Path) -> Home:
    """Change the id if it belongs to another state folder, and record that it belongs to this one.

    The caller must hold the project's lock.
    """
    before, here = _recorded(state), _home(state)
    if before and before.project_id == here.project_id and is_copy(before, here):
        state_dir.renew_project_id(state)
        here = _home(state)
        log(
            "project_copied",
            f"This project is a copy of the one in {os.fsdecode(before.path)} on {before.host}, so it has a new "
            f"id, {here.project_id}. If it replaces that one, you can delete the collections "
            f"{indexes.collection_prefix(before.project_id)}* from a Chroma at chroma_url.",
            logging.WARNING,
        )
    with suppress(OSError):  # A watcher must start on a full disk, to send the alert.
        write_private(state / _FILE, msgspec.json.encode(here))
    return here


def is_copy(before: Home, here: Home) -> bool:
    """False for a folder that was moved, mounted in a new container, or restored at its old place."""
    if before.machine and here.machine and before.machine != here.machine:  # A cloned disk keeps its inodes.
        return True
    with suppress(OSError):
        original = Path(os.fsdecode(before.path))
        if state_dir.project_id(original) == here.project_id and not os.path.samefile(original, here.path):
            return True
    return before.inode != here.inode and (before.host, before.path) != (here.host, here.path)


def _home(state: Path) -> Home:
    machine = ""
    with suppress(OSError, ValueError):  # macOS and most containers have none.
        machine = Path("/etc/machine-id").read_text().strip()
    project_id, path = state_dir.project_id(state) or "", os.fsencode(state.resolve())
    return Home(project_id, machine, socket.gethostname(), path, state.stat().st_ino)


def _recorded(state: Path) -> Home | None:
    """It is in two places, because a backup has only the ledger, and a copy may have lost its ledger."""
    with suppress(OSError, ValueError, msgspec.DecodeError):
        return msgspec.json.decode((state / _FILE).read_bytes(), type=Home)
    with suppress(DropdexError), closing(Ledger(state)) as ledger:
        return ledger.read(keyvalue.HOME.get)
    return None
