"""Starts a worker: finds the project to work for, and then runs the pool."""

import logging
import os
import sys
import threading

from dropdex.config import logs, state_dir
from dropdex.config.loader import LiveSettings, load_settings
from dropdex.config.logs import log
from dropdex.config.settings import Settings
from dropdex.errors import Unavailable, UsageError
from dropdex_workers.messaging.broker import Broker
from dropdex_workers.messaging.messages import Announcement
from dropdex_workers.runtime.processes import die_with_parent, stop_on_signals
from dropdex_workers.worker.pool import Worker, needs_restart


def main(root: str, supervisor: str, log_level: str) -> None:
    die_with_parent()
    stopping = stop_on_signals()
    _wait_for_folder(root, int(log_level), stopping)
    try:
        live = LiveSettings(settings := load_settings(root))
        logs.start(settings.log_format, int(log_level))
        broker = Broker(settings)
        project_id = _wait_for_project(live, settings, broker, stopping)
        Worker(live, settings, broker, project_id, supervisor).run(stopping)
    except UsageError as error:
        log(error.problem.code, str(error), logging.ERROR)
        sys.exit(2)


def _wait_for_folder(root: str, log_level: int, stopping: threading.Event) -> None:
    """If the worker exited instead, its supervisor would start it again every few seconds."""
    if os.path.isdir(root):
        return
    logs.start(os.environ.get("DROPDEX_LOG_FORMAT", "text"), log_level)
    message = f"The project folder {root} is gone. Put it back, or restart dropdex where it is now."
    log("worker_waits", message, logging.WARNING)
    while not os.path.isdir(root):
        if stopping.wait(0.5):
            sys.exit(0)


def _wait_for_project(
    live: LiveSettings, settings: Settings, broker: Broker, stopping: threading.Event
) -> str:
    """The project whose state folder is here, or else the one that the settings name, or else the only one."""
    logged = None
    while not stopping.is_set() and not needs_restart(settings, live.current()):
        own_id = state_dir.project_id(settings.state)
        try:
            found = broker.announcements(own_id)
            if project_id := own_id or _choose(found, settings.project):
                broker.probe(project_id)
                return project_id
            message = "No watcher is on the broker yet; waiting for one."
        except Unavailable as error:
            message = str(error)
        if message != logged:
            log("worker_waits", logged := message)
        stopping.wait(0.5)
    sys.exit(0)


def _choose(found: list[Announcement], name: str | None) -> str | None:
    matching = [watcher for watcher in found if name in (None, watcher.name, watcher.project_id)]
    if len(matching) > 1:
        names = ", ".join(sorted(f"{watcher.name} ({watcher.project_id})" for watcher in matching))
        raise UsageError(
            "which_project",
            f"Several projects use this broker: {names}.",
            "Set DROPDEX_PROJECT to the name or the id of one.",
        )
    return matching[0].project_id if matching else None


if __name__ == "__main__":
    main(*sys.argv[1:])
