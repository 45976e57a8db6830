"""Keeps every worker supplied from the ledger, hears their reports, and says when none can work."""

import logging
import queue
import time
import uuid
from contextlib import suppress

from dropdex import readers
from dropdex.errors import Problem, Unavailable
from dropdex.ledger import files, history, indexes, notes, standing
from dropdex.ledger.indexes import Index
from dropdex.logs import log
from dropdex.reports import WorkerReport
from dropdex_workers.broker import Broker, queue_name
from dropdex_workers.dispatch import Dispatch
from dropdex_workers.lookout import Lookout
from dropdex_workers.messages import (
    Announcement,
    AnyReport,
    Done,
    Echo,
    Farewell,
    Parts,
    Pulse,
    ReadJob,
    Started,
)
from dropdex_workers.results import Results
from dropdex_workers.roster import Member, Roster
from dropdex_workers.run import Run
from dropdex_workers.writer import Writer

_ECHO_SECONDS = 2
_DEAF_SECONDS = 8  # No echo for this long: the connection for reports is dead, whatever it thinks.
_BROKER_SECONDS = 3  # An outage shorter than this, such as a restart, opens no alert.
_NO_WORKER_SECONDS = 6
_STARTING_SECONDS = 25  # What a worker that is known to be starting is allowed instead.


