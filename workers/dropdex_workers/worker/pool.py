"""A Celery prefork pool, and the thread that monitors its children and sends heartbeats.

On any fault the worker reports it and exits, and its supervisor starts a new one. The pool is never repaired
in place: after losing a child it may wait for ever on that child's lock, while it still looks alive.
"""

import gc
import logging
import os
import signal
import socket
import threading
import time
import uuid
from contextlib import suppress
from typing import NoReturn

from celery.signals import worker_process_init

from dropdex import readers
from dropdex.config import state_dir
from dropdex.config.loader import LiveSettings
from dropdex.config.logs import log
from dropdex.config.settings import Settings
from dropdex.errors import Unavailable
from dropdex.version import __version__
from dropdex_workers.messaging import celery_internals
from dropdex_workers.messaging.broker import Broker, queue_name
from dropdex_workers.messaging.celery_internals import PoolProcess, held_jobs
from dropdex_workers.messaging.messages import (
    READERS,
    EmbedJob,
    ExitCause,
    Heartbeat,
    ReadJob,
    Shutdown,
    Task,
)
from dropdex_workers.runtime.clock import IDLE_SECONDS, LONG_AGO
from dropdex_workers.runtime.processes import die_with_parent, joined_markers
from dropdex_workers.worker.capacity import default_workers
from dropdex_workers.worker.limits import CHECK_SECONDS, FaultDetector, JobLimits
from dropdex_workers.worker.proxies import copy_system_proxies
from dropdex_workers.worker.runner import JobRunner

_HEARTBEAT_SECONDS, _IDLE_HEARTBEAT_SECONDS = 1.5, 2
_RESTART_KEYS = ("workers", "broker_url", "state_dir", "knowledge_dir", "project", "log_format")

_MESSAGES = {
    ExitCause.CRASHED: "A worker child died",
    ExitCause.TIMED_OUT: "A job made no progress",
    ExitCause.OUT_OF_MEMORY: "A job used too much memory",
    ExitCause.STUCK: "The worker's children take no jobs",
    ExitCause.SETTINGS_CHANGED: "The settings have changed",
}


class Worker:
    def __init__(
        self, settings: LiveSettings, started_with: Settings, broker: Broker, project_id: str, supervisor: str
    ) -> None:
        self._settings, self._started_with, self._broker = settings, started_with, broker
        self._project_id, self._supervisor, self._id = project_id, supervisor, uuid.uuid4().hex[:12]
        self._slots = started_with.workers or default_workers()
        self._limits = JobLimits(self._slots)
        self._children: list[PoolProcess] = []
        self._results: str | None = None  # The watcher's queue, while one is running.
        self._has_folder = False
        self._busy_at = time.monotonic()

    def run(self, stopping: threading.Event) -> NoReturn:
        celery_internals.always_fork()
        copy_system_proxies()
        parent = os.getpid()
        runner = JobRunner(self._id, self._broker, self._settings, self._limits)
        self._broker.define(Task.READ, ReadJob, runner.read)
        self._broker.define(Task.EMBED, EmbedJob, runner.embed)
        worker_process_init.connect(lambda **_: _set_up_child(parent), weak=False)

        def ready(_: object) -> None:  # Threads must not start before the fork.
            self._children = celery_internals.pool_processes(controller)
            celery_internals.remove_temp_dir()
            threading.Thread(target=self._poll_folder, daemon=True).start()
            threading.Thread(target=self._monitor, args=(stopping,), daemon=True).start()

        queue = queue_name(self._project_id, "worker", self._id)
        controller = self._broker.worker(
            queue, pool_cls="prefork", concurrency=self._slots, ready_callback=ready
        )
        celery_internals.exit_instead_of_stopping(controller)
        controller.start()
        os._exit(1)

    def _monitor(self, stopping: threading.Event) -> NoReturn:
        shutdown, heartbeat_at = Shutdown(worker=self._id), LONG_AGO
        detector = FaultDetector(self._children, self._limits, time.monotonic())
        try:
            while not stopping.wait(self._poll_seconds()):
                if fault := self._find_fault(detector):
                    shutdown = Shutdown(worker=self._id, cause=fault[0], child=fault[1])
                    log(
                        "worker_restarts",
                        f"{_MESSAGES[shutdown.cause]}; the worker restarts.",
                        logging.WARNING,
                    )
                    break
                if time.monotonic() - heartbeat_at >= _HEARTBEAT_SECONDS or not self._results:
                    self._send_heartbeat()
                    heartbeat_at = time.monotonic()
            if self._results:
                self._broker.report(self._results, shutdown)
        except Unavailable as error:
            log("worker_cut_off", error.problem.message, logging.WARNING)
        except Exception:
            log(
                "worker_error", "The worker had an unexpected error, and restarts.", logging.ERROR, trace=True
            )
        logging.disable()  # Celery would log the end of each child as an error.
        for child in self._children:
            with suppress(OSError):
                if child.exitcode is None:
                    os.kill(child.pid, signal.SIGKILL)
                    os.waitpid(child.pid, 0)
        os._exit(0)

    def _poll_seconds(self) -> float:
        if not self._results:  # Join a watcher as soon as it appears.
            return 0.02
        if held_jobs():
            self._busy_at = time.monotonic()
            return CHECK_SECONDS / 2
        return _IDLE_HEARTBEAT_SECONDS if time.monotonic() - self._busy_at > IDLE_SECONDS else CHECK_SECONDS

    def _find_fault(self, detector: FaultDetector) -> tuple[ExitCause, int | None] | None:
        if needs_restart(self._started_with, self._settings.current()):
            return ExitCause.SETTINGS_CHANGED, None
        return detector.check(time.monotonic(), held_jobs())

    def _send_heartbeat(self) -> None:
        """It is sent only while a watcher is announced, so that no messages pile up in the broker."""
        found = self._broker.announcements(self._project_id)
        if (own := state_dir.project_id(self._settings.current().state)) and own != self._project_id:
            raise Unavailable(
                "other_project", "The state folder here has another project now; joining that.", ""
            )
        if not found:
            self._results = None
            time.sleep(0.1)
            return
        self._results = found[0].results
        heartbeat = Heartbeat(
            worker=self._id,
            supervisor=self._supervisor,
            label=f"{socket.gethostname()}:{os.getppid()}",
            release=__version__,
            readers=READERS,
            slots=self._slots,
            reads=self._has_folder,
            ocr=readers.ocr_installed(),
            jobs=held_jobs(),
        )
        self._broker.report(self._results, heartbeat)
        for marker in joined_markers():
            with suppress(OSError):
                marker.touch()

    def _poll_folder(self) -> None:
        """This has its own thread, because a share may hang."""
        while True:
            self._has_folder = os.path.isdir(self._settings.current().knowledge)
            time.sleep(2)


def needs_restart(before: Settings, now: Settings) -> bool:
    return any(getattr(before, key) != getattr(now, key) for key in _RESTART_KEYS)


def _set_up_child(parent: int) -> None:
    die_with_parent(parent)
    gc.set_threshold(20_000)  # At the usual 700, collections take 5% of the time of reading a PDF.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)
