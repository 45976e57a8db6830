"""The upsert job: the one way by which records get into Chroma and out of it."""

import time
import uuid

from dropdex.ledger import files, history, indexes, records
from dropdex.ledger.indexes import Index
from dropdex.ledger.records import Record
from dropdex.logs import log
from dropdex.redaction import counted
from dropdex.store import StoreError
from dropdex_workers.broker import queue_name
from dropdex_workers.run import Run
from dropdex_workers.store_link import BATCH, StoreLink

_GATHER_SECONDS = 1.5  # While more vectors are coming, a write waits this long to fill its batch.
_LOST_SECONDS = 3  # A job that has not started by then was lost by the broker.
_SMALLEST_BATCH = 8


class Writer:
    def __init__(self, run: Run, link: StoreLink) -> None:
        self._run, self._link = run, link
        self.queue = queue_name(run.project_id, "index", uuid.uuid4().hex[:12])
        self.expected = False  # There is something to write, and no job for it yet.
        self.unanswered = 0  # Jobs sent since one last started.
        self._batch = BATCH
        self._sent_at = self._wrote_at = 0.0
        self._writing = False

    def wants_job(self, now: float, more_coming: bool) -> bool:
        """Whether to send an upsert job now."""
        self.expected = False
        if self._writing or now - self._sent_at < _LOST_SECONDS or not (waiting := self._link.waiting()):
            return False
        if not self._link.is_up:
            self._link.wake.set()
            return False
        gathers = waiting < BATCH and more_coming and now - self._wrote_at < _GATHER_SECONDS
        if (gathers and not self._urgent()) or now < self._link.retry_at:
            self.expected = self._link.retry_at - now < 1
            return False
        self._sent_at = now
        self.unanswered += 1
        return True

    def _urgent(self) -> bool:
        """A file that has overtaken the backlog does not wait for a full batch."""
        with self._run.ledger.snapshot() as db:
            return records.overtakes(db, indexes.active(db)[0].id)

    def hurry(self) -> None:
        self._link.retry_at = 0

    def upsert(self) -> None:
        """The job: write one batch and read it back, make live what that completes, and delete old chunks."""
        self._writing, self._sent_at, self.unanswered = True, 0, 0
        try:
            if not self._run.attempt("upsert", lambda: self._link.attempt(self._write)):
                self._link.retry_at = time.time() + 1
        finally:
            self._writing, self._wrote_at = False, time.time()
            self._run.work.set()

    def _write(self) -> None:
        link, ledger = self._link, self._run.ledger
        if not link.is_up or self._run.disk_low:
            return
        for index in link.active():
            if index.id not in link.sound:
                link.mend(index, deep=False)
            with ledger.snapshot() as db:
                batch = records.ready(db, index.id, self._batch)
            if batch:
                self._store(index, batch)
            with ledger.snapshot() as db:
                old = records.retired(db, index.id, 4 * self._batch)
            if old:
                link.store(index).delete(old)
                with ledger.transaction() as db:
                    records.purge(db, index.id, old)
        link.succeeded()

    def _store(self, index: Index, batch: list[Record]) -> None:
        began = time.time()
        try:
            self._link.store(index).upsert(batch)
        except StoreError:
            # A proxy's limit on size, or a slow server's timeout, may let a smaller one through.
            self._batch = max(_SMALLEST_BATCH, self._batch // 2)
            raise
        self._batch = min(BATCH, self._batch * 5 // 4)
        with self._run.ledger.transaction() as db:
            now = time.time()
            published = files.publish(db, records.mark_stored(db, index.id, batch), now)
            history.tally(db, now, stored=len(batch), upsert_seconds=now - began)
        if published and index.is_live:
            what = published[0] if len(published) == 1 else counted(len(published), "file")
            log("indexed", f"Indexed {what}.", files=len(published))
