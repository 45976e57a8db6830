"""What a search asks of the watcher: to embed a file first, or to scan it again.

Each request is an empty file in the state folder, named by the file's id. A row in the ledger would make search
wait for the watcher's transactions.
"""

import os
from collections.abc import Collection, Iterable
from contextlib import suppress
from enum import StrEnum

from dropdex.ledger.database import Ledger
from dropdex.ledger.pipeline import provisional


class Demand(StrEnum):
    EMBED_FIRST = "embed-first"
    RESCAN = "rescan"


def ask(ledger: Ledger, demand: Demand, file_ids: Iterable[int]) -> None:
    """It takes no lock. Where the state folder is read-only, the files only keep their place in the queue."""
    with suppress(OSError):
        for file_id in file_ids:
            (ledger.path.with_name(demand.value) / str(file_id)).touch()


def embed_first(ledger: Ledger, paths: Collection[str]) -> None:
    if paths:
        ask(ledger, Demand.EMBED_FIRST, ledger.read(lambda db: provisional.ids(db, paths)))


def take(ledger: Ledger, demand: Demand) -> set[int]:
    """The files asked for since the last call. Only the watcher calls this, so its user owns the folder."""
    folder = ledger.path.with_name(demand.value)
    folder.mkdir(exist_ok=True)
    names = [name for name in os.listdir(folder) if name.isdecimal()]
    for name in names:
        (folder / name).unlink()
    return set(map(int, names))
