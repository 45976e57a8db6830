"""Takes the workers' reports from the broker, in its own thread, and queues them for the scheduler."""

import queue
import uuid

from dropdex.errors import Problem, Unavailable
from dropdex_workers.messaging.broker import Broker, queue_name
from dropdex_workers.messaging.messages import AnyReport
from dropdex_workers.runtime.context import WatcherContext

SILENCE_SECONDS = 8  # The watcher pings itself, so a connection that is silent for this long is dead.


class Receiver:
    def __init__(self, context: WatcherContext, broker: Broker) -> None:
        self._context, self._clock, self._broker = context, context.clock, broker
        self.queue = queue_name(context.project_id, "results", uuid.uuid4().hex[:12])
        # A Problem means that the connection failed. The size is bounded, so a backlog stays in the broker.
        self.inbox: queue.Queue[AnyReport | Problem] = queue.Queue(32)
        self.received_at = self._clock.monotonic()

    def step(self) -> float:
        """Receive until the connection fails or goes silent."""
        began = self._clock.monotonic()

        def take(report: AnyReport) -> None:
            self.inbox.put(report)
            self.received_at = self._clock.monotonic()
            self._context.wake_scheduler.set()

        def go_on() -> bool:
            silent_for = self._clock.monotonic() - max(began, self.received_at)
            return not self._context.stopping.is_set() and silent_for < SILENCE_SECONDS

        try:
            self._broker.receive(self.queue, take, go_on)
        except Unavailable as error:
            self.inbox.put(error.problem)
            return 0.5
        return 0
