"""Search tells the watcher which provisional files it returns, so that they are embedded first.

Each request is an empty file in the state folder, named by the file's id. A row in the ledger would make search
wait for the watcher's transactions.
"""

import os
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from dropdex.ledger import provisional
from dropdex.ledger.database import Ledger


def embed_first(ledger: Ledger, paths: Collection[str]) -> None:
    """It takes no lock. Where the state folder is read-only, the files only keep their place in the queue."""
    if paths:
        file_ids = ledger.read(lambda db: provisional.ids(db, paths))
        with suppress(OSError):
            for file_id in file_ids:
                (_folder(ledger) / str(file_id)).touch()


def take(ledger: Ledger) -> set[int]:
    """The files asked for since the last call. Only the watcher calls this, so its user owns the folder."""
    folder = _folder(ledger)
    folder.mkdir(exist_ok=True)
    names = [name for name in os.listdir(folder) if name.isdecimal()]
    for name in names:
        (folder / name).unlink()
    return set(map(int, names))


def _folder(ledger: Ledger) -> Path:
    return ledger.path.with_name("embed-first")
