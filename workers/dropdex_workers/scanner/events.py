"""Turns file system events into the names that need a scan."""

import errno
import logging
import os
import threading
from typing import TYPE_CHECKING

from watchdog import events
from watchdog.observers import Observer

from dropdex.config.logs import log, log_recurring
from dropdex.text.redaction import describe_error

if TYPE_CHECKING:
    from collections.abc import Callable

    from watchdog.observers.api import BaseObserver

# Open and close events without a write are left out, because our own reads cause them.
_KINDS: list[type[events.FileSystemEvent]] = [
    *(events.FileCreatedEvent, events.FileModifiedEvent, events.FileAttribEvent, events.FileClosedEvent),
    *(events.FileMovedEvent, events.FileDeletedEvent, events.EventsLostEvent),
    *(events.DirCreatedEvent, events.DirAttribEvent, events.DirMovedEvent, events.DirDeletedEvent),
]
_SYSCTL = "Raise fs.inotify.{} with sysctl, and restart dropdex."
_REMEDIES: dict[int | None, str] = {
    errno.ENOSPC: _SYSCTL.format("max_user_watches"),
    errno.EMFILE: _SYSCTL.format("max_user_instances"),
}


def _no_events(folder: str, error: OSError) -> str:
    remedy = _REMEDIES.get(error.errno, "Lower scan_seconds to find them sooner.")
    return f"No file events for {folder} ({describe_error(error)}), so only periodic scans find its changes. {remedy}"


def _log_unwatched_folder(record: logging.LogRecord) -> bool:
    """If a limit keeps watchdog from watching a new folder, it raises nothing, and only logs a warning."""
    match record.args:
        case (bytes() as folder, OSError() as error):
            log_recurring("no_events", _no_events(os.fsdecode(folder), error), key=error.errno)
        case (bytes() as folder,) if record.exc_info and isinstance(cause := record.exc_info[1], OSError):
            log_recurring("no_events", _no_events(os.fsdecode(folder), cause), key=cause.errno)
        case _:
            return record.levelno >= logging.ERROR
    return False


class EventHandler(events.FileSystemEventHandler):
    def __init__(self, mark_dirty: "Callable[[bytes], None]") -> None:
        self._mark_dirty = mark_dirty
        self._root = b""
        self._observer: BaseObserver | None = None
        inotify = logging.getLogger("watchdog.observers.inotify")
        inotify.setLevel(logging.WARNING)
        inotify.addFilter(_log_unwatched_folder)

    def follow(self, folder: os.PathLike[str]) -> None:
        """Start a new observer. One whose folder was deleted or replaced never gets another event."""
        if self._observer:
            threading.Thread(target=self._observer.stop, daemon=True).start()
        real = os.path.realpath(folder)
        self._root, self._observer = os.path.join(os.fsencode(real), b""), Observer()
        try:
            self._observer.schedule(self, real, recursive=True, event_filter=_KINDS)
            self._observer.start()
        except OSError as error:
            self._observer.stop()  # It may already hold an inotify instance.
            self._observer = None
            log("no_events", _no_events(real, error), logging.WARNING)

    def dispatch(self, event: events.FileSystemEvent) -> None:
        if isinstance(event, events.EventsLostEvent):
            log_recurring(
                "events_lost",
                "File events came faster than they could be read, so the whole folder is scanned. "
                "If this happens often on Linux, raise fs.inotify.max_queued_events with sysctl.",
            )
            self._mark_dirty(b"")
        for path in map(os.fsencode, filter(None, (event.src_path, event.dest_path))):
            if (path + b"/").startswith(self._root):
                self._mark_dirty(path[len(self._root) :])
