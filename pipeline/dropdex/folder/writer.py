"""The only code that changes knowledge/. It never follows symlinks, and writes each file atomically."""

import errno
import fcntl
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from io import BufferedReader
from pathlib import Path
from typing import NamedTuple

from dropdex.config import state_dir
from dropdex.config.settings import Settings
from dropdex.errors import DropdexError, Unavailable, UsageError
from dropdex.folder import scan
from dropdex.folder.scan import path_of

# The watcher ignores hidden files. Every write holds a lock, so one name is enough, and the next change removes a
# temporary file that a crash left behind.
_TEMP_NAME = b".dropdex-draft"
_MAX_SEGMENT_BYTES, _MAX_PATH_BYTES = 255, 1_000  # macOS limits a path to 1,024 bytes.


class Place(NamedTuple):
    """A name in an open folder."""

    folder: int
    name: bytes

    def stat(self) -> os.stat_result:
        return os.lstat(self.name, dir_fd=self.folder)

    def open(self) -> BufferedReader:
        return open(os.open(self.name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=self.folder), "rb")

    def chmod(self, mode: int) -> None:
        with suppress(OSError):  # Some shares have no permissions.
            os.chmod(self.name, mode, dir_fd=self.folder)

    def rename(self, to: "Place") -> None:
        os.replace(self.name, to.name, src_dir_fd=self.folder, dst_dir_fd=to.folder)

    def unlink(self) -> None:
        os.unlink(self.name, dir_fd=self.folder)


def link(place: Place, to: Path) -> bool:
    """Give the file a second name, which needs no space. If it has a third, an edit there would change both."""
    with suppress(OSError):
        if place.stat().st_nlink == 1:
            os.link(place.name, to, src_dir_fd=place.folder, follow_symlinks=False)
            return True
    return False


def check_unchanged(name: bytes, place: Place, before: os.stat_result) -> None:
    """Other programs do not take the write lock, so one may have saved the file while it was copied."""
    now = place.stat()
    if any(getattr(now, field) != getattr(before, field) for field in ("st_ino", "st_size", "st_mtime_ns")):
        message = f"Another program wrote to the file while {path_of(name)} was being changed."
        raise Unavailable("write_failed", message, "Try again when it has finished.")


@contextmanager
def write_lock(settings: Settings) -> Iterator[None]:
    """Take the lock that serializes changes to files, facts and proposals, across threads and processes."""
    if state_dir.project_id(settings.state) is None:
        state_dir.make_state(settings.state)
    with state_errors(settings):
        descriptor = os.open(settings.state / "facts.lock", os.O_RDWR | os.O_CREAT, 0o600)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        fcntl.flock(descriptor, fcntl.LOCK_UN)  # Closing is not enough if a forked child has the descriptor.
        os.close(descriptor)


@contextmanager
def state_errors(settings: Settings) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Unavailable(
            "state_unwritable",
            f"The state folder {settings.state} cannot be used: {error.strerror}.",
            "Free some disk space, give this user access, or connect to the watcher's URL.",
        ) from None


def check_watched(settings: Settings, path: str) -> None:
    """Reject a path that is too long, or that the watcher would ignore."""
    name = path.encode()
    if len(name) > _MAX_PATH_BYTES or max(map(len, name.split(b"/"))) > _MAX_SEGMENT_BYTES:
        raise UsageError("bad_scope", f"The path {path[:60]}… is too long for a file.", "Shorten it.")
    in_state_folder = (settings.knowledge / path).is_relative_to(settings.state)
    if in_state_folder or scan.is_ignored(name, settings):
        raise UsageError(
            "bad_scope",
            f"The watcher ignores {path}, so it would never be indexed.",
            "Avoid hidden names, names of temporary files, and names that match the `ignore` setting.",
        )


def resolve_name(settings: Settings, path: str, instead_of: bytes | None = None) -> bytes:
    """Return the path's name on disk. Existing folders keep their Unicode normalization form.

    `instead_of` is a file that is being renamed, so its own name may be spelt differently.
    """
    name = b""
    for segment in path.split("/"):
        parent, encoded = os.path.join(os.fsencode(settings.knowledge), name), segment.encode()
        exists = os.path.lexists(os.path.join(parent, encoded))
        with suppress(OSError):
            is_plain = segment.isascii() and "\\" not in segment  # A byte that is not UTF-8 is written \xff.
            if (exists or not is_plain) and encoded not in (listed := os.listdir(parent)):
                equivalent = [other for other in listed if path_of(other) == segment]
                respelt = instead_of and path_of(instead_of).casefold() == path.casefold()
                is_own = respelt and name == (instead_of or b"").rpartition(b"/")[0]
                # On a case-insensitive disk, "Asha" would open "asha".
                if exists and not equivalent and not is_own:
                    raise UsageError(
                        "bad_scope",
                        f"This disk treats {segment!r} in {path} as an existing name with a different spelling.",
                        "Use the existing spelling, or choose another name.",
                    )
                encoded = equivalent[0] if equivalent else encoded
        name = os.path.join(name, encoded)
    return name


