"""Records which folder is at each path, before any file in it reaches the ledger."""

import os
from collections.abc import Mapping
from contextlib import suppress

from dropdex.config.settings import Settings
from dropdex.folder.identity import identity_of
from dropdex.folder.scan import path_of
from dropdex.ledger import Ledger, folders


class FolderRecorder:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._recorded: dict[bytes, tuple[int, int]] = {}

    def record(self, settings: Settings, found: Mapping[bytes, tuple[int, int]], *, is_whole: bool) -> None:
        """`found` has each folder's inode and ctime. While these stay the same, it is the same folder."""
        identities = {}
        for name, _ in found.items() - self._recorded.items():
            with suppress(OSError):
                identity = identity_of(os.path.join(os.fsencode(settings.knowledge), name))
                if identity.created_at:  # An inode alone may be that of a deleted folder.
                    identities[path_of(name)] = identity.lasting
        if identities and (new := self._ledger.read(lambda db: folders.unrecorded(db, identities))):
            with self._ledger.transaction() as db:
                folders.record(db, new)
        if is_whole:
            self._recorded.clear()
        self._recorded.update(found)
