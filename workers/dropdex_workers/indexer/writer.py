"""The upsert job. It is the only code that writes records to Chroma."""

import uuid
from collections.abc import Iterator
from contextlib import closing

from dropdex.config.logs import log
from dropdex.ledger import history, keyvalue
from dropdex.ledger.pipeline import files, records
from dropdex.ledger.pipeline.indexes import Index
from dropdex.ledger.pipeline.records import Record
from dropdex.store.errors import StoreError
from dropdex.store.overlap import overlap
from dropdex.text.phrases import counted
from dropdex_workers.indexer.connection import BATCH, StoreConnection
from dropdex_workers.messaging.broker import queue_name
from dropdex_workers.runtime.clock import LONG_AGO
from dropdex_workers.runtime.context import WatcherContext

_MIN_BATCH = 8
_JOB_SECONDS = 5  # A job starts no write after this long, so that deletes and audits get their turn.


class StoreWriter:
    def __init__(self, context: WatcherContext, connection: StoreConnection) -> None:
        self._context, self._clock, self._connection = context, context.clock, connection
        self.queue = queue_name(context.project_id, "index", uuid.uuid4().hex[:12])
        self.is_writing = False
        self.jobs_started = 0
        self.finished_at = LONG_AGO
        settings = context.settings
        # The embedded server writes one batch at a time anyway, and has no round trip to hide.
        self._max_writes = 1 if connection.server else settings.chroma_writes
        self._max_batch = BATCH if connection.server else min(BATCH, settings.chroma_batch)
        self._batch, self._writes = self._max_batch, 1

    def step(self) -> None:
        """Upsert batches and read each back, make the completed files live, and delete old records."""
        self.is_writing = True
        self.jobs_started += 1
        completed = False
        with self._context.alert_on_error("upsert"):
            with self._connection.attempt():
                self._write()
            completed = True
        if not completed:
            self._connection.pause(1)
        self.is_writing, self.finished_at = False, self._clock.monotonic()
        self._context.wake_scheduler.set()

    def _write(self) -> None:
        connection, ledger = self._connection, self._context.ledger
        if not connection.is_up or self._context.disk.is_low:
            return
        for index in connection.active_indexes():
            connection.audit_once(index)
            self._upsert(index)
            with ledger.snapshot() as db:
                old = records.retired(db, index.id, 4 * self._batch * self._max_writes)
            if old:
                connection.client(index).delete([id for id, in_chroma in old.items() if in_chroma])
                with ledger.transaction() as db:
                    records.purge(db, index.id, [*old])
                    keyvalue.STORE_DELETES.set(db, (keyvalue.STORE_DELETES.get(db) or 0) + sum(old.values()))
        connection.succeeded()

    def _upsert(self, index: Index) -> None:
        """Keep several writes in flight. It fails only if none succeeds; the next job repeats a failed one."""
        context, client = self._context, self._connection.client(index)
        taken: set[int] = set()  # In flight, or failed.
        errors: list[StoreError] = []
        began = recorded_at = self._clock.monotonic()
        stored = 0

        def batches() -> Iterator[list[Record]]:
            while not (errors or context.stopping.is_set() or context.disk.is_low):
                size = self._batch
                with context.ledger.snapshot() as db:
                    batch = records.ready(db, index.id, size, without=taken)
                taken.update(record.id for record in batch)
                if batch:
                    yield batch
                if len(batch) < size or self._clock.monotonic() - began > _JOB_SECONDS:
                    return

        def write(batch: list[Record]) -> float:
            sent_at = self._clock.monotonic()
            client.upsert([record for record in batch if record.vector])
            return self._clock.monotonic() - sent_at

        with closing(overlap(write, batches(), lambda: self._writes)) as writes:
            for batch, outcome in writes:
                try:
                    self._adjust(outcome.result())
                except StoreError as error:
                    errors.append(error)
                    continue
                now = self._clock.monotonic()
                self._record(index, batch, now - recorded_at)
                taken.difference_update(record.id for record in batch)
                recorded_at, stored = now, stored + len(batch)
        if errors:
            # Smaller and fewer writes may get past a proxy's size limit, a rate limit or a timeout.
            self._batch, self._writes = max(_MIN_BATCH, self._batch // 2), max(1, self._writes // 2)
            if not stored:
                raise errors[0]
            with context.ledger.transaction() as db:
                history.tally(db, self._clock.now(), upsert_failures=len(errors))

    def _adjust(self, seconds: float) -> None:
        """A single-node server queues concurrent writes, so keep few enough that each is far from its timeout."""
        change = -1 if seconds > self._context.settings.chroma_timeout / 5 else 1
        self._writes = max(1, min(self._max_writes, self._writes + change))
        self._batch = min(self._max_batch, self._batch * 5 // 4)

    def _record(self, index: Index, batch: list[Record], seconds: float) -> None:
        with self._context.ledger.transaction() as db:
            now = self._clock.now()
            published = files.publish(db, records.mark_stored(db, index.id, batch), now)
            history.tally(db, now, stored=len(batch), upsert_seconds=seconds)
        if published and index.is_live:
            what = published[0] if len(published) == 1 else counted(len(published), "file")
            log("indexed", f"Indexed {what}.", files=len(published))