def read(settings: Settings, name: bytes, max_bytes: int) -> bytes | None:
    """Read up to `max_bytes` of a file. Return None if it does not exist."""
    with file_errors(name), suppress(FileNotFoundError), open_parent(settings, name) as (parent, basename):
        descriptor = os.open(basename, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=parent)
        try:
            if not stat.S_ISREG(os.fstat(descriptor).st_mode):
                return b""
            with open(descriptor, "rb", closefd=False) as file:
                return file.read(max_bytes)
        finally:
            os.close(descriptor)
    return None


def write(settings: Settings, name: bytes, data: bytes) -> None:
    with file_errors(name), open_parent(settings, name, create=True) as (parent, basename):
        _write_atomically(parent, basename, data, 0o666)


def write_private(path: Path, data: bytes) -> None:
    """Atomically write a file in the state folder that only its owner can read."""
    path.parent.mkdir(mode=0o700, exist_ok=True)
    with state_dir.lock_folder(path.parent) as parent:
        _write_atomically(parent, os.fsencode(path.name), data, 0o600)


def delete(settings: Settings, name: bytes) -> bool:
    """Delete the file, and return whether it existed."""
    with file_errors(name), suppress(FileNotFoundError), open_parent(settings, name) as (parent, basename):
        _remove_temp_file(parent)
        os.unlink(basename, dir_fd=parent)
        sync_folder(parent)
        return True
    return False


def delete_private(path: Path) -> None:
    path.with_name(_TEMP_NAME.decode()).unlink(missing_ok=True)
    path.unlink(missing_ok=True)


def _remove_temp_file(parent: int) -> None:
    with suppress(FileNotFoundError):
        os.unlink(_TEMP_NAME, dir_fd=parent)


def _write_atomically(parent: int, basename: bytes, data: bytes, mode: int) -> None:
    _remove_temp_file(parent)
    try:
        with open(_TEMP_NAME, "xb", opener=partial(os.open, mode=mode, dir_fd=parent)) as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        os.replace(_TEMP_NAME, basename, src_dir_fd=parent, dst_dir_fd=parent)
    finally:
        _remove_temp_file(parent)
    sync_folder(parent)


def sync_folder(descriptor: int) -> None:
    with suppress(OSError):  # Some shares cannot sync a folder.
        os.fsync(descriptor)


@contextmanager
def open_parent(settings: Settings, name: bytes, create: bool = False) -> Iterator[Place]:
    """Open the file's parent folder one segment at a time, so that no symlink is followed."""
    try:
        descriptor = os.open(settings.knowledge, os.O_RDONLY | os.O_DIRECTORY)
    except OSError as error:
        raise Unavailable(
            "folder_missing",
            f"The knowledge folder cannot be opened: {error.strerror}.",
            "Mount or create it, or correct knowledge_dir.",
        ) from None
    try:
        *segments, basename = name.split(b"/")
        for count, segment in enumerate(segments, 1):
            inner = _open_subfolder(descriptor, segment, path_of(b"/".join(segments[:count])), create)
            os.close(descriptor)
            descriptor = inner
        yield Place(descriptor, basename)
    finally:
        os.close(descriptor)


def _open_subfolder(parent: int, segment: bytes, path: str, create: bool) -> int:
    if create:
        with suppress(FileExistsError):
            os.mkdir(segment, dir_fd=parent)
            sync_folder(parent)
    if stat.S_ISLNK(os.lstat(segment, dir_fd=parent).st_mode):
        raise _symlink_error(path)
    return os.open(segment, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=parent)


def _symlink_error(path: str) -> UsageError:
    return UsageError(
        "bad_scope",
        f"{path} is a symbolic link, and dropdex does not write through links.",
        "Use a real folder, or change the link's target by hand.",
    )


@contextmanager
def file_errors(name: bytes) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise _to_dropdex_error(error, path_of(name)) from None


def _to_dropdex_error(error: OSError, path: str) -> DropdexError:
    message = f"{path} cannot be changed: {error.strerror}."
    if error.errno in (errno.EROFS, errno.EACCES, errno.EPERM):
        return UsageError(
            "folder_read_only",
            f"The knowledge folder is read-only here. {message}",
            "Mount it with write access, or let this user write to the scope's folder.",
        )
    if error.errno == errno.ELOOP:
        return _symlink_error(path)
    if error.errno in (errno.ENOTDIR, errno.EISDIR, errno.ENAMETOOLONG, errno.EINVAL, errno.EILSEQ):
        return UsageError("bad_scope", message, "Use a folder name that this disk allows as the scope.")
    return Unavailable("write_failed", message, "Check that the folder's disk is mounted and has free space.")
