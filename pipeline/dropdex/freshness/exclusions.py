"""Checks what a view excludes against the folder. A wrong name would hide nothing, so it is an error."""

import os
from collections.abc import Callable, Container
from functools import partial

from dropdex.config.settings import Settings
from dropdex.errors import UsageError
from dropdex.folder import renames, timeouts, writer
from dropdex.ledger import Ledger
from dropdex.ledger.answers import coverage
from dropdex.ledger.pipeline import indexes
from dropdex.model.paths.scopes import parse_scopes, unknown_exclude


def excluded(settings: Settings, ledger: Ledger, exclude: tuple[str, ...]) -> tuple[str, ...]:
    """The scopes, and the present paths of the folders that once had one of their names."""
    with ledger.snapshot() as db:
        index = indexes.live(db)
        empty = coverage.scopes_without(db, index.id, exclude, skipped=True, facts=True) if index else exclude
    # The key is what a hang is remembered by, so that one view's hung share does not affect the others.
    key, job = exclude[0].encode(), partial(_missing, settings, exclude, set(empty))
    missing = timeouts.run_each(settings, {key: job}, timeouts.FILE_SECONDS).get(key)
    # Where the folder cannot be seen, the ledger decides.
    if unknown := empty if missing is None else missing:
        raise unknown_exclude(unknown[0])
    renamed = renames.followed(settings.state, exclude)
    return (parse_scopes([*exclude, *renamed]) or ()) if renamed else exclude


def _missing(
    settings: Settings, exclude: tuple[str, ...], unrecorded: Container[str], progress: Callable[[], None]
) -> list[str] | None:
    """The scopes that name nothing, or None if the knowledge folder is missing or empty, as when it is unmounted."""
    missing = []
    for scope in exclude:
        progress()
        if not _exists(settings, scope, scope not in unrecorded):
            missing.append(scope)
    try:
        return missing if not missing or os.listdir(settings.knowledge) else None
    except OSError:
        return None


def _exists(settings: Settings, scope: str, is_recorded: bool) -> bool:
    try:
        # The ledger vouches for the spelling, on a disk that ignores letter case.
        name = scope.encode() if is_recorded and scope.isascii() else writer.resolve_name(settings, scope)
        os.lstat(os.path.join(os.fsencode(settings.knowledge), name))
    except (FileNotFoundError, NotADirectoryError, UsageError):
        return False
    except OSError:
        return is_recorded
    return True
