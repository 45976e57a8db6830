"""File system events, boiled down to names that are worth a look."""

import logging
import os
import threading
from typing import TYPE_CHECKING

from watchdog import events
from watchdog.observers import Observer

from dropdex.logs import log
from dropdex.redaction import describe

if TYPE_CHECKING:
    from collections.abc import Callable

    from watchdog.observers.api import BaseObserver

# Opens and closes without a write are left out: our own reads cause them.
_KINDS: list[type[events.FileSystemEvent]] = [
    *(events.FileCreatedEvent, events.FileModifiedEvent, events.FileAttribEvent, events.FileClosedEvent),
    *(events.FileMovedEvent, events.FileDeletedEvent, events.EventsLostEvent),
    *(events.DirCreatedEvent, events.DirAttribEvent, events.DirMovedEvent, events.DirDeletedEvent),
]


class Events(events.FileSystemEventHandler):
    def __init__(self, hint: "Callable[[bytes], None]") -> None:
        self._hint = hint
        self._root = b""
        self._observer: BaseObserver | None = None

    def follow(self, folder: os.PathLike[str]) -> None:
        """Start again on the folder as it is now: an observer whose root was replaced is silent for good."""
        if self._observer:
            threading.Thread(target=self._observer.stop, daemon=True).start()
        real = os.path.realpath(folder)
        self._root, self._observer = os.path.join(os.fsencode(real), b""), Observer()
        try:
            self._observer.schedule(self, real, recursive=True, event_filter=_KINDS)
            self._observer.start()
        except OSError as error:
            self._observer = None
            log(
                "no_events",
                f"No file events ({describe(error)}); changes are found by scans alone.",
                logging.WARNING,
            )

    def dispatch(self, event: events.FileSystemEvent) -> None:
        if isinstance(event, events.EventsLostEvent):
            self._hint(b"")
        for path in map(os.fsencode, filter(None, (event.src_path, event.dest_path))):
            if (path + b"/").startswith(self._root):
                self._hint(path[len(self._root) :])
