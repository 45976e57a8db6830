"""The watcher's contact with the broker: its announcement, the reports that come in, and whether it works."""

import queue
import time
import uuid
from collections.abc import Collection, Iterator
from contextlib import suppress

from dropdex.errors import Problem, Unavailable
from dropdex_workers.broker import Broker, queue_name
from dropdex_workers.messages import Announcement, AnyReport, Echo
from dropdex_workers.run import Run

_ECHO_SECONDS = 2
_DEAF_SECONDS = 8  # No echo for this long: the connection for reports is dead, whatever it thinks.
_TIDY_SECONDS = 60


class Contact:
    def __init__(self, run: Run, broker: Broker) -> None:
        self._run, self._broker = run, broker
        self.queue = queue_name(run.project_id, "results", uuid.uuid4().hex[:12])
        self._announcement = Announcement(run.project_id, run.settings().name, self.queue)
        self._inbox: queue.Queue[AnyReport] = queue.Queue(32)  # Bounded, so a backlog waits in the broker.
        self._echo_at = self._tidy_at = 0.0
        self.read_up_to = self._received_at = time.time()  # Every report from before then has been heard.
        self.fault: Problem | None = None
        self.failing_since = 0.0

    @property
    def confirmed(self) -> bool:
        """The last echo has come back."""
        return self.read_up_to == self._echo_at

    def listen(self) -> None:
        """The step of the thread that receives."""
        began = time.time()

        def take(report: AnyReport) -> None:
            self._inbox.put(report)
            self._received_at = time.time()
            self._run.work.set()

        def go_on() -> bool:
            quiet = time.time() - max(began, self._received_at)
            return not self._run.stopping.is_set() and quiet < _DEAF_SECONDS

        try:
            self._broker.receive(self.queue, take, go_on)
        except Unavailable as error:
            self.failed(error.problem)
            self._run.stopping.wait(0.5)

    def reports(self) -> Iterator[AnyReport]:
        """What the workers have said, as much as is due in one turn."""
        with suppress(queue.Empty):
            for _ in range(self._inbox.maxsize):
                if not isinstance(report := self._inbox.get_nowait(), Echo):
                    yield report
                    continue
                self.read_up_to = report.at
                if report.at > self.failing_since:
                    self.fault = None
            self._run.work.set()

    def keep_in_touch(self, now: float, in_use: Collection[str]) -> None:
        """Announce, send an echo, and drop the messages of watchers and workers that are gone."""
        if abs(now - self._echo_at) < (0.5 if self.fault else _ECHO_SECONDS):
            return
        unheard = self._echo_at - self._received_at > _DEAF_SECONDS and self._inbox.empty()
        if unheard and not self.fault:
            self.failed(self._broker.unreachable("messages sent to it do not come back").problem)
        self._echo_at = now
        if now >= self._tidy_at:
            self._broker.tidy(self._run.project_id, {self.queue, *in_use})
            self._tidy_at = now + _TIDY_SECONDS
        self._broker.announce(self._announcement)
        self._broker.report(self.queue, Echo("", now))

    def tidy_soon(self) -> None:
        self._tidy_at = 0

    def failed(self, problem: Problem) -> None:
        if not self.fault:
            self.failing_since = time.time()
        self.fault = problem
