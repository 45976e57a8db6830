"""Runs the watcher and its HTTP server for `dropdex watch`, and restarts them when that is needed."""

import logging
import sys
import time
from collections.abc import Callable
from threading import Event

from dropdex import embedders
from dropdex.api.local import LocalBackend
from dropdex.config import logs
from dropdex.config.loader import LiveSettings
from dropdex.config.settings import Settings
from dropdex.errors import Problem, UsageError
from dropdex.ledger import keyvalue
from dropdex.model.results.alert_kinds import AlertCause, AlertKind
from dropdex.status import NO_CHANNEL
from dropdex.web import owner, server
from dropdex_workers.messaging.broker import Broker
from dropdex_workers.runtime.clock import Clock
from dropdex_workers.runtime.context import WatcherContext
from dropdex_workers.runtime.restart import Handover, restart, take_handover, wait_for_settings
from dropdex_workers.watcher.notifier import send_without_ledger
from dropdex_workers.watcher.startup import open_ledger, take_lock
from dropdex_workers.watcher.watcher import Watcher

_SWAP_SECONDS = 2  # A deployment may move the project folder away just before it moves a new one in.


def run(load: Callable[[], Settings], stopping: Event, *, supervised: bool) -> None:
    handover = take_handover()
    logs.start("text")
    settings = wait_for_settings(load, handover, stopping) if handover else load()
    logs.start(settings.log_format)
    if settings.embedder and not handover:
        embedders.describe(settings)
    with take_lock(settings, "up" if supervised else "watch", stopping):
        live = LiveSettings(settings, skip_empty=True)
        if (newer := live.current()).state != settings.state:  # It was edited during the wait for the lock.
            restart(Handover(had_settings_file=True))
        settings, damage = newer, handover.damage if handover else None
        earlier = owner.load(settings.state)
        ledger = open_ledger(settings, check=True, damage=damage)
        context = WatcherContext(live, ledger, Clock(), is_daemon=True)
        watcher = Watcher(context, Broker(settings), has_own_worker=supervised, follow_events=True)
        web, listen_problem = _start_server(LocalBackend(live, ledger), handover)
        with watcher.running():
            with ledger.transaction() as db:
                keyvalue.ADDRESS.set(db, web.address)
            page = f"Status page: {web.address} (`dropdex open` signs you in)"
            logs.log("watching", f"Watching {settings.knowledge}. {page}", address=web.address)
            is_new = not earlier or earlier.token != web.sign_in.token
            if is_new and sys.stderr.isatty():  # Anything else may be a log.
                print(f"\nSign in to the status page: {web.sign_in.link}\n", file=sys.stderr, flush=True)
            if not settings.channels:
                logs.log(NO_CHANNEL.code, str(NO_CHANNEL), logging.WARNING)
            if listen_problem:
                context.open_alert(listen_problem, AlertCause.LISTEN, paths=())
            while not stopping.wait(0.5) and not watcher.must_restart:
                if listen_problem and server.can_listen(settings):
                    break
            web.stop()
    if not stopping.is_set():
        _check_project_folder(live.current())
        logs.log("restarting", "The watcher restarts.", logging.WARNING)
        damage = context.damage.problem.message if context.damage else None
        restart(
            Handover(
                had_settings_file=bool(live.current().file_stamp),
                listened_on=web.bound,
                damage=damage,
            )
        )


def _start_server(project: LocalBackend, handover: Handover | None) -> tuple[server.Server, Problem | None]:
    """A wrong `listen` stops a watcher that a person starts. A restarted one keeps running, on its old address."""
    try:
        return server.start(project, restarted=handover is not None), None
    except UsageError as error:
        if handover is None:
            raise
        web = server.start_elsewhere(project, handover.listened_on)
        message = f"{error.problem.message} It serves {web.address} instead."
        return web, Problem(AlertKind.BAD_SETTINGS, message, error.problem.remedy)


def _check_project_folder(settings: Settings) -> None:
    if not settings.root.is_dir():
        time.sleep(_SWAP_SECONDS)
    if not settings.root.is_dir():
        message = f"The project folder {settings.root} was renamed or removed, so the watcher has stopped."
        remedy = "Start dropdex again in the folder's new place."
        send_without_ledger(settings, Problem(AlertKind.FOLDER_MISSING, message, remedy))
        raise UsageError("no_project", message, remedy)
