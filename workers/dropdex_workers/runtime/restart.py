"""Restarts a watcher, and passes on what the new one must not forget."""

import logging
import os
import sys
import threading
from collections.abc import Callable
from typing import NoReturn

import msgspec

from dropdex.config.loader import missing_file
from dropdex.config.logs import log
from dropdex.config.settings import Settings
from dropdex.errors import UsageError

_VARIABLE = "DROPDEX_HANDOVER"


class Handover(msgspec.Struct, frozen=True, kw_only=True):
    """From a watcher or its supervisor to the next watcher, in an environment variable."""

    had_settings_file: bool = False
    listened_on: str | None = None
    damage: str | None = None  # Why the ledger must be replaced.

    def export(self) -> None:
        os.environ[_VARIABLE] = msgspec.json.encode(self).decode()


def take_handover() -> Handover | None:
    """None if a person started this process."""
    text = os.environ.pop(_VARIABLE, None)
    return msgspec.json.decode(text, type=Handover) if text else None


def restart(handover: Handover) -> NoReturn:
    """Run this command again in this process, which reliably ends every thread and connection."""
    sys.stdout.flush()
    handover.export()
    os.execv(sys.executable, [sys.executable, *sys.orig_argv[1:]])


def wait_for_settings(
    load: Callable[[], Settings], handover: Handover, stopping: threading.Event
) -> Settings:
    """A restarted watcher has lost the last good settings. It waits for valid ones, and never uses the defaults."""
    logged = None
    while True:
        try:
            settings = load()
            if handover.had_settings_file and not settings.file_stamp:
                raise missing_file(settings.root)
            return settings
        except UsageError as error:
            if error.problem.code == "no_project":
                raise
            if error.problem != logged:
                log(
                    "bad_settings",
                    f"{(logged := error.problem)} The watcher waits until then.",
                    logging.ERROR,
                )
        if stopping.wait(0.5):
            sys.exit(0)
