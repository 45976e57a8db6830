"""Announces the watcher on the broker, and finds out whether the broker works by sending itself pings."""

import queue
from collections.abc import Collection, Iterator
from contextlib import suppress

from dropdex.errors import Problem
from dropdex_workers.messaging.broker import Broker
from dropdex_workers.messaging.messages import Announcement, AnyReport, Ping
from dropdex_workers.runtime.clock import LONG_AGO
from dropdex_workers.runtime.context import WatcherContext
from dropdex_workers.scheduler.receiver import SILENCE_SECONDS, Receiver

_PING_SECONDS, _OUTAGE_PING_SECONDS = 2, 0.5
_PURGE_SECONDS = 60


class BrokerMonitor:
    def __init__(self, context: WatcherContext, broker: Broker, receiver: Receiver) -> None:
        self._context, self._clock, self._broker, self._receiver = context, context.clock, broker, receiver
        self._announcement = Announcement(
            project_id=context.project_id, name=context.settings.name, results=receiver.queue
        )
        self.read_up_to = self._clock.monotonic()  # Every report sent before this time has been read.
        self.problem: Problem | None = None
        self.failing_since = LONG_AGO
        self._pinged_at = self._purge_at = LONG_AGO

    @property
    def confirmed(self) -> bool:
        """Whether the last ping has come back."""
        return self.read_up_to == self._pinged_at

    def reports(self) -> Iterator[AnyReport]:
        """The workers' reports that have arrived, up to one inbox full."""
        inbox = self._receiver.inbox
        with suppress(queue.Empty):
            for _ in range(inbox.maxsize):
                item = inbox.get_nowait()
                if isinstance(item, Problem):
                    self.failed(item)
                elif isinstance(item, Ping):
                    self.read_up_to = item.at
                    if item.at > self.failing_since:
                        self.problem = None
                else:
                    yield item
            self._context.wake_scheduler.set()  # There may be more.

    def ping(self, queues_in_use: Collection[str]) -> None:
        """When it is due: announce, send a ping, and purge the queues of watchers and workers that are gone."""
        now, receiver = self._clock.monotonic(), self._receiver
        if now - self._pinged_at < (_OUTAGE_PING_SECONDS if self.problem else _PING_SECONDS):
            return
        silent = self._pinged_at - receiver.received_at > SILENCE_SECONDS and receiver.inbox.empty()
        if silent and not self.problem:
            self.failed(self._broker.unreachable("messages sent to it do not come back").problem)
        self._pinged_at = now
        if now >= self._purge_at:
            self._broker.purge_stale_queues(self._context.project_id, {receiver.queue, *queues_in_use})
            self._purge_at = now + _PURGE_SECONDS
        self._broker.announce(self._announcement)
        self._broker.report(receiver.queue, Ping(worker="", at=now))

    def purge_soon(self) -> None:
        self._purge_at = LONG_AGO

    def failed(self, problem: Problem) -> None:
        if not self.problem:
            self.failing_since = self._clock.monotonic()
        self.problem = problem
