"""Chooses the next job for a worker from the ledger's backlog: the most urgent work, in a small batch."""

import uuid
from collections.abc import Callable, Collection
from contextlib import closing

from dropdex.embedders import PROBES, Pin
from dropdex.ledger import Db, records, versions
from dropdex.ledger.indexes import Index
from dropdex.ledger.records import Unembedded
from dropdex.ledger.versions import Unread
from dropdex.settings import Settings
from dropdex_workers.messages import EmbedJob, FileToRead, Job, ReadJob
from dropdex_workers.roster import Lease, Member, Roster

# A job is about half a second of work: long beside its overhead, short for whoever waits behind it.
READ_FILES, READ_BYTES = 48, 200_000
EMBED_TEXTS, EMBED_CHARACTERS = 128, 14_000
HOSTED_CHARACTERS = 60_000
PAUSE_SECONDS = 2
LONG_BYTES = 2_000_000
_DOWNLOAD_SECONDS = 1_800  # The first job for an embedder may have to fetch its model.


class Dispatch:
    def __init__(
        self, roster: Roster, reply_to: str, may_read: Callable[[Member, Unread, float], bool]
    ) -> None:
        self._roster, self._reply_to, self._may_read = roster, reply_to, may_read

    def next_job(
        self,
        db: Db,
        settings: Settings,
        member: Member,
        indexes: list[Index],
        suspects: Collection[int],
        now: float,
    ) -> tuple[Lease, Job] | None:
        """`indexes` are those that may be worked on, and `suspects` the texts that must travel alone."""
        probing = {lease.index.id for lease in member.leases.values() if lease.probes}
        for index in indexes:
            if index.id not in probing and _needs_probes(db, member, index, now):
                lease = Lease(_id(), index, settings.reading, probes=True, alone=True)
                return self._embed_job(settings, lease, list(PROBES))
        unread = self._to_read(db, member, indexes, now)
        admitted = [
            i for i in indexes if member.fit(i.id).admitted and not (i.pin.hosted and i.id in probing)
        ]
        batches = [(self._to_embed(db, index, suspects), index) for index in admitted]
        texts, index = max(
            batches, key=lambda batch: batch[0][0].rank if batch[0] else -1e18, default=([], indexes[0])
        )
        if texts and (not unread or texts[0].rank >= unread[0].rank):
            lease = Lease(
                _id(), index, settings.reading, texts=[text.text_id for text in texts], alone=len(texts) == 1
            )
            return self._embed_job(settings, lease, [text.text for text in texts])
        if not unread:
            return None
        index = next(index for index in indexes if index.id == unread[0].index_id)
        lease = Lease(
            _id(), index, settings.reading, {v.id: v for v in unread}, {v.id: v.chunks for v in unread}
        )
        lease.long, lease.alone = _is_long(unread[0]), len(unread) == 1
        files = [FileToRead(v.id, v.digest, v.name, v.next_page, v.chunks) for v in unread]
        return lease, ReadJob(*self._common(settings, lease), settings.reading, files)

    def _to_read(self, db: Db, member: Member, indexes: list[Index], now: float) -> list[Unread]:
        # A worker that cannot load an embedder may lack its tokenizer too.
        usable = {index.id for index in indexes if (fit := member.fit(index.id)).admitted or not fit.problem}
        if not member.pulse.reads or not usable:
            return []
        taken = {id for lease in self._roster.leases() for id in lease.versions}
        # Long files never take a worker's last child.
        long_allowed = sum(lease.long for lease in member.leases.values()) < max(1, member.pulse.slots - 1)
        batch: list[Unread] = []
        with closing(versions.unread(db, limit=5_000)) as candidates:
            for version in candidates:
                if (
                    version.id in taken
                    or version.index_id not in usable
                    or not self._may_read(member, version, now)
                ):
                    continue
                if _is_long(version) and not long_allowed:
                    continue
                alone = version.attempts > 0 or _is_long(version)
                full = sum(other.size for other in batch) + version.size > READ_BYTES
                if batch and (alone or full):
                    break
                if not batch or version.index_id == batch[0].index_id:
                    batch.append(version)
                    taken.add(version.id)
                if alone or len(batch) == READ_FILES:
                    break
        return batch

    def _to_embed(self, db: Db, index: Index, suspects: Collection[int]) -> list[Unembedded]:
        taken = {id for lease in self._roster.leases() if lease.index.id == index.id for id in lease.texts}
        room = HOSTED_CHARACTERS if index.pin.hosted else EMBED_CHARACTERS
        batch: list[Unembedded] = []
        with closing(records.unembedded(db, index.id)) as candidates:
            for text in candidates:
                if text.text_id in taken:
                    continue
                # A file far ahead of the rest, such as a fresh edit, does not wait for company.
                if batch and (text.text_id in suspects or (batch[0].rank - text.rank > 1 and len(batch) < 4)):
                    break
                batch.append(text)
                taken.add(text.text_id)
                room -= len(text.text)
                if room <= 0 or len(batch) == EMBED_TEXTS or text.text_id in suspects:
                    break
        return batch

    def _embed_job(self, settings: Settings, lease: Lease, texts: list[str]) -> tuple[Lease, Job]:
        return lease, EmbedJob(*self._common(settings, lease), texts)

    def _common(self, settings: Settings, lease: Lease) -> tuple[str, str, Pin, str, float, float]:
        pin, limits = lease.index.pin, settings.limits
        seconds = max(limits.job_seconds, _DOWNLOAD_SECONDS if lease.probes else 0)
        return lease.id, self._reply_to, pin, pin.fingerprint, seconds, limits.job_memory_mb


def _needs_probes(db: Db, member: Member, index: Index, now: float) -> bool:
    """At intervals; and a hosted model, which may have changed meanwhile, before each new spell of work."""
    fitness = member.fit(index.id)
    if now >= fitness.probe_at:
        return True
    working = now - fitness.worked_at < PAUSE_SECONDS or any(lease.texts for lease in member.leases.values())
    return (
        index.pin.hosted
        and fitness.admitted
        and not working
        and bool(records.waiting(db, index.id, "unembedded", 1))
    )


def _is_long(version: Unread) -> bool:
    return version.size > LONG_BYTES or version.next_page > 1


def _id() -> str:
    return uuid.uuid4().hex
