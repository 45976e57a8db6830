"""Decides when to send an upsert job."""

from dropdex.ledger.pipeline import indexes, records
from dropdex_workers.indexer.connection import BATCH, StoreConnection
from dropdex_workers.indexer.writer import StoreWriter
from dropdex_workers.runtime.clock import LONG_AGO
from dropdex_workers.runtime.context import WatcherContext

_GATHER_SECONDS = 1.5  # While more vectors are coming, an upsert waits this long to fill its batch.
_LOST_SECONDS = 3  # A job that has not started by then was lost by the broker.


class UpsertTrigger:
    def __init__(self, context: WatcherContext, connection: StoreConnection, writer: StoreWriter) -> None:
        self._context, self._connection, self._writer = context, connection, writer
        self.queue = writer.queue
        self.due_soon = False  # Records are waiting, and a job will be due within a second or two.
        self.unanswered = 0  # Jobs sent since one last started.
        self._sent_at = LONG_AGO
        self._jobs_started = 0

    def take_job(self, *, more_coming: bool) -> bool:
        """Whether to send a job now. After True, the caller must send one."""
        connection, writer, now = self._connection, self._writer, self._context.clock.monotonic()
        if (started := writer.jobs_started) != self._jobs_started:
            self._jobs_started, self.unanswered, self._sent_at = started, 0, LONG_AGO
        self.due_soon = False
        if writer.is_writing or now - self._sent_at < _LOST_SECONDS or not (backlog := connection.backlog()):
            return False
        if not connection.is_up:
            connection.wake_maintenance.set()
            return False
        gathering = backlog < BATCH and more_coming and now - writer.finished_at < _GATHER_SECONDS
        if (gathering and not self._is_urgent()) or connection.retry_in:
            self.due_soon = connection.retry_in < 1
            return False
        self._sent_at = now
        self.unanswered += 1
        return True

    def _is_urgent(self) -> bool:
        """A file that ranks ahead of the backlog, such as a new edit, does not wait for a full batch."""
        with self._context.ledger.snapshot() as db:
            return records.overtakes(db, indexes.active(db)[0].id)
