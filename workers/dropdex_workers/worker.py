"""One life of a worker: a Celery prefork pool, and a thread that watches over its children.

Whatever goes wrong, it says so and exits, and its supervisor starts a new one. A pool that has lost
a child may hang on that child's lock while it still looks alive, so it is never mended in place.
"""

import logging
import mmap
import os
import shutil
import signal
import socket
import sys
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, NoReturn

import psutil
from billiard.process import current_process
from billiard.util import get_temp_dir
from celery.signals import worker_process_init
from celery.worker.state import requests as held_jobs

from dropdex import __version__, logs, readers, state
from dropdex.errors import DropdexError, Problem, Unavailable, UsageError
from dropdex.logs import log
from dropdex.redaction import describe
from dropdex.settings import Settings
from dropdex.settings_file import LiveSettings, load_settings
from dropdex_workers import jobs
from dropdex_workers.broker import Broker, queue_name
from dropdex_workers.capacity import default_workers
from dropdex_workers.messages import (
    Announcement,
    Done,
    EmbedJob,
    Farewell,
    Job,
    Part,
    Parts,
    Pulse,
    ReadJob,
    Started,
)
from dropdex_workers.processes import die_with_parent, stop_on_signals
from dropdex_workers.supervisor import joined_marker

PULSE_SECONDS = 1.5
_STOPPED_SECONDS = 10
_STUCK_SECONDS = 15  # So long a job may be held while no child works.

_CAUSES = {
    "crashed": "A worker child died",
    "timed_out": "A job made no progress",
    "out_of_memory": "A job used too much memory",
    "stuck": "The worker's children take no jobs",
    "rewired": "The settings have changed",
}


class Worker:
    def __init__(
        self, settings: LiveSettings, started_with: Settings, broker: Broker, project_id: str, seat: str
    ) -> None:
        self._started_with = started_with
        self._settings, self._broker, self._project_id, self._seat = settings, broker, project_id, seat
        self._id = uuid.uuid4().hex[:12]
        self._slots = started_with.workers or default_workers()
        # Shared with the children: for each, when its job runs out of time, and how much memory it may use.
        self._limits = memoryview(mmap.mmap(-1, self._slots * 16)).cast("d")
        self._stopped_since: dict[int, float] = {}
        self._idle_with: tuple[list[str], float] = [], 0
        self._results: str | None = None
        self._has_folder = False

    def run(self, stopping: threading.Event) -> NoReturn:
        parent = os.getpid()
        self._broker.define("dropdex.read", ReadJob, self._read)
        self._broker.define("dropdex.embed", EmbedJob, self._embed)
        worker_process_init.connect(lambda **_: _adopt(parent), weak=False)

        def ready(_: object) -> None:  # Threads start only now, after the fork.
            self._children = list(controller.pool._pool._pool)
            shutil.rmtree(get_temp_dir(), ignore_errors=True)  # billiard leaves it to an orderly exit.
            threading.Thread(target=self._look_for_folder, daemon=True).start()
            threading.Thread(target=self._watch, args=(stopping,), daemon=True).start()

        queue = queue_name(self._project_id, "worker", self._id)
        controller = self._broker.worker(
            queue, pool_cls="prefork", concurrency=self._slots, ready_callback=ready
        )
        # Celery would wait for running jobs, whose reports have nowhere to go.
        controller.stop = controller.terminate = lambda *_, **__: os._exit(1)
        controller.start()
        os._exit(1)

    def _read(self, job: ReadJob) -> None:
        with self._running(job) as done:
            parts: list[Part] = done["parts"]
            for part in jobs.read(job, self._settings(), lambda: self._extend(job)):
                parts.append(part)
                size = sum(len(chunk.text) + 80 for part in parts for chunk in part.chunks)
                if size > jobs.PART_CHARACTERS / 2 or not part.ends:
                    self._broker.report(job.reply_to, Parts(self._id, job.id, parts))
                    parts.clear()

    def _embed(self, job: EmbedJob) -> None:
        with self._running(job) as done:
            done["vectors"] = jobs.embed(job, self._settings())

    @contextmanager
    def _running(self, job: Job) -> Iterator[dict[str, Any]]:
        began, slot = time.monotonic(), current_process().index
        done: dict[str, Any] = {"parts": []}
        self._broker.report(job.reply_to, Started(self._id, job.id, os.getpid()))
        self._limits[2 * slot + 1] = job.memory_mb
        self._extend(job)
        try:
            yield done
        except DropdexError as error:
            if error.problem.code == "broker_unreachable":
                return  # The lease runs out, and the job is sent again.
            done["problem"] = error.problem
        except MemoryError:
            os._exit(1)  # As if the kernel had killed it: the job is tried alone, and then its file fails.
        except Exception as error:
            log("job_error", "A job failed.", logging.ERROR, trace=True)
            done["problem"] = Problem(
                "embedder_unavailable", f"A job failed: {describe(error)}.", "See the worker's log."
            )
        finally:
            self._limits[2 * slot] = 0
        self._broker.report(job.reply_to, Done(self._id, job.id, time.monotonic() - began, **done))

    def _extend(self, job: Job) -> None:
        self._limits[2 * current_process().index] = time.monotonic() + job.seconds

    def _pause(self) -> float:
        """Seconds between looks: shortest while no watcher is known, and longest with no job."""
        if not self._results:
            return 0.02
        return 0.25 if held_jobs else 0.5

    def _watch(self, stopping: threading.Event) -> NoReturn:
        farewell, pulsed = Farewell(self._id), 0.0
        try:
            while not stopping.wait(self._pause()):
                due = time.monotonic() - pulsed >= PULSE_SECONDS
                if fault := self._fault(thorough=due):
                    farewell = fault
                    log("worker_restarts", f"{_CAUSES[fault.cause]}; the worker restarts.", logging.WARNING)
                    break
                if due or not self._results:
                    self._pulse()
                    pulsed = time.monotonic()
            if self._results:
                self._broker.report(self._results, farewell)
        except Unavailable as error:
            log("worker_cut_off", error.problem.message, logging.WARNING)
        except Exception:
            log(
                "worker_error", "The worker met an unexpected error, and restarts.", logging.ERROR, trace=True
            )
        for child in self._children:
            with suppress(OSError):
                if child.exitcode is None:
                    os.kill(child.pid, signal.SIGKILL)
                    os.waitpid(child.pid, 0)
        os._exit(0)

    def _fault(self, thorough: bool) -> Farewell | None:
        now = time.monotonic()
        if _rewired(self._started_with, self._settings()):
            return Farewell(self._id, None, "rewired")
        for child in self._children:
            deadline, memory_mb = self._limits[2 * child.index : 2 * child.index + 2]
            if child.exitcode is not None:
                return Farewell(self._id, child.pid, "crashed")
            if deadline and now > deadline:
                return Farewell(self._id, child.pid, "timed_out")
            with suppress(psutil.Error):
                if deadline and psutil.Process(child.pid).memory_info().rss > memory_mb * 1e6:
                    return Farewell(self._id, child.pid, "out_of_memory")
                if thorough and psutil.Process(child.pid).status() != psutil.STATUS_STOPPED:
                    self._stopped_since.pop(child.pid, None)
                elif thorough and now - self._stopped_since.setdefault(child.pid, now) > _STOPPED_SECONDS:
                    return Farewell(self._id, child.pid, "crashed")
        # A child that was killed before this thread began has been replaced, and may have left its lock held.
        idle_with = [] if any(self._limits[::2]) else list(held_jobs)
        if not idle_with or idle_with != self._idle_with[0]:
            self._idle_with = idle_with, now
        return Farewell(self._id, None, "stuck") if now - self._idle_with[1] > _STUCK_SECONDS else None

    def _pulse(self) -> None:
        """Report to the watcher, if one runs: no messages pile up for one that does not."""
        found = self._broker.announcements(self._project_id)
        if (own := state.project_id(self._settings().state)) and own != self._project_id:
            raise Unavailable("other_project", "The project here has a state folder now; joining that.", "")
        if not found:
            self._results = None
            time.sleep(0.1)
            return
        self._results = found[0].results
        label = f"{socket.gethostname()}:{os.getppid()}"
        pulse = Pulse(
            self._id,
            self._seat,
            label,
            __version__,
            self._slots,
            self._has_folder,
            readers.ocr_installed(),
            list(held_jobs),
        )
        self._broker.report(self._results, pulse)
        with suppress(OSError):
            joined_marker().touch()

    def _look_for_folder(self) -> None:
        """In a thread of its own, since a share may hang."""
        while True:
            self._has_folder = os.path.isdir(self._settings().knowledge)
            time.sleep(2)


