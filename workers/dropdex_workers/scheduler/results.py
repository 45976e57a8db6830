"""Records in the ledger what jobs report, and counts the jobs that died against their files."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import msgspec

from dropdex import readers
from dropdex.embedders import PROBES, probes_agree
from dropdex.errors import Problem
from dropdex.folder.changes import recipe
from dropdex.ledger import Db, history
from dropdex.ledger.pipeline import files, heading_vectors, indexes, observations, records, versions
from dropdex.ledger.pipeline.indexes import Index
from dropdex.ledger.pipeline.versions import Unread
from dropdex.ledger.states import RecordState
from dropdex.model.content import pictures
from dropdex.model.results.alert_kinds import AlertKind
from dropdex_workers.messaging.messages import OUT_OF_MEMORY, Done, ExitCause, Part
from dropdex_workers.runtime.clock import Clock
from dropdex_workers.scanner.scanner import Scanner
from dropdex_workers.scheduler.registry import EmbedderHealth, Lease, WorkerRegistry, WorkerState
from dropdex_workers.scheduler.shared_pages import SharedPages

# A crash counts as one attempt. A timeout or out-of-memory in a job with one file or text counts as three.
MAX_ATTEMPTS = 4
_MAX_MISSES = 2  # How often each worker may fail to get a file's bytes from the folder.
_PROBE_SECONDS = 300  # How often each worker's embedder is compared with the index's probe vectors.

_CRASHED = Problem(
    "crashed", "made its worker crash several times.", "Save a fresh copy, or run `dropdex retry`."
)
_FILE_PROBLEMS = {
    ExitCause.TIMED_OUT: Problem(
        "timed_out", "made its job hang.", "Save a fresh copy, or raise job_seconds under [limits]."
    ),
    ExitCause.OUT_OF_MEMORY: OUT_OF_MEMORY,
}


@dataclass
class _Misses:
    retry_at: float = 0
    by_supervisor: Counter[str] = field(default_factory=Counter)

    def of(self, worker: WorkerState) -> int:
        return self.by_supervisor[worker.heartbeat.supervisor]


class ResultRecorder:
    def __init__(self, registry: WorkerRegistry, scanner: Scanner, clock: Clock) -> None:
        self._registry, self._scanner, self._clock = registry, scanner, clock
        self._misses: dict[int, _Misses] = {}  # By version.
        self._text_attempts: Counter[int] = Counter()
        self.shared_pages = SharedPages()
        self.probe_crashes = 0  # Since an embed job last succeeded.

    def is_suspect(self, text_id: int) -> bool:
        """Whether the text was in an embed job that died. It is then sent alone."""
        return text_id in self._text_attempts

    def may_read(self, worker: WorkerState, version: Unread) -> bool:
        """After a miss, a version waits for the scanner, and then goes to the worker that missed it least."""
        if not (misses := self._misses.get(version.id)):
            return True
        if self._clock.monotonic() < misses.retry_at or version.awaits_scan:
            return False
        return misses.of(worker) == min(map(misses.of, self._registry.with_folder()))

    def record_parts(self, db: Db, worker: WorkerState, lease: Lease, parts: list[Part]) -> None:
        read = list(lease.versions.values())
        if lease.ahead is None:
            self._record_in_order(db, worker, lease, parts)
        else:
            for part in parts:  # After a lost message, nothing more is accepted.
                if read and part.start == sum(len(earlier.chunks) for earlier in lease.ahead):
                    lease.ahead.append(part)
                    if part.ends:
                        self.shared_pages.keep(lease.versions.pop(part.version), lease.ahead)
        if lease.is_long and not lease.versions:
            for version in read:
                self._record_pages_read_ahead(db, worker, lease, version)
        if read:
            self.shared_pages.forget_finished(db)

    def _record_pages_read_ahead(self, db: Db, worker: WorkerState, lease: Lease, version: Unread) -> None:
        while (at := versions.progress(db, version.id)) and (
            parts := self.shared_pages.take(version.id, at[0])
        ):
            in_turn = replace(
                lease, versions={version.id: version}, positions={version.id: at[1]}, ahead=None
            )
            shifted = [msgspec.structs.replace(part, start=at[1] + part.start) for part in parts]
            self._record_in_order(db, worker, in_turn, shifted)

    def _record_in_order(self, db: Db, worker: WorkerState, lease: Lease, parts: list[Part]) -> None:
        for part in parts:
            version = lease.versions.get(part.version)
            # A gap means that a message was lost. The later parts are dropped, and the version stays unread.
            if (
                not version
                or part.start != lease.positions[version.id]
                or not versions.is_unread(db, version.id)
            ):
                continue
            versions.put_chunks(db, version.id, part.start, part.chunks)
            count = lease.positions[version.id] = part.start + len(part.chunks)
            if not part.ends:
                continue
            del lease.versions[version.id]
            if part.missed:
                self._record_miss(db, worker, lease, version, part.missed)
                continue
            self._misses.pop(version.id, None)
            versions.put_properties(db, version.id, part.properties)
            notices = versions.end_part(
                db, version.id, count, part.next_page or 1, part.notices, part.details
            )
            unseen = versions.add_left_out(db, version.id, part.left_out)
            if part.next_page and not part.problem:
                files.lower_rank(db, version.id, 1)  # Other files go before the next pages of a long one.
                continue
            if pictures.marked(unseen) and versions.has_only(db, version.id, pictures.MARK):
                count = 0
            problem, warnings = (
                (part.problem, []) if part.problem else readers.conclude(count, notices, unseen)
            )
            self._finish(db, lease, version, problem, part.format, warnings)
            history.tally(db, self._clock.now(), parsed=1)

    def record_vectors(self, db: Db, worker: WorkerState, lease: Lease, done: Done) -> None:
        self.probe_crashes, vectors = 0, done.vectors
        index = next((index for index in indexes.active(db) if index.id == lease.index.id), None)
        if index is None:
            return
        health = worker.embedder(index.id)
        health.embedded_at = self._clock.monotonic()
        size = len(index.probes or b"") // len(PROBES)
        if lease.is_probe:
            self._record_probes(db, health, index, vectors)
        elif len(vectors) != size * len(lease.texts):
            health.failed(_model_changed(index), self._clock.monotonic())
        elif health.verified or not (health.problem and health.problem.code == AlertKind.EMBEDDER_MISMATCH):
            embedded = [(at, id) for at, id in enumerate(lease.texts) if at not in done.refused]
            pairs = [(id, vectors[at * size : (at + 1) * size]) for at, id in embedded]
            for at, problem in done.refused.items():
                files.fail_text(db, index.id, lease.texts[at], problem, self._clock.now())
            history.tally(db, self._clock.now(), embedded=records.put_vectors(db, index.id, pairs))
            for id in lease.texts:
                self._text_attempts.pop(id, None)
            if health.verified:
                health.recovered()

    def record_death(self, db: Db, lease: Lease, cause: ExitCause) -> None:
        """The job started and its process died. From now on each of its files or texts is sent alone."""
        weight = 3 if lease.is_single and cause != ExitCause.CRASHED else 1
        problem = _FILE_PROBLEMS.get(cause, _CRASHED)
        self.probe_crashes += lease.is_probe
        for version in lease.versions.values():
            if lease.ahead is not None:
                self.shared_pages.stop(version.id)
            elif versions.add_attempts(db, version.id, weight) >= MAX_ATTEMPTS and versions.is_unread(
                db, version.id
            ):
                self._finish(db, lease, version, problem)
        for text_id in lease.texts:
            self._text_attempts[text_id] += weight
            if self._text_attempts[text_id] >= MAX_ATTEMPTS:
                del self._text_attempts[text_id]
                files.fail_text(db, lease.index.id, text_id, problem, self._clock.now())

    def _record_probes(self, db: Db, health: EmbedderHealth, index: Index, vectors: bytes) -> None:
        if index.probes is None:
            indexes.set_probes(db, index.id, vectors)
            indexes.set_pin(db, index.id, replace(index.pin, dimension=len(vectors) // len(PROBES) // 4))
        if probes_agree(index.probes or vectors, vectors):
            health.verified, health.probe_at = True, self._clock.monotonic() + _PROBE_SECONDS
            # The small probe job may succeed where a batch fails. If a batch is waiting, its result decides.
            if not (
                records.waiting(db, index.id, RecordState.UNEMBEDDED, 1)
                or heading_vectors.any_waiting(db, index.id)
            ):
                health.recovered()
        else:
            health.failures += 2  # This is no passing fault, so the alert opens at once.
            health.failed(_model_changed(index), self._clock.monotonic())

    def _record_miss(self, db: Db, worker: WorkerState, lease: Lease, version: Unread, reason: str) -> None:
        """Usually the file has changed, which a scan will show. If not, the worker has a different folder."""
        now = self._clock.monotonic()
        if version.id not in self._misses and len(self._misses) % 1_000 == 999:  # Drop the old entries.
            self._misses = {id: old for id, old in self._misses.items() if now - old.retry_at < 600}
        misses = self._misses.setdefault(version.id, _Misses())
        misses.by_supervisor[worker.heartbeat.supervisor] += not self._scanner.is_dirty(version.name)
        misses.retry_at = now + 1
        if all(misses.of(other) > _MAX_MISSES for other in self._registry.with_folder()):
            del self._misses[version.id]
            problem = Problem(
                "unreadable",
                f"cannot be read by any worker ({worker.heartbeat.label}: {reason}).",
                "Check that the workers have the watcher's folder and may read it. It is tried again.",
            )
            self._finish(db, lease, version, problem)
        observations.forget_stamps(db, [version.name])
        self._scanner.mark_dirty(version.name)

    def _finish(
        self,
        db: Db,
        lease: Lease,
        version: Unread,
        problem: Problem | None,
        format: str | None = None,
        warnings: Sequence[Problem] = (),
    ) -> None:
        made_by = partial(recipe, lease.index.pin, lease.reading, version.path)
        versions.finish(db, version.id, made_by, format, problem, warnings)
        files.advance_version(db, version.id, self._clock.now())


def _model_changed(index: Index) -> Problem:
    return Problem(
        AlertKind.EMBEDDER_MISMATCH,
        f"{index.pin.label} no longer gives the vectors that the index was built with. Nothing is embedded.",
        "Bring back the old model, or run `dropdex reindex` to build the index with this one.",
    )
