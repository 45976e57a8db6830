"""The only code that changes knowledge/. It follows no link, and writes each file whole or not at all."""

import errno
import fcntl
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from dropdex import folder, state
from dropdex.errors import DropdexError, Unavailable, UsageError
from dropdex.folder import path_of
from dropdex.settings import Settings

# Hidden from the watcher. One name will do under the lock, and the next change clears what a crash left.
_DRAFT = b".dropdex-draft"
_LONGEST_SEGMENT, _LONGEST_PATH = 255, 1_000  # Bytes. macOS takes no path of over 1,024.


@contextmanager
def turn(settings: Settings) -> Iterator[None]:
    """Be the one thread, in any process, that changes facts or proposals."""
    if state.project_id(settings.state) is None:
        state.make_state(settings.state)
    with in_state(settings):
        descriptor = os.open(settings.state / "facts.lock", os.O_RDWR | os.O_CREAT, 0o600)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        fcntl.flock(descriptor, fcntl.LOCK_UN)  # A child that was forked meanwhile shares the lock.
        os.close(descriptor)


@contextmanager
def in_state(settings: Settings) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Unavailable(
            "state_unwritable",
            f"The state folder {settings.state} cannot be used: {error.strerror}.",
            "Make room or give this user access, or connect to the watcher's URL.",
        ) from None


def check_watched(settings: Settings, path: str) -> None:
    """Refuse a path that the watcher would pass over."""
    name = path.encode()
    if len(name) > _LONGEST_PATH or max(map(len, name.split(b"/"))) > _LONGEST_SEGMENT:
        raise UsageError("bad_scope", f"The path {path[:60]}… is too long for a file.", "Shorten it.")
    in_state_folder = (settings.knowledge / path).is_relative_to(settings.state)
    if in_state_folder or folder.is_ignored(name, settings):
        raise UsageError(
            "bad_scope",
            f"The watcher ignores {path}, so it would never be indexed.",
            "Use names that are not hidden, not those of temporary files, and not under `ignore`.",
        )


def spell(settings: Settings, path: str) -> bytes:
    """The name for a path. A folder that is there keeps its spelling, in whichever Unicode form."""
    name = b""
    for segment in path.split("/"):
        parent, spelt = os.path.join(os.fsencode(settings.knowledge), name), segment.encode()
        opens = os.path.lexists(os.path.join(parent, spelt))
        with suppress(OSError):
            if (opens or not segment.isascii()) and spelt not in (listed := os.listdir(parent)):
                same = [other for other in listed if path_of(other) == segment]
                if opens and not same:  # Where the disk ignores case, customer/Asha opens customer/asha.
                    raise UsageError(
                        "bad_scope",
                        f"This disk takes {segment!r} in {path} for a name that is spelt differently.",
                        "Spell it as that one is, or choose another.",
                    )
                spelt = same[0] if same else spelt
        name = os.path.join(name, spelt)
    return name


def read(settings: Settings, name: bytes, most: int) -> bytes | None:
    """The first `most` bytes of a file, or None if nothing has that name."""
    with _translated(name), suppress(FileNotFoundError), _parent(settings, name) as (parent, last):
        descriptor = os.open(last, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=parent)
        try:
            if not stat.S_ISREG(os.fstat(descriptor).st_mode):
                return b""
            with open(descriptor, "rb", closefd=False) as file:
                return file.read(most)
        finally:
            os.close(descriptor)
    return None


def write(settings: Settings, name: bytes, data: bytes) -> None:
    with _translated(name), _parent(settings, name, make=True) as (parent, last):
        _replace(parent, last, data, 0o666)


def write_private(path: Path, data: bytes) -> None:
    """The same for a file of the state folder."""
    path.parent.mkdir(mode=0o700, exist_ok=True)
    parent = os.open(path.parent, os.O_RDONLY | os.O_DIRECTORY)
    try:
        _replace(parent, os.fsencode(path.name), data, 0o600)
    finally:
        os.close(parent)


def delete(settings: Settings, name: bytes) -> bool:
    """Whether the file was there."""
    with _translated(name), suppress(FileNotFoundError), _parent(settings, name) as (parent, last):
        _clear_draft(parent)
        os.unlink(last, dir_fd=parent)
        _flush(parent)
        return True
    return False


def delete_private(path: Path) -> None:
    path.with_name(_DRAFT.decode()).unlink(missing_ok=True)
    path.unlink(missing_ok=True)


def _clear_draft(parent: int) -> None:
    with suppress(FileNotFoundError):
        os.unlink(_DRAFT, dir_fd=parent)


def _replace(parent: int, last: bytes, data: bytes, mode: int) -> None:
    _clear_draft(parent)
    try:
        with open(os.open(_DRAFT, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode, dir_fd=parent), "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        os.replace(_DRAFT, last, src_dir_fd=parent, dst_dir_fd=parent)
    finally:
        _clear_draft(parent)
    _flush(parent)


def _flush(descriptor: int) -> None:
    with suppress(OSError):  # Some shares cannot sync a folder.
        os.fsync(descriptor)


@contextmanager
def _parent(settings: Settings, name: bytes, make: bool = False) -> Iterator[tuple[int, bytes]]:
    """The open folder that holds the name, reached a segment at a time so that no link can slip in."""
    try:
        descriptor = os.open(settings.knowledge, os.O_RDONLY | os.O_DIRECTORY)
    except OSError as error:
        raise Unavailable(
            "folder_missing",
            f"The knowledge folder cannot be opened: {error.strerror}.",
            "Mount or create it, or correct knowledge_dir.",
        ) from None
    try:
        *segments, last = name.split(b"/")
        for count, segment in enumerate(segments, 1):
            inner = _enter(descriptor, segment, path_of(b"/".join(segments[:count])), make)
            os.close(descriptor)
            descriptor = inner
        yield descriptor, last
    finally:
        os.close(descriptor)


def _enter(parent: int, segment: bytes, path: str, make: bool) -> int:
    if make:
        with suppress(FileExistsError):
            os.mkdir(segment, dir_fd=parent)
            _flush(parent)
    if stat.S_ISLNK(os.lstat(segment, dir_fd=parent).st_mode):
        raise _linked(path)
    return os.open(segment, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=parent)


def _linked(path: str) -> UsageError:
    return UsageError(
        "bad_scope",
        f"{path} is a link, and dropdex changes nothing through one.",
        "Use a folder of its own, or change the link's target by hand.",
    )


@contextmanager
def _translated(name: bytes) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise _explained(error, path_of(name)) from None


def _explained(error: OSError, path: str) -> DropdexError:
    message = f"{path} cannot be changed: {error.strerror}."
    if error.errno in (errno.EROFS, errno.EACCES, errno.EPERM):
        return UsageError(
            "folder_read_only",
            f"The knowledge folder is read-only here. {message}",
            "Mount it with write access, or let this user write to the scope's folder.",
        )
    if error.errno == errno.ELOOP:
        return _linked(path)
    if error.errno in (errno.ENOTDIR, errno.EISDIR, errno.ENAMETOOLONG, errno.EINVAL, errno.EILSEQ):
        return UsageError("bad_scope", message, "Name a folder as the scope, in words that this disk allows.")
    return Unavailable("write_failed", message, "Check that the folder's disk is mounted and has room.")
