"""The facts that are saved: as the ledger has them, which touches no folder, or as their files do."""

import os
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

from dropdex import folder
from dropdex.changes import MASS_DELETE_FILES
from dropdex.errors import Unavailable, Unreadable, UsageError
from dropdex.facts import front_matter, reader, writing
from dropdex.facts.fact import Fact, place
from dropdex.facts.front_matter import Fields
from dropdex.folder import path_of
from dropdex.ledger import Ledger, alerts, facts, files
from dropdex.reports import moment
from dropdex.scopes import FACTS_FOLDER, Scopes, within
from dropdex.settings import Settings


@dataclass(frozen=True)
class File:
    name: bytes
    content: str
    fact: Fact | None  # None if it does not parse.


def from_row(row: facts.Row) -> Fact:
    return _from_details(row.path, row.details, row.stamp)


def load(settings: Settings, name: bytes) -> File | None:
    """The file as it is now, or None if there is none."""
    if (data := writing.read(settings, name, front_matter.MAX_BYTES + 1)) is None:
        return None
    with suppress(Unreadable, OSError):
        content = reader.decode(data)
        stamp = folder.Entry.of(os.lstat(os.path.join(os.fsencode(settings.knowledge), name))).stamp
        return File(name, content, _fact(path_of(name), front_matter.parse(content), stamp))
    return File(name, "", None)


def exists(settings: Settings, name: bytes) -> bool:
    return os.path.lexists(settings.knowledge / os.fsdecode(name))


def in_scope(settings: Settings, ledger: Ledger, scope: str) -> Iterable[tuple[bytes, Fact]]:
    """Each fact in this very scope, with its name. Only files that the ledger is behind on are read."""
    home = writing.spell(settings, f"{scope}/{FACTS_FOLDER}")
    with ledger.snapshot() as db:
        known = {row.name: row for row in facts.live(db, (path_of(home),))}
    for name, entry in sorted(folder.survey(settings, home).files.items()):
        if name.rpartition(b"/")[0] != home or not place(path_of(name)) or entry.problem:
            continue
        if (row := known.get(name)) and row.stamp == entry.stamp and not row.stale:
            yield name, from_row(row)
        else:
            with suppress(UsageError):  # A link, or a file that is not ours to read.
                if (file := load(settings, name)) and file.fact:
                    yield name, file.fact


def names(settings: Settings, ledger: Ledger, scopes: Scopes, id: str | None = None) -> list[bytes]:
    """The fact files in the scopes, or those with the id, whether or not they have been indexed."""

    def wanted(candidates: Iterable[bytes]) -> set[bytes]:
        places = ((name, place(path_of(name))) for name in candidates)
        return {name for name, at in places if at and id in (None, at[1]) and within(path_of(name), scopes)}

    with ledger.snapshot() as db:
        found = wanted(facts.names(db, scopes))
    if id is None or not any(exists(settings, name) for name in found):
        for under in [writing.spell(settings, scope) for scope in scopes] if scopes else [b""]:
            found |= wanted(folder.survey(settings, under).files)
    # A link inside the folder shows one file under two names, of which the direct one will do.
    root = os.path.realpath(os.fsencode(settings.knowledge))
    direct = {os.path.join(root, name): name for name in found}
    return sorted({direct.get(_real(settings, name), name) for name in found})


def remove(settings: Settings, ledger: Ledger, doomed: Sequence[bytes]) -> None:
    """Delete the files, and stop them answering. One that cannot go does not save the others."""
    refusal: Exception | None = None
    # The watcher never sees enough of them gone at once to take it for an accident.
    for start in range(0, len(doomed), step := MASS_DELETE_FILES // 2):
        gone = []
        for name in doomed[start : start + step]:
            with ledger.snapshot() as db:
                twins = facts.twins(db, name)
            try:
                if not writing.delete(settings, name):
                    check_mounted(settings, ledger, name)
                real = _real(settings, name)
                gone += [name, *(twin for twin in twins if _real(settings, twin) == real)]
            except (UsageError, Unavailable) as error:
                refusal = refusal or error
        with ledger.transaction() as db:
            files.remove(db, gone, time.time(), confirmed=True)
    if refusal:
        raise refusal


def check_mounted(settings: Settings, ledger: Ledger, name: bytes) -> None:
    """A write to the empty folder that a missing share leaves would be lost, and a delete would be none."""
    with ledger.snapshot() as db:
        missing = next((row for row in alerts.select(db) if row.kind == "folder_missing"), None)
    if missing:
        nearest = next(filter(os.path.isdir, (settings.knowledge / os.fsdecode(name)).parents))
        if not nearest.is_relative_to(settings.knowledge) or not any(nearest.iterdir()):
            message = f"{path_of(name)} is in a part of the knowledge folder that is missing."
            raise Unavailable("folder_missing", message, missing.problem.remedy)


def _real(settings: Settings, name: bytes) -> bytes:
    parent, last = os.path.split(os.path.join(os.fsencode(settings.knowledge), name))
    return os.path.join(os.path.realpath(parent), last)


@lru_cache(maxsize=20_000)  # Each recall goes through all the facts of its scopes.
def _from_details(path: str, details: str, stamp: str) -> Fact:
    return _fact(path, reader.from_details(details), stamp)


def _fact(path: str, fields: Fields, stamp: str) -> Fact:
    scope, id = place(path) or ("", "")
    if "time" not in fields:  # Written by hand, and as old as its file.
        modified = stamp.split(":")[1:2] or ["0"]
        fields["time"] = moment(min(max(0, int(modified[0]) / 1e9), time.time()))
    return Fact(id=id, scope=scope, state="saved", **fields)