def _rewired(before: Settings, now: Settings) -> bool:
    """Whether a setting has changed that only a new worker would follow."""
    keys = ("workers", "broker_url", "state_dir", "knowledge_dir", "project", "log_format")
    return any(getattr(before, key) != getattr(now, key) for key in keys)


def _adopt(parent: int) -> None:
    die_with_parent(parent)
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)


def choose(found: list[Announcement], own_id: str | None, name: str | None) -> str | None:
    """The project to work for: the one whose state folder is here, the one named, or the only one."""
    if own_id:
        return own_id
    matching = [watcher for watcher in found if name in (None, watcher.name, watcher.project_id)]
    if len(matching) > 1:
        names = ", ".join(sorted(f"{watcher.name} ({watcher.project_id})" for watcher in matching))
        raise UsageError(
            "which_project",
            f"Several projects use this broker: {names}.",
            "Name one in DROPDEX_PROJECT, or give its id.",
        )
    return matching[0].project_id if matching else None


def _find_project(live: LiveSettings, settings: Settings, broker: Broker, stopping: threading.Event) -> str:
    said = None
    while not stopping.is_set() and not _rewired(settings, live()):
        own_id = state.project_id(settings.state)
        try:
            if project_id := choose(broker.announcements(own_id), own_id, settings.project):
                return project_id
            waiting = "No watcher is on the broker yet; waiting for one."
        except Unavailable as error:
            waiting = f"{error.problem.message} Waiting for it."
        if waiting != said:
            log("worker_waits", said := waiting)
        stopping.wait(0.5)
    sys.exit(0)


def main(root: str, seat: str, level: str) -> None:
    die_with_parent()
    stopping = stop_on_signals()
    try:
        live = LiveSettings(settings := load_settings(root))
        logs.start(settings.log_format, int(level))
        broker = Broker(settings)
        Worker(live, settings, broker, _find_project(live, settings, broker, stopping), seat).run(stopping)
    except UsageError as error:
        log(error.problem.code, str(error), logging.ERROR)
        sys.exit(2)


if __name__ == "__main__":
    main(*sys.argv[1:])