class Scheduler:
    def __init__(
        self, run: Run, broker: Broker, lookout: Lookout, writer: Writer, has_own_worker: bool
    ) -> None:
        self._run, self._broker, self._writer = run, broker, writer
        self._announcement = Announcement(
            run.project_id, run.settings().name, queue_name(run.project_id, "results", uuid.uuid4().hex[:12])
        )
        self._inbox: queue.Queue[AnyReport] = queue.Queue(
            32
        )  # Bounded, so that a backlog waits in the broker.
        self._roster = Roster()
        self._results = Results(self._roster, lookout.hint, lookout.unsure_of)
        self._dispatch = Dispatch(
            self._roster,
            self._announcement.results,
            lambda member, v: self._results.may_read(member, v, time.time()),
        )
        now = time.time()
        self._echo_at = 0.0
        self._read_up_to = self._received_at = now
        self._broker_fault: tuple[float, Problem] | None = None
        self._cleared = False
        self._worker_due = now + (_STARTING_SECONDS if has_own_worker else _NO_WORKER_SECONDS)
        self._departed: set[str] = set()
        self._dead_queues: list[str] = []
        self._probe_deaths = 0
        self.paused = False  # The settings name another embedder than the index's.
        self.hurry = False  # Somebody waits: try again now, whatever the back-off.
        self.workers: list[WorkerReport] = []

    def receive(self) -> None:
        """The step of the thread that listens."""

        def take(report: AnyReport) -> None:
            self._inbox.put(report)
            self._received_at = time.time()
            self._run.work.set()

        began = time.time()

        def go_on() -> bool:
            return (
                not self._run.stopping.is_set()
                and time.time() - max(began, self._received_at) < _DEAF_SECONDS
            )

        try:
            self._broker.receive(self._announcement.results, take, go_on)
        except Unavailable as error:
            self._broker_fault = self._broker_fault or (time.time(), error.problem)
            self._run.stopping.wait(0.5)

    def step(self) -> None:
        run = self._run
        run.work.wait(0.1 if self._writer.expected else 0.5)
        run.work.clear()
        self._hear_all()
        now = time.time()
        for worker in self._roster.silent(self._read_up_to):
            self._depart(worker, None)
        with run.ledger.snapshot() as db:
            active, due = indexes.active(db), files.anything_due(db, now)
        if due:
            with run.ledger.transaction() as db:
                files.run_due(db, run.settings().reading, now)
        try:
            self._keep_in_touch(now)
            if not (run.disk_low or self._broker_fault):
                self._send_jobs([] if self.paused else active, now)
        except Unavailable as error:
            if error.problem.code != "broker_unreachable":
                raise
            self._broker_fault = (self._broker_fault[0] if self._broker_fault else now, error.problem)
        self._raise_alerts(active, time.time())
        self.workers = [member.report() for member in self._roster.members.values()]

    def _keep_in_touch(self, now: float) -> None:
        if now - self._echo_at < (0.5 if self._broker_fault else _ECHO_SECONDS):
            return
        self._echo_at = now
        if not self._cleared:  # Of an earlier watcher's messages.
            self._broker.withdraw(self._run.project_id)
            self._cleared = True
        self._broker.announce(self._announcement)
        self._broker.report(self._announcement.results, Echo("", now))
        while self._dead_queues:
            self._broker.drop_queue(self._dead_queues.pop())

    def _send_jobs(self, active: list[Index], now: float) -> None:
        run = self._run
        if self.hurry:
            self.hurry = False
            for fitness in (fitness for member in self._roster.able() for fitness in member.fitness.values()):
                fitness.probe_at = min(fitness.probe_at, now) if fitness.problem else fitness.probe_at
        members = self._roster.able() if active else []
        while members := [member for member in members if member.room > 0]:
            member = min(members, key=lambda member: len(member.leases) / member.pulse.slots)
            with run.ledger.snapshot() as db:
                chosen = self._dispatch.next_job(
                    db, run.settings(), member, active, self._results.suspects, now
                )
            if chosen is None:
                members.remove(member)
                continue
            lease, job = chosen
            task = "dropdex.read" if isinstance(job, ReadJob) else "dropdex.embed"
            self._broker.send_job(self._queue_of(member.pulse.worker), task, lease.id, job)
            member.leases[lease.id] = lease
        if self._writer.wants_job(now, more_coming=any(lease.texts for lease in self._roster.leases())):
            self._broker.send_job(self._writer.queue, "dropdex.upsert", uuid.uuid4().hex, None)

    def _hear_all(self) -> None:
        with suppress(queue.Empty):
            for _ in range(self._inbox.maxsize):
                self._hear(self._inbox.get_nowait(), time.time())
            self._run.work.set()

    def _hear(self, report: AnyReport, now: float) -> None:
        if isinstance(report, Echo):
            if self._broker_fault and report.at > self._broker_fault[0]:
                self._broker_fault = None
                self._worker_due = max(self._worker_due, now + _STARTING_SECONDS)
                for member in self._roster.members.values():
                    member.heard_at = max(member.heard_at, now - 5)
            self._read_up_to = report.at
        elif isinstance(report, Pulse):
            self._pulse(report, now)
        elif isinstance(report, Farewell):
            self._depart(report.worker, report)
        elif (sender := self._roster.members.get(report.worker)) and report.job in sender.leases:
            sender.heard_at = now
            self._progress(sender, report, now)

    def _pulse(self, pulse: Pulse, now: float) -> None:
        if pulse.worker in self._departed:
            return
        for worker in self._roster.predecessors(pulse):
            self._depart(worker, None)
        before = self._roster.members.get(pulse.worker)
        if before is None or before.pulse.ocr != pulse.ocr:
            self._note_ocr(pulse.ocr and pulse.reads, now)
        self._roster.hear(pulse, now)
        if before is None:
            log(
                "worker_joined",
                f"Worker {pulse.label} joined, with {pulse.slots} processes.",
                worker=pulse.label,
            )

    def _note_ocr(self, installed: bool, now: float) -> None:
        """Read the files that need OCR again when it has newly come within reach."""
        with self._run.ledger.transaction() as db:
            if installed and not notes.OCR_TRIED.get(db):
                files.retry_with_ocr(db, self._run.settings().reading, now)
            if installed or not (readers.ocr_installed() or any(m.pulse.ocr for m in self._roster.able())):
                notes.OCR_TRIED.set(db, installed)

    def _progress(self, member: Member, report: Started | Parts | Done, now: float) -> None:
        lease = member.leases[report.job]
        lease.missed = 0
        if isinstance(report, Started):
            lease.child = report.child
            return
        try:
            with self._run.ledger.transaction() as db:
                self._results.parts(db, member, lease, report.parts, now)
                if isinstance(report, Done):
                    stage = "read" if lease.positions else "embed"
                    history.tally(db, now, **{f"{stage}_seconds": report.seconds})
                    if report.problem:
                        member.fit(lease.index.id).refuse(report.problem, now)
                    elif stage == "embed":
                        self._results.vectors(db, member, lease, report.vectors, now)
                        self._probe_deaths = 0
        except Exception:
            del member.leases[lease.id]  # The ledger took none of this report, so the job is done anew.
            raise
        if isinstance(report, Done):
            del member.leases[lease.id]
            member.unfinished = 0

    def _depart(self, worker: str, farewell: Farewell | None) -> None:
        """Free a worker's jobs, and blame the one that killed it. With no farewell that may be any that ran."""
        now = time.time()
        if farewell:  # One that only fell silent may have been cut off, and may come back.
            self._departed = {*list(self._departed)[:100], worker}
        if (member := self._roster.members.pop(worker, None)) is None:
            return
        self._dead_queues.append(self._queue_of(worker))
        if farewell and farewell.child:
            self._worker_due = now + _STARTING_SECONDS
        level = logging.INFO if farewell else logging.WARNING
        log("worker_left", f"Worker {member.pulse.label} {'left' if farewell else 'was lost'}.", level)
        with self._run.ledger.transaction() as db:
            for lease in member.leases.values():
                if lease.child and (farewell is None or farewell.child == lease.child):
                    self._results.died(db, lease, farewell.cause if farewell else "crashed", now)
                    self._probe_deaths += lease.probes

    def _raise_alerts(self, active: list[Index], now: float) -> None:
        run = self._run
        if (
            now - self._received_at > _DEAF_SECONDS + _ECHO_SECONDS
            and self._inbox.empty()
            and not self._broker_fault
        ):
            self._broker_fault = now, self._broker.unreachable("messages sent to it do not come back").problem
        if self._broker_fault:
            if now - self._broker_fault[0] >= _BROKER_SECONDS and not run.disk_low:
                run.fault(self._broker_fault[1])
            return
        if self._read_up_to == self._echo_at:
            run.no_fault("broker_unreachable")
        if self._writer.unanswered > 4:
            problem = Problem(
                "internal_error", "Upsert jobs are sent, and do not start.", "Restart the watcher."
            )
            run.fault(problem, "index queue")
        elif not self._writer.unanswered:
            run.no_fault("internal_error", "index queue")
        if problem := self._want_of_workers(active):
            if now > self._worker_due and not run.disk_low:
                run.fault(problem)
        else:
            heard_at = max(member.heard_at for member in self._roster.able())
            self._worker_due = max(heard_at + _NO_WORKER_SECONDS, min(self._worker_due, now))
            run.no_fault("no_workers")
        for index in active:
            self._judge_embedder(index)
        if len(active) == 1:
            for kind in ("embedder_unavailable", "embedder_mismatch"):
                run.no_fault(kind, "building")

    def _want_of_workers(self, active: list[Index]) -> Problem | None:
        able = self._roster.able()
        if not able:
            refused = next((member.report().problem for member in self._roster.members.values()), None)
            message = f"No worker can take jobs. {refused.message}" if refused else "No worker is running."
            remedy = (
                refused.remedy if refused else "Start `dropdex worker`, or see the log of the one that ran."
            )
            return Problem("no_workers", message, remedy)
        if all(member.unfinished > 3 * member.pulse.slots + 6 for member in able):
            return Problem(
                "no_workers", "Workers are sent jobs, and finish none.", "See their logs, and restart them."
            )
        if not any(member.pulse.reads for member in able):
            with self._run.ledger.snapshot() as db:
                if any(standing.backlog(db, index.id).unread_bytes for index in active):
                    message = "No worker has the knowledge folder, so no file can be read."
                    return Problem("no_workers", message, "Mount it for a worker, and set its knowledge_dir.")
        return None

    def _judge_embedder(self, index: Index) -> None:
        """One worker that cannot embed is named in the status. When none can, that is an alert."""
        cause, fits = (
            "" if index.is_live else "building",
            [member.fit(index.id) for member in self._roster.able()],
        )
        if any(fitness.admitted and not fitness.problem for fitness in fits):
            for kind in ("embedder_unavailable", "embedder_mismatch"):
                self._run.no_fault(kind, cause)
        elif self._probe_deaths >= 3:
            message = f"Workers die while they load {index.pin.label}."
            self._run.fault(
                Problem("embedder_unavailable", message, "Give them more memory, or raise job_memory_mb."),
                cause,
            )
        elif fits and all(fitness.failures >= 2 for fitness in fits) and (problem := fits[0].problem):
            kind = problem.code if problem.code == "embedder_mismatch" else "embedder_unavailable"
            self._run.fault(Problem(kind, problem.message, problem.remedy), cause)

    def _queue_of(self, worker: str) -> str:
        return queue_name(self._run.project_id, "worker", worker)
