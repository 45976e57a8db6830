"""Streams a file into knowledge/. It is written under a hidden name, and renamed once it is complete."""

import errno
import filecmp
import os
import secrets
import shutil
import stat
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from dropdex.config.settings import Settings
from dropdex.errors import Unavailable, UsageError
from dropdex.folder import writer
from dropdex.folder.scan import path_of

_DRAFT_PREFIX = ".dropdex-upload-"  # The watcher ignores hidden files.
_ABANDONED_SECONDS = 3_600  # A draft that has not grown for this long was left by a crash.


def save(settings: Settings, name: bytes, pieces: Iterable[bytes], size: int | None, overwrite: bool) -> None:
    """If `size` is known, what can be refused is refused before any piece is read."""
    path, target = path_of(name), settings.knowledge / os.fsdecode(name)
    _check_size(settings, path, size or 0)
    existing = _existing(settings, name)
    if existing and not overwrite and size not in (None, existing.st_size):
        raise exists(path)
    # The draft must be on the target's disk, and an upload that fails must leave no new folder.
    nearest = next(filter(os.path.isdir, target.parents))
    with writer.file_errors(name), _draft(settings, nearest) as (folder, draft):
        with open(draft, "xb", opener=partial(os.open, mode=0o666, dir_fd=folder)) as file:
            _check_room(settings, path, nearest, size or 0)
            for piece in pieces:
                _check_size(settings, path, file.tell() + len(piece))
                file.write(piece)
            file.flush()
            os.fsync(file.fileno())
        with writer.write_lock(settings):
            if existing := _existing(settings, name):
                if filecmp.cmp(nearest / draft, target, shallow=False):
                    return  # A repeated upload, as after a lost response, changes nothing.
                if not overwrite:
                    raise exists(path)
                with suppress(OSError):  # Some shares have no permissions.
                    os.chmod(draft, existing.st_mode & 0o666, dir_fd=folder)
            with writer.open_parent(settings, name, create=True) as (parent, basename):
                os.replace(draft, basename, src_dir_fd=folder, dst_dir_fd=parent)
                writer.sync_folder(parent)


def exists(path: str) -> UsageError:
    return UsageError(
        "file_exists", f"{path} is there already, with other content.", "Overwrite it, or use another name."
    )


def _existing(settings: Settings, name: bytes) -> os.stat_result | None:
    with (
        writer.file_errors(name),
        suppress(FileNotFoundError),
        writer.open_parent(settings, name) as (parent, basename),
    ):
        found = os.lstat(basename, dir_fd=parent)
        if stat.S_ISREG(found.st_mode):
            return found
        if stat.S_ISLNK(found.st_mode):
            raise OSError(errno.ELOOP, "")
        message = f"{path_of(name)} is a {'folder' if stat.S_ISDIR(found.st_mode) else 'special file'}."
        raise UsageError("bad_scope", message, "End the path with the name of a file, such as hr/policy.pdf.")
    return None


@contextmanager
def _draft(settings: Settings, where: Path) -> Iterator[tuple[int, str]]:
    """The open folder, and a new name in it. A file of that name is removed afterwards."""
    draft = _DRAFT_PREFIX + secrets.token_hex(8)
    with writer.open_parent(settings, os.fsencode(where.relative_to(settings.knowledge) / draft)) as opened:
        folder = opened[0]
        for other in os.listdir(folder):
            if other.startswith(_DRAFT_PREFIX):
                with suppress(OSError):
                    if time.time() - os.lstat(other, dir_fd=folder).st_mtime > _ABANDONED_SECONDS:
                        os.unlink(other, dir_fd=folder)
        try:
            yield folder, draft
        finally:
            with suppress(OSError):
                os.unlink(draft, dir_fd=folder)


def _check_size(settings: Settings, path: str, size: int) -> None:
    if size > settings.limits.file_mb * 1e6:
        message = f"{path} is larger than {settings.limits.file_mb:g} MB."
        raise UsageError("too_large", message, "Split it, or raise file_mb under [limits] in dropdex.toml.")


def _check_room(settings: Settings, path: str, folder: Path, size: int) -> None:
    """The state folder is often on the same disk, and indexing stops when that is nearly full."""
    disk = shutil.disk_usage(folder)
    if disk.total and disk.free - size < settings.limits.free_disk_mb * 1e6:  # Some shares report no size.
        message = (
            f"{path} was not saved: the knowledge folder's disk has only {disk.free / 1e6:,.0f} MB free."
        )
        raise Unavailable("write_failed", message, "Free some space on it.")
