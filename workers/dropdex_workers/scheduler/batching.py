"""Chooses a worker's next job from the ledger's backlog: a small batch of the most urgent work."""

import math
import uuid
from contextlib import closing
from dataclasses import replace
from typing import Any

from dropdex.config.settings import Settings
from dropdex.embedders import PROBES
from dropdex.ledger import Db
from dropdex.ledger.pipeline import records, versions
from dropdex.ledger.pipeline.indexes import Index
from dropdex.ledger.pipeline.records import Unembedded
from dropdex.ledger.pipeline.versions import Unread
from dropdex_workers.messaging.messages import EmbedJob, FileToRead, Job, ReadJob
from dropdex_workers.scheduler.registry import Lease, WorkerRegistry, WorkerState
from dropdex_workers.scheduler.results import ResultRecorder

# A job is about half a second of work. That is long compared with its overhead, and a short wait for the next.
_READ_FILES, _READ_BYTES = 48, 200_000
_EMBED_TEXTS, _EMBED_CHARACTERS = 128, 14_000
_HOSTED_CHARACTERS = 60_000
PAUSE_SECONDS = 2  # After a pause this long, a hosted model is probed again before it embeds.
_LONG_BYTES = 2_000_000
_DOWNLOAD_SECONDS = 1_800  # The first job for an embedder may have to download its model.


class JobPlanner:
    def __init__(self, registry: WorkerRegistry, results: ResultRecorder, reply_to: str) -> None:
        self._registry, self._results, self._reply_to = registry, results, reply_to

    def next_job(
        self,
        db: Db,
        settings: Settings,
        worker: WorkerState,
        indexes: list[Index],
        now: float,
        *,
        may_embed: bool,
    ) -> tuple[Lease, Job] | None:
        probing = {lease.index.id for lease in worker.leases.values() if lease.is_probe}
        embeddable = indexes if may_embed else []
        for index in embeddable:
            if index.id not in probing and now >= worker.embedder(index.id).probe_at:
                return self._probe_job(settings, index)
        unread, is_ahead = self._read_batch(db, worker, indexes, now)
        batches = [
            (self._embed_batch(db, index), index)
            for index in embeddable
            if worker.embedder(index.id).verified and not (index.pin.hosted and index.id in probing)
        ]
        texts, index = max(batches, key=lambda batch: _rank(batch[0]), default=([], indexes[0]))
        if texts and _rank(texts) >= _rank(unread):
            if index.pin.hosted and _has_paused(worker, index, now):  # The model may have changed meanwhile.
                return self._probe_job(settings, index)
            lease = _lease(index, settings, texts=[text.text_id for text in texts], is_single=len(texts) == 1)
            return lease, EmbedJob(**self._job_fields(settings, lease), texts=[text.text for text in texts])
        if not unread:
            return None
        lease = _lease(
            next(index for index in indexes if index.id == unread[0].index_id),
            settings,
            versions={version.id: version for version in unread},
            positions={version.id: version.chunks for version in unread},
            is_long=_is_long(unread[0]),
            is_single=len(unread) == 1,
            ahead=[] if is_ahead else None,
        )
        files = [
            FileToRead(
                version=v.id,
                digest=v.digest,
                name=v.name,
                size=v.size,
                first_page=v.next_page,
                first_chunk=v.chunks,
                last_page=self._results.shared_pages.last_page(v),
            )
            for v in unread
        ]
        return lease, ReadJob(**self._job_fields(settings, lease), reading=settings.reading, files=files)

    def _probe_job(self, settings: Settings, index: Index) -> tuple[Lease, Job]:
        lease = _lease(index, settings, is_probe=True, is_single=True)
        return lease, EmbedJob(**self._job_fields(settings, lease), texts=list(PROBES))

    def _read_batch(
        self, db: Db, worker: WorkerState, indexes: list[Index], now: float
    ) -> tuple[list[Unread], bool]:
        """The versions to read, and whether that is a range of pages ahead of its turn."""
        usable = {index.id for index in indexes if now >= worker.embedder(index.id).read_at}
        if not worker.heartbeat.reads or not usable:
            return [], False
        taken = {(v.id, v.next_page) for lease in self._registry.leases() for v in lease.versions.values()}
        # One child of each worker is kept free of long files, unless nothing else waits to be read.
        long_jobs = sum(lease.is_long for lease in worker.leases.values())
        in_turn = sum(lease.is_long and lease.ahead is None for lease in worker.leases.values())
        long_allowed = in_turn < max(1, worker.heartbeat.slots - 1)
        batch: list[Unread] = []
        ahead: list[Unread] = []
        with closing(versions.unread(db, limit=5_000)) as candidates:
            for version in candidates:
                if version.index_id not in usable or not self._results.may_read(worker, version):
                    continue
                if (version.id, version.next_page) in taken or (_is_long(version) and not long_allowed):
                    has_room = not ahead and long_jobs < worker.heartbeat.slots and version.next_page > 1
                    if has_room and (page := self._results.shared_pages.range_ahead(version, taken)):
                        ahead = [replace(version, next_page=page, chunks=0)]
                    continue
                single = version.attempts > 0 or _is_long(version)
                full = sum(other.size for other in batch) + version.size > _READ_BYTES
                if batch and (single or full):
                    break
                if not batch or version.index_id == batch[0].index_id:
                    batch.append(version)
                    taken.add((version.id, version.next_page))
                if single or len(batch) == _READ_FILES:
                    break
        return batch or ahead, not batch

    def _embed_batch(self, db: Db, index: Index) -> list[Unembedded]:
        taken = {id for lease in self._registry.leases() if lease.index.id == index.id for id in lease.texts}
        room = _HOSTED_CHARACTERS if index.pin.hosted else _EMBED_CHARACTERS
        batch: list[Unembedded] = []
        with closing(records.unembedded(db, index.id)) as candidates:
            for text in candidates:
                if text.text_id in taken:
                    continue
                single = self._results.is_suspect(text.text_id)
                # A few texts that rank far ahead, as after an edit, are not slowed down by a full batch.
                if batch and (single or (batch[0].rank - text.rank > 1 and len(batch) < 4)):
                    break
                batch.append(text)
                taken.add(text.text_id)
                room -= len(text.text)
                if single or room <= 0 or len(batch) == _EMBED_TEXTS:
                    break
        return batch

    def _job_fields(self, settings: Settings, lease: Lease) -> dict[str, Any]:
        return {
            "id": lease.id,
            "reply_to": self._reply_to,
            "pin": lease.index.pin,
            "fingerprint": lease.index.pin.fingerprint,
            "seconds": max(settings.limits.job_seconds, _DOWNLOAD_SECONDS if lease.is_probe else 0),
            "memory_mb": settings.limits.job_memory_mb,
        }


def _has_paused(worker: WorkerState, index: Index, now: float) -> bool:
    is_embedding = any(lease.texts for lease in worker.leases.values())
    return not is_embedding and now - worker.embedder(index.id).embedded_at >= PAUSE_SECONDS


def _lease(index: Index, settings: Settings, **fields: Any) -> Lease:
    return Lease(id=uuid.uuid4().hex, index=index, reading=settings.reading, **fields)


def _rank(batch: list[Unread] | list[Unembedded]) -> float:
    return batch[0].rank if batch else -math.inf


def _is_long(version: Unread) -> bool:
    return version.size > _LONG_BYTES or version.next_page > 1
