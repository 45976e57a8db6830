"""Loads saved facts from the ledger or from their files, and deletes fact files."""

import os
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

from dropdex.config.settings import Settings
from dropdex.errors import Unavailable, Unreadable, UsageError
from dropdex.folder import scan, writer
from dropdex.folder.changes import MASS_DELETE_FILES
from dropdex.folder.scan import path_of
from dropdex.ledger import Ledger, alerts
from dropdex.ledger.answers import facts
from dropdex.ledger.pipeline import files
from dropdex.model.paths.scopes import FACTS_FOLDER, Scopes, within
from dropdex.model.results.facts import Fact, parse_fact_path
from dropdex.model.results.reports import to_datetime
from dropdex.readers.fact import decode, from_details, front_matter, without_secrets
from dropdex.readers.fact.front_matter import Fields


@dataclass(frozen=True)
class FactFile:
    name: bytes
    content: str
    fact: Fact | None  # With its secrets masked. None if it does not parse.


def from_row(row: facts.StoredFact) -> Fact:
    return _from_details(row.path, row.details, row.stamp)


def load(settings: Settings, name: bytes) -> FactFile | None:
    """Read the file from disk. Return None if it does not exist."""
    if (data := writer.read(settings, name, front_matter.MAX_BYTES + 1)) is None:
        return None
    with suppress(Unreadable, OSError):
        content = decode(data)
        stamp = scan.Entry.of(os.lstat(os.path.join(os.fsencode(settings.knowledge), name))).stamp
        fields, _ = without_secrets(front_matter.parse(content), path_of(name), settings.reading)
        return FactFile(name, content, _fact(path_of(name), fields, stamp))
    return FactFile(name, "", None)


def exists(settings: Settings, name: bytes) -> bool:
    return os.path.lexists(settings.knowledge / os.fsdecode(name))


def in_scope(settings: Settings, ledger: Ledger, scope: str) -> Iterable[tuple[bytes, Fact]]:
    """Yield (name, fact) for this scope, without sub-scopes. Read only files that changed since indexing."""
    facts_folder = writer.resolve_name(settings, f"{scope}/{FACTS_FOLDER}")
    with ledger.snapshot() as db:
        indexed = {row.name: row for row in facts.live(db, (path_of(facts_folder),))}
    for name, entry in sorted(scan.scan_folder(settings, facts_folder).files.items()):
        if name.rpartition(b"/")[0] != facts_folder or not parse_fact_path(path_of(name)) or entry.problem:
            continue
        if (row := indexed.get(name)) and row.stamp == entry.stamp and not row.stale:
            yield name, from_row(row)
        else:
            with suppress(UsageError):  # A symlink, or a file that we may not read.
                if (file := load(settings, name)) and file.fact:
                    yield name, file.fact


def names(settings: Settings, ledger: Ledger, scopes: Scopes, id: str | None = None) -> list[bytes]:
    """List the fact files in the scopes, indexed or not. With `id`, list only those that have this id."""

    def wanted(candidates: Iterable[bytes]) -> set[bytes]:
        names = (name for name in candidates if within(path_of(name), scopes))
        return {name for name in names if (key := parse_fact_path(path_of(name))) and id in (None, key[1])}

    with ledger.snapshot() as db:
        found = wanted(facts.names(db, scopes))
    if id is None or not any(exists(settings, name) for name in found):
        for folder in [writer.resolve_name(settings, scope) for scope in scopes] if scopes else [b""]:
            found |= wanted(scan.scan_folder(settings, folder).files)
    # A symlink inside the folder gives one file two names. Keep only the real one.
    root = os.path.realpath(os.fsencode(settings.knowledge))
    direct = {os.path.join(root, name): name for name in found}
    return sorted({direct.get(_real_path(settings, name), name) for name in found})


def remove(settings: Settings, ledger: Ledger, to_delete: Sequence[bytes]) -> None:
    """Delete the files and their ledger entries. Try every file, then raise the first error."""
    first_error: Exception | None = None
    # Delete in small batches, so that the watcher's mass-deletion guard is not triggered.
    for start in range(0, len(to_delete), step := MASS_DELETE_FILES // 2):
        removed = []
        for name in to_delete[start : start + step]:
            with ledger.snapshot() as db:
                copies = facts.copies(db, name)
            try:
                if not writer.delete(settings, name):
                    check_mounted(settings, ledger, name)
                real = _real_path(settings, name)
                removed += [name, *(copy for copy in copies if _real_path(settings, copy) == real)]
            except (UsageError, Unavailable) as error:
                first_error = first_error or error
        with ledger.transaction() as db:
            files.remove(db, removed, time.time(), confirmed=True)
    if first_error:
        raise first_error


def check_mounted(settings: Settings, ledger: Ledger, name: bytes) -> None:
    """Refuse to change an unmounted share: a write would be lost, and a delete would do nothing."""
    with ledger.snapshot() as db:
        missing = next((row for row in alerts.select(db) if row.kind == "folder_missing"), None)
    if missing:
        nearest = next(filter(os.path.isdir, (settings.knowledge / os.fsdecode(name)).parents))
        if not nearest.is_relative_to(settings.knowledge) or not any(nearest.iterdir()):
            message = f"{path_of(name)} is in a part of the knowledge folder that is missing."
            raise Unavailable("folder_missing", message, missing.problem.remedy)


def _real_path(settings: Settings, name: bytes) -> bytes:
    parent, last = os.path.split(os.path.join(os.fsencode(settings.knowledge), name))
    return os.path.join(os.path.realpath(parent), last)


@lru_cache(maxsize=20_000)  # Cached, because each recall loads every fact in its scopes.
def _from_details(path: str, details: str, stamp: str) -> Fact:
    return _fact(path, from_details(details), stamp)


def _fact(path: str, fields: Fields, stamp: str) -> Fact:
    scope, id = parse_fact_path(path) or ("", "")
    if "time" not in fields:  # A hand-written fact with no `time` uses the file's modification time.
        modified = stamp.split(":")[1:2] or ["0"]
        fields["time"] = to_datetime(min(max(0, int(modified[0]) / 1e9), time.time()))
    return Fact(id=id, scope=scope, state="saved", **fields)
