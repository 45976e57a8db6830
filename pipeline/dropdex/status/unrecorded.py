"""What has happened in the folder, or in one part of it, that the ledger does not have yet."""

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from dropdex.config.loader import FILE_NAME
from dropdex.config.settings import Settings
from dropdex.folder.changes import Changes, compare
from dropdex.folder.mounts import unmounted
from dropdex.folder.scan import ScanResult, is_unreachable, path_of, scan_folder
from dropdex.folder.timeouts import SCAN_SECONDS, run_each, run_on_whole, scan_with_timeout, top_folder
from dropdex.ledger import Db, keyvalue
from dropdex.ledger.answers import file_states
from dropdex.ledger.pipeline import files
from dropdex.ledger.pipeline.indexes import Index


def look_at(settings: Settings, db: Db, index: Index | None, path: str | None, watched: bool) -> Changes:
    """Compare the ledger with the file or folder at `path`, or with everything. Nothing else is scanned."""
    if path is None:
        found, names = scan_with_timeout(settings), {b""}
    else:
        recorded = dict(file_states.reports(db, index.id, (path,))) if index else {}
        names = {b"/".join(name.split(b"/")[: path.count("/") + 1]) for name in recorded}
        found = _scan(settings, path, names, is_file=any(file.path == path for file in recorded.values()))
    known = {name: file for top in names if index for name, file in files.known(db, index.id, top).items()}
    watcher = keyvalue.WATCHER_STATUS.get(db) if watched else None
    # A running watcher may have other variables or another release than this process, so its recipes count.
    is_current = watcher and watcher.scanned_at > _settings_changed_at(settings)
    pin = index.pin if index and not is_current else None
    made_up_inodes = bool(keyvalue.MADE_UP_INODES.get(db))
    changes = compare(found, known, pin, settings.reading, made_up_inodes=made_up_inodes)
    if not changes.gone:
        return changes
    # The files of a share that is no longer mounted are unreachable, and not deleted.
    last = keyvalue.FOLDER_IDENTITY.get(db)
    away = run_on_whole(settings, lambda _: unmounted(settings, last, changes.gone)) or {}
    gone = {name for name in changes.gone if not is_unreachable(name, away)}
    return replace(changes, gone=gone, unreachable=changes.unreachable | away)


def _scan(settings: Settings, path: str, recorded: set[bytes], is_file: bool) -> ScanResult:
    def job(progress: Callable[[], None]) -> ScanResult:
        found = ScanResult()
        names = recorded if is_file else recorded | _spellings(settings, path)
        for name in names:
            part = scan_folder(settings, name, progress)
            found.files |= part.files
            found.unreachable |= part.unreachable
            found.broken |= part.broken
        return found

    key = top_folder(path.encode()) or path.encode()
    hung = dict.fromkeys(recorded or [key], f"It has not answered for {SCAN_SECONDS} s")
    return run_each(settings, {key: job}, SCAN_SECONDS).get(key) or ScanResult(unreachable=hung)


def _spellings(settings: Settings, path: str) -> set[bytes]:
    """The names on disk that have this path, in any Unicode form. A disk may ignore case, and a path does not."""
    names, root = {b""}, os.fsencode(settings.knowledge)
    for segment in path.split("/"):
        parents, names = names, set()
        for parent in parents:
            listed = [segment.encode()]  # If the folder cannot be listed, the scan says why.
            with suppress(OSError):
                listed = os.listdir(os.path.join(root, parent))
            names |= {os.path.join(parent, name) for name in listed if path_of(name) == segment}
    return names


def _settings_changed_at(settings: Settings) -> float:
    try:
        return (settings.root / FILE_NAME).stat().st_ctime
    except OSError:
        return 0
