"""Enters what jobs report, and what their deaths mean, into the ledger."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

from dropdex import readers
from dropdex.changes import recipe
from dropdex.embedders import PROBES, probes_agree
from dropdex.errors import Problem
from dropdex.ledger import Db, files, history, indexes, records, versions
from dropdex.ledger.versions import Unread
from dropdex_workers.jobs import OUT_OF_MEMORY
from dropdex_workers.messages import Part
from dropdex_workers.roster import PROBE_SECONDS, Lease, Member, Roster

# A crash counts one. A hang or a glut of memory in a job of one file, which is no accident, counts three.
STRIKES = 4
MISSES = 2  # By each worker that has the folder.

_DEATHS = {
    "crashed": Problem(
        "crashed", "made its worker crash, again and again.", "Save a fresh copy, or run `dropdex retry`."
    ),
    "timed_out": Problem(
        "timed_out", "made its job hang.", "Save a fresh copy, or raise job_seconds under [limits]."
    ),
    "out_of_memory": OUT_OF_MEMORY,
}


@dataclass
class _Misses:
    again_at: float = 0
    by_seat: Counter[str] = field(default_factory=Counter)


class Results:
    def __init__(
        self, roster: Roster, hint: Callable[[bytes], None], unsure_of: Callable[[bytes], bool]
    ) -> None:
        self._roster, self._hint, self._unsure_of = roster, hint, unsure_of
        self._misses: dict[int, _Misses] = {}
        self.suspects: Counter[int] = Counter()  # Texts that were in an embed job which died.

    def may_read(self, member: Member, version: Unread, now: float) -> bool:
        if not (misses := self._misses.get(version.id)):
            return True
        if now < misses.again_at or self._unsure_of(version.name):
            return False
        counts = [misses.by_seat[other.pulse.seat] for other in self._roster.able() if other.pulse.reads]
        return misses.by_seat[member.pulse.seat] == min(counts)

    def parts(self, db: Db, member: Member, lease: Lease, parts: list[Part], now: float) -> None:
        for part in parts:
            version = lease.versions.get(part.version)
            # After a gap, which is a lost message, the rest is of no use. The version stays unread.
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
                self._missed(db, member, lease, version, part.missed, now)
                continue
            self._misses.pop(version.id, None)
            notices = versions.end_part(
                db, version.id, count, part.next_page or 1, part.notices, part.details
            )
            if part.next_page and not part.problem:
                files.yield_turn(db, version.id, 1)
                continue
            problem, warnings = (part.problem, []) if part.problem else readers.conclude(count, notices)
            _finish(db, lease, version, now, problem, part.format, warnings)
            history.tally(db, now, parsed=1)

    def _missed(self, db: Db, member: Member, lease: Lease, version: Unread, reason: str, now: float) -> None:
        """Most likely the file has changed, as a look will show. If not, the worker sees another folder."""
        if version.id not in self._misses and len(self._misses) % 1_000 == 999:  # Most have been replaced.
            self._misses = {id: old for id, old in self._misses.items() if now - old.again_at < 600}
        misses = self._misses.setdefault(version.id, _Misses())
        misses.by_seat[member.pulse.seat] += not self._unsure_of(version.name)
        misses.again_at = now + 1
        if all(
            misses.by_seat[other.pulse.seat] > MISSES for other in self._roster.able() if other.pulse.reads
        ):
            del self._misses[version.id]
            problem = Problem(
                "unreadable",
                f"cannot be read by any worker ({member.pulse.label}: {reason}).",
                "Check that the workers have the watcher's folder and may read it. It is tried again.",
            )
            _finish(db, lease, version, now, problem)
        self._hint(version.name)

    def vectors(self, db: Db, member: Member, lease: Lease, vectors: bytes, now: float) -> None:
        index = next((index for index in indexes.active(db) if index.id == lease.index.id), None)
        if index is None:
            return
        fitness = member.fit(index.id)
        fitness.worked_at = now
        if lease.probes:
            if index.probes is None:
                indexes.set_probes(db, index.id, vectors)
                indexes.set_pin(db, index.id, replace(index.pin, dimension=len(vectors) // len(PROBES) // 4))
            if probes_agree(index.probes or vectors, vectors):
                fitness.admitted, fitness.probe_at = True, now + PROBE_SECONDS
                # Probes are small, and may pass where a batch does not. With work waiting, that decides.
                if not records.waiting(db, index.id, "unembedded", 1):
                    fitness.failures, fitness.problem = 0, None
            else:
                fitness.failures += 2
                fitness.refuse(_drifted(index), now)
            return
        size = len(index.probes or b"") // len(PROBES)
        if len(vectors) != size * len(lease.texts):
            fitness.refuse(_drifted(index), now)
        elif fitness.admitted or not (fitness.problem and fitness.problem.code == "embedder_mismatch"):
            pairs = [(id, vectors[at * size : (at + 1) * size]) for at, id in enumerate(lease.texts)]
            history.tally(db, now, embedded=records.put_vectors(db, index.id, pairs))
            for id in lease.texts if self.suspects else ():
                del self.suspects[id]
            if fitness.admitted:
                fitness.failures, fitness.problem = 0, None

    def died(self, db: Db, lease: Lease, cause: str, now: float) -> None:
        """The job started and its process is gone. What was in it travels alone from now on."""
        weight = 3 if lease.alone and cause != "crashed" else 1
        problem = _DEATHS.get(cause, _DEATHS["crashed"])
        for version in lease.versions.values():
            if versions.strike(db, version.id, weight) >= STRIKES and versions.is_unread(db, version.id):
                _finish(db, lease, version, now, problem)
        for text_id in lease.texts:
            self.suspects[text_id] += weight
            if self.suspects[text_id] >= STRIKES:
                del self.suspects[text_id]
                files.fail_text(db, lease.index.id, text_id, problem, now)


def _finish(
    db: Db,
    lease: Lease,
    version: Unread,
    now: float,
    problem: Problem | None,
    format: str | None = None,
    warnings: list[Problem] | None = None,
) -> None:
    made_by = partial(recipe, lease.index.pin, lease.reading, version.path)
    versions.finish(db, version.id, made_by, format, problem, warnings or ())
    files.advance_version(db, version.id, now)


def _drifted(index: indexes.Index) -> Problem:
    return Problem(
        "embedder_mismatch",
        f"{index.pin.label} no longer gives the vectors that the index was built with. Nothing is embedded.",
        "Bring back the old model, or run `dropdex reindex` to build the index with this one.",
    )
