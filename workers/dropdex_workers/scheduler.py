"""Keeps every worker supplied from the ledger, and hears their reports."""

import logging
import time
import uuid
from collections import deque

from dropdex import readers
from dropdex.errors import Unavailable
from dropdex.ledger import files, history, indexes, notes
from dropdex.ledger.indexes import Index
from dropdex.logs import log
from dropdex.reports import WorkerReport
from dropdex_workers.alarms import Alarms
from dropdex_workers.broker import Broker, queue_name
from dropdex_workers.contact import Contact
from dropdex_workers.dispatch import Dispatch
from dropdex_workers.lookout import Lookout
from dropdex_workers.messages import AnyReport, Done, Farewell, Parts, Pulse, ReadJob, Started
from dropdex_workers.results import Results
from dropdex_workers.roster import Member, Roster
from dropdex_workers.run import Run
from dropdex_workers.writer import Writer

_ASLEEP_SECONDS = 5  # A gap this long between two steps: the machine slept, or this process was held up.


class Scheduler:
    def __init__(
        self, run: Run, broker: Broker, lookout: Lookout, writer: Writer, has_own_worker: bool
    ) -> None:
        self._run, self._broker, self._writer = run, broker, writer
        self._roster, self._contact = Roster(), Contact(run, broker)
        self._alarms = Alarms(run, self._contact, self._roster, writer, has_own_worker)
        self._results = Results(self._roster, lookout.hint, lookout.unsure_of)
        self._dispatch = Dispatch(self._roster, self._contact.queue, self._results.may_read)
        self._departed: deque[str] = deque(maxlen=100)
        self._stepped_at = time.time()
        self.receive = self._contact.listen
        self.paused = False  # The settings name another embedder than the index's.
        self.hurry = False  # Somebody waits: try again now, whatever the back-off.
        self.workers: list[WorkerReport] = []

    def step(self) -> None:
        run, contact = self._run, self._contact
        run.work.wait(0.1 if self._writer.expected else 0.5)
        run.work.clear()
        if contact.fault or run.disk_low or time.time() - self._stepped_at > _ASLEEP_SECONDS:
            self._excuse_workers(time.time())
        self._stepped_at = time.time()
        for report in contact.reports():
            self._hear(report, time.time())
        now = time.time()
        for worker in self._roster.silent(contact.read_up_to):
            self._depart(worker, None)
        with run.ledger.snapshot() as db:
            active, due = indexes.active(db), files.anything_due(db, now)
        if due:
            with run.ledger.transaction() as db:
                files.run_due(db, run.settings().reading, now)
        try:
            contact.keep_in_touch(now, [self._writer.queue, *map(self._queue_of, self._roster.members)])
            if not (run.disk_low or contact.fault):
                self._send_jobs([] if self.paused else active, now)
        except Unavailable as error:
            if error.problem.code != "broker_unreachable":
                raise
            contact.failed(error.problem)
        self._alarms.judge(active, time.time())
        self.workers = [member.report() for member in self._roster.members.values()]

    def _excuse_workers(self, now: float) -> None:
        """While they cannot be heard, their silence says nothing of them, nor their death of their jobs."""
        self._alarms.expect_worker(now)
        for member in self._roster.members.values():
            member.heard_at = max(member.heard_at, now - _ASLEEP_SECONDS)
        for lease in self._roster.leases():
            lease.excused = True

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

    def _hear(self, report: AnyReport, now: float) -> None:
        if isinstance(report, Pulse):
            self._pulse(report, now)
        elif isinstance(report, Farewell):
            self._depart(report.worker, report)
        elif isinstance(report, Started | Parts | Done) and (
            sender := self._roster.members.get(report.worker)
        ):
            sender.heard_at = now
            if report.job in sender.leases:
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
            message = f"Worker {pulse.label} joined, with {pulse.slots} process{'es' * (pulse.slots != 1)}."
            log("worker_joined", message, worker=pulse.label)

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
                        self._alarms.probe_deaths = 0
        except Exception:
            del member.leases[lease.id]  # The ledger took none of this report, so the job is done anew.
            raise
        if isinstance(report, Done):
            del member.leases[lease.id]
            member.unfinished = 0

    def _depart(self, worker: str, farewell: Farewell | None) -> None:
        """Free a worker's jobs, and blame the one that killed it. With no farewell, any that ran."""
        now = time.time()
        if farewell:  # One that only fell silent may have been cut off, and may come back.
            self._departed.append(worker)
        if (member := self._roster.members.pop(worker, None)) is None:
            return
        self._contact.tidy_soon()
        if farewell and farewell.cause != "stopped":
            self._alarms.expect_worker(now)
        level = logging.INFO if farewell else logging.WARNING
        log("worker_left", f"Worker {member.pulse.label} {'left' if farewell else 'was lost'}.", level)
        with self._run.ledger.transaction() as db:
            for lease in member.leases.values():
                if lease.child and (farewell.child == lease.child if farewell else not lease.excused):
                    self._results.died(db, lease, farewell.cause if farewell else "crashed", now)
                    self._alarms.probe_deaths += lease.probes

    def _queue_of(self, worker: str) -> str:
        return queue_name(self._run.project_id, "worker", worker)
