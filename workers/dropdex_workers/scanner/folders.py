"""Records that a folder was renamed, before any file in it reaches the ledger under its new path."""

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress

from dropdex.config.settings import Settings
from dropdex.folder import renames
from dropdex.folder.identity import identity_of
from dropdex.folder.scan import path_of
from dropdex.ledger import Db, Ledger
from dropdex.ledger.pipeline import folder_renames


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
        if identities and (new := self._ledger.read(lambda db: folder_renames.earlier_paths(db, identities))):
            renames.record(settings.state, {earlier: path for path, earlier in new.items() if earlier})
            with self._ledger.transaction() as db:
                folder_renames.record(db, {path: identities[path] for path in new})
        if is_whole:
            self._recorded.clear()
        self._recorded.update(found)

    def record_moves(self, settings: Settings, db: Db, moves: Iterable[tuple[str, str]]) -> None:
        emptied = folder_renames.emptied_by(db, moves)
        known = {old: renames.followed(settings.state, [old]) for old in emptied}
        renames.record(settings.state, {old: new for old, new in emptied.items() if new not in known[old]})
