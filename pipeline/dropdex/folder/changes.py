"""The difference between folder and ledger, from which all work is derived."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from dropdex import chunking, readers
from dropdex.embedders import Pin
from dropdex.errors import Problem
from dropdex.folder import Entry, Survey, is_hidden
from dropdex.settings import Reading

MASS_DELETE_FILES = 20
MASS_DELETE_SECONDS = 600
"""Removals this close together count as one loss. So long, too, an unused version is kept for a move."""


@dataclass(frozen=True, slots=True)
class Known:
    """A file as the ledger last saw it."""

    path: str
    stamp: str
    recipe: str | None
    format: str | None
    troubled: bool
    problem: Problem | None  # Why it has no version.


@dataclass(frozen=True)
class Changes:
    changed: dict[bytes, Entry]  # New, edited, or to be read by another recipe.
    unopened: dict[bytes, Entry]  # Unchanged since it could not be opened, and worth another try.
    gone: set[bytes]
    blind: dict[bytes, str]  # What lies below these is neither changed nor gone.


def recipe(pin: Pin, reading: Reading, path: str, format: str | None, troubled: bool) -> str:
    """All but the bytes that decides a file's chunks."""
    return f"{chunking.REVISION}/{pin.cutting}/{readers.recipe(path, format, troubled, reading)}"


def compare(found: Survey, known: Mapping[bytes, Known], pin: Pin | None, reading: Reading) -> Changes:
    """With no pin, a file differs only by its stamp, and not by how it would be read."""
    changed: dict[bytes, Entry] = {}
    unopened: dict[bytes, Entry] = {}
    for name, entry in found.files.items():
        was = known.get(name)
        if was is None or was.stamp != entry.stamp:
            changed[name] = entry
        elif pin is None:
            continue
        elif was.problem is None:
            if was.recipe != recipe(pin, reading, was.path, was.format, was.troubled):
                changed[name] = entry
        elif was.problem != (refusal := entry.problem or readers.refusal(was.path, entry.size, reading)):
            (unopened if was.problem.code == "unreadable" and not refusal else changed)[name] = entry
    absent = known.keys() - found.files.keys()
    # A link that once led to a folder of files, or to a file elsewhere, and now leads nowhere: a share is away.
    above = (
        {name[:at] for name in absent for at, byte in enumerate(name) if byte == ord("/")}
        if found.broken
        else set()
    )
    away = [
        link
        for link, leaves in found.broken.items()
        if link in above or (leaves and link in known and known[link].problem is None)
    ]
    blind = found.blind | dict.fromkeys(away, "The link's target is missing")
    changed = {name: entry for name, entry in changed.items() if name not in blind}
    gone = {name for name in absent if not is_hidden(name, blind)}
    return Changes(changed, unopened, gone, blind)


def lost(gone: Collection[bytes], present: Mapping[bytes, str], removed: Mapping[bytes, str]) -> set[bytes]:
    """Of the files that are gone or were lately removed, those whose content is in no file that stays."""
    staying = {content for name, content in present.items() if name not in gone}
    missing = {**removed, **{name: present[name] for name in gone if name in present}}
    return {name for name, content in missing.items() if content not in staying}


def is_mass_delete(lost: int, before: int) -> bool:
    return lost >= MASS_DELETE_FILES and lost * 2 > before
