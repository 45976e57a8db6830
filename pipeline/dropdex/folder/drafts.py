"""A file is written under a hidden name, and renamed once it is complete. Its writer locks it meanwhile."""

import fcntl
import os
import secrets
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial

from dropdex.config.settings import Settings
from dropdex.errors import DropdexError
from dropdex.folder import space, writer
from dropdex.folder.scan import DRAFT_PREFIX, path_of
from dropdex.folder.writer import Place

_ABANDONED_SECONDS = 3_600  # On a share without locks, a draft that has not grown for this long is abandoned.


@contextmanager
def written(settings: Settings, name: bytes, pieces: Iterable[bytes], size: int) -> Iterator[Place]:
    """A complete draft for the file `name`, which has at least `size` bytes. It is removed afterwards."""
    # The draft must be on the target's disk, and an upload that fails must leave no new folder.
    nearest = next(filter(os.path.isdir, (settings.knowledge / os.fsdecode(name)).parents))
    refusal = f"{path_of(name)} was not saved: the knowledge folder's disk"
    hidden = os.fsdecode(DRAFT_PREFIX) + secrets.token_hex(8)
    with (
        writer.open_parent(settings, os.fsencode(nearest.relative_to(settings.knowledge) / hidden)) as draft,
        open(draft.name, "xb", opener=partial(os.open, mode=0o666, dir_fd=draft.folder)) as file,
    ):
        try:
            with suppress(OSError):
                fcntl.flock(file, fcntl.LOCK_EX)
            space.check_room(settings.limits, nearest, size, refusal)
            for piece in pieces:
                space.check_room(settings.limits, nearest, len(piece), refusal)
                file.write(piece)
            file.flush()
            os.fsync(file.fileno())
            yield draft
        finally:
            with suppress(OSError):
                draft.unlink()


def remove_abandoned(settings: Settings, names: Iterable[bytes]) -> None:
    """Delete those of the drafts whose writer has died."""
    for name in names:
        with (
            suppress(OSError, DropdexError),
            writer.open_parent(settings, name) as draft,
            draft.open() as file,
        ):
            found = draft.stat()
            # An empty draft may be so new that its writer has not locked it yet.
            seconds = 0 if found.st_size else 1
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                continue
            except OSError:
                seconds = _ABANDONED_SECONDS
            if abs(time.time() - found.st_mtime) >= seconds:
                draft.unlink()
