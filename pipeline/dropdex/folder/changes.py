"""Compares a scan with the ledger. All work comes from this difference."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from dropdex import chunking, readers
from dropdex.config.settings import ReaderSettings
from dropdex.embedders import Pin
from dropdex.errors import Problem
from dropdex.folder.scan import Entry, ScanResult, is_unreachable

MASS_DELETE_FILES = 20
MASS_DELETE_SECONDS = 600
"""Removals within this time count as one deletion. An unused version is kept this long, in case it was moved."""


@dataclass(frozen=True, slots=True)
class KnownFile:
    """A file as the ledger last saw it."""

    path: str
    stamp: str
    origin: str
    size: int
    version: int | None
    recipe: str | None
    format: str | None
    had_problems: bool
    problem: Problem | None  # Why it has no version.


@dataclass(frozen=True)
class Changes:
    changed: dict[bytes, Entry]  # New, edited, or to be read by another recipe.
    reread: set[bytes]  # Of `changed`: those of which only the recipe has changed.
    recheck: dict[bytes, Entry]  # Unchanged, but it could not be opened, or its origin is not recorded yet.
    gone: set[bytes]
    unreachable: dict[bytes, str]  # Files below these count as neither changed nor gone.
    made_up_inodes: bool  # Some file system here gives an unchanged file a new inode.


def recipe(pin: Pin, reading: ReaderSettings, path: str, format: str | None, had_problems: bool) -> str:
    """Everything apart from a file's bytes that decides its chunks."""
    return f"{chunking.REVISION}/{pin.chunking_key}/{readers.recipe(path, format, had_problems, reading)}"


def compare(
    found: ScanResult,
    known: Mapping[bytes, KnownFile],
    pin: Pin | None,
    reading: ReaderSettings,
    *,
    made_up_inodes: bool,
) -> Changes:
    """Without a pin, only stamps are compared, not recipes."""
    changed: dict[bytes, Entry] = {}
    reread: set[bytes] = set()
    recheck: dict[bytes, Entry] = {}
    other_origin: dict[bytes, Entry] = {}
    for name, entry in found.files.items():
        was = known.get(name)
        if was is None or was.stamp != entry.stamp:
            changed[name] = entry
            continue
        if was.origin != entry.origin and was.version:
            (other_origin if was.origin else recheck)[name] = entry
        if pin is None:
            continue
        if was.problem is None:
            if was.recipe != recipe(pin, reading, was.path, was.format, was.had_problems):
                changed[name] = entry
                reread.add(name)
        elif was.problem != (refusal := entry.problem or readers.refusal(was.path, entry.size, reading)):
            (recheck if was.problem.code == "unreadable" and not refusal else changed)[name] = entry
    replaced, made_up_inodes = _replaced(other_origin, known, made_up_inodes)
    changed |= replaced
    absent = known.keys() - found.files.keys()
    # A broken link that used to lead outside, to a file or a folder of files, usually means an unmounted share.
    above = (
        {name[:at] for name in absent for at, byte in enumerate(name) if byte == ord("/")}
        if found.broken
        else set()
    )
    away = [
        link
        for link, leaves in found.broken.items()
        if leaves and (link in above or (link in known and known[link].problem is None))
    ]
    unreachable = found.unreachable | dict.fromkeys(away, "The link's target is missing")
    changed = {name: entry for name, entry in changed.items() if name not in unreachable}
    gone = {name for name in absent if not is_unreachable(name, unreachable)}
    return Changes(changed, reread - replaced.keys(), recheck, gone, unreachable, made_up_inodes)


def _replaced(
    entries: dict[bytes, Entry], known: Mapping[bytes, KnownFile], made_up_inodes: bool
) -> tuple[dict[bytes, Entry], bool]:
    """Of files with an unchanged stamp and a changed origin, those that may be another file now.

    A file is replaced without a new ctime only when a link on its path is retargeted or a folder is renamed. So a
    new inode under unchanged folders was made up, as some shares do. Once that has been seen, a new inode counts
    only for a file that has the same stamp as one with other content.
    """
    replaced: dict[bytes, Entry] = {}
    new_inode: dict[bytes, Entry] = {}
    for name, entry in entries.items():
        inode, links, folders = map(str.__ne__, entry.origin.split(), known[name].origin.split())
        if links:
            replaced[name] = entry
        elif inode and folders:
            new_inode[name] = entry
        elif inode:
            made_up_inodes = True
    if made_up_inodes and new_inode:
        sharing = Counter(stamp for stamp, _ in {(file.stamp, file.version) for file in known.values()})
        new_inode = {name: entry for name, entry in new_inode.items() if sharing[entry.stamp] > 1}
    return replaced | new_inode, made_up_inodes


def lost(gone: Collection[bytes], present: Mapping[bytes, str], removed: Mapping[bytes, str]) -> set[bytes]:
    """The missing or recently removed files whose content is in no remaining file. The others were moved."""
    staying = {content for name, content in present.items() if name not in gone}
    missing = {**removed, **{name: present[name] for name in gone if name in present}}
    return {name for name, content in missing.items() if content not in staying}


def is_mass_delete(lost: int, before: int) -> bool:
    return lost >= MASS_DELETE_FILES and lost * 2 > before
