"""Saves, moves, removes and restores a document. Whatever a change takes from the folder goes to the trash first."""

import errno
import hashlib
import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import nullcontext, suppress
from functools import partial

from dropdex.config.settings import Settings
from dropdex.errors import UsageError
from dropdex.folder import drafts, trash, writer
from dropdex.folder.scan import path_of
from dropdex.folder.writer import Place
from dropdex.model.results.trash import TrashedFile

_PIECE_BYTES = 1 << 20


def save(settings: Settings, name: bytes, pieces: Iterable[bytes], size: int | None, overwrite: bool) -> None:
    """If `size` is known, what can be refused is refused before any piece is read."""
    _check_size(settings, name, size or 0)
    there = existing(settings, name)
    if there and not overwrite and size not in (None, there.st_size):
        raise _exists(name)
    with (
        writer.file_errors(name),
        drafts.written(settings, name, _limited(settings, name, pieces), size or 0) as draft,
        writer.write_lock(settings),
    ):
        if there := existing(settings, name):
            draft.chmod(there.st_mode & 0o666)
        _put(settings, draft, name, overwrite)


def move(settings: Settings, source: bytes, target: bytes, overwrite: bool) -> None:
    """The caller holds the write lock, as for `remove` and `restore`."""
    with writer.file_errors(source), writer.open_parent(settings, source) as place:
        folder, _, new_name = target.rpartition(b"/")
        there = existing(settings, target)
        is_same = there and os.path.samestat(there, place.stat()) and folder == source.rpartition(b"/")[0]
        if is_same and os.fsdecode(new_name) not in os.listdir(place.folder):
            place.rename(Place(place.folder, new_name))  # Only its case changes, on a disk that ignores case.
        elif there and not overwrite:
            raise _exists(target)
        elif not _relocate(settings, place, target, overwrite):
            remove(settings, source)  # The target has these bytes already.
        writer.sync_folder(place.folder)


def remove(settings: Settings, name: bytes) -> TrashedFile:
    with writer.file_errors(name), writer.open_parent(settings, name) as place:
        with trash.keeping(settings, name, place, "removed") as kept:
            place.unlink()
        writer.sync_folder(place.folder)
        return kept


def restore(settings: Settings, name: bytes, note: trash.Note) -> None:
    with writer.file_errors(name), trash.opened(settings, note.file.id) as kept:
        kept.chmod(note.mode)
        _relocate(settings, kept, name, overwrite=True)
    trash.discard(settings, note.file.id)


def existing(settings: Settings, name: bytes) -> os.stat_result | None:
    """Raises an error if something other than a file has the name."""
    with writer.file_errors(name), suppress(FileNotFoundError), writer.open_parent(settings, name) as place:
        found = place.stat()
        if stat.S_ISREG(found.st_mode):
            return found
        if stat.S_ISLNK(found.st_mode):
            raise OSError(errno.ELOOP, "")
        message = f"{path_of(name)} is a {'folder' if stat.S_ISDIR(found.st_mode) else 'special file'}."
        raise UsageError("bad_scope", message, "End the path with the name of a file, such as hr/policy.pdf.")
    return None


def _put(settings: Settings, new: Place, name: bytes, overwrite: bool) -> bool:
    """Rename the file to `name`. If that has the same bytes, as after a repeated upload, only return False."""
    there = existing(settings, name)
    with writer.open_parent(settings, name, create=True) as target:
        if there and there.st_size == new.stat().st_size and _digest(new) == _digest(target):
            return False
        if there and not overwrite:
            raise _exists(name)
        with trash.keeping(settings, name, target, "overwritten") if there else nullcontext():
            new.rename(target)
        writer.sync_folder(target.folder)
    return True


def _relocate(settings: Settings, source: Place, name: bytes, overwrite: bool) -> bool:
    """`_put`, from any file system. The source goes only once its copy is in place."""
    try:
        return _put(settings, source, name, overwrite)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
    before = source.stat()
    with (
        source.open() as file,
        drafts.written(settings, name, iter(partial(file.read, _PIECE_BYTES), b""), before.st_size) as draft,
    ):
        draft.chmod(before.st_mode & 0o777)
        with suppress(OSError):
            os.utime(draft.name, ns=(before.st_atime_ns, before.st_mtime_ns), dir_fd=draft.folder)
        writer.check_unchanged(name, source, before)
        _put(settings, draft, name, overwrite)
    writer.check_unchanged(name, source, before)
    source.unlink()
    return True


def _digest(place: Place) -> bytes:
    with place.open() as file:
        return hashlib.file_digest(file, "sha256").digest()


def _exists(name: bytes) -> UsageError:
    return UsageError(
        "file_exists", f"{path_of(name)} is there already.", "Overwrite it, or use another name."
    )


def _limited(settings: Settings, name: bytes, pieces: Iterable[bytes]) -> Iterator[bytes]:
    size = 0
    for piece in pieces:
        _check_size(settings, name, size := size + len(piece))
        yield piece


def _check_size(settings: Settings, name: bytes, size: int) -> None:
    if size > settings.limits.file_mb * 1e6:
        message = f"{path_of(name)} is larger than {settings.limits.file_mb:g} MB."
        raise UsageError("too_large", message, "Split it, or raise file_mb under [limits] in dropdex.toml.")
