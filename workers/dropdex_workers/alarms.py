"""Opens an alert when the broker, the workers or the embedder keep work from being done, and resolves it."""

import time

from dropdex.errors import Problem
from dropdex.ledger import standing
from dropdex.ledger.indexes import Index
from dropdex_workers.contact import Contact
from dropdex_workers.roster import Roster
from dropdex_workers.run import Run
from dropdex_workers.writer import Writer

_BROKER_SECONDS = 3  # An outage shorter than this, such as a restart, opens no alert.
_NO_WORKER_SECONDS = 6
_STARTING_SECONDS = 25  # What a worker that is known to be starting is allowed instead.
_EMBEDDER_KINDS = ("embedder_unavailable", "embedder_mismatch")


class Alarms:
    def __init__(
        self, run: Run, contact: Contact, roster: Roster, writer: Writer, has_own_worker: bool
    ) -> None:
        self._run, self._contact, self._roster, self._writer = run, contact, roster, writer
        self._worker_due = time.time() + (_STARTING_SECONDS if has_own_worker else _NO_WORKER_SECONDS)
        self.probe_deaths = 0  # Since an embed job last ended well.

    def expect_worker(self, now: float) -> None:
        self._worker_due = now + _STARTING_SECONDS

    def judge(self, active: list[Index], now: float) -> None:
        run = self._run
        if run.disk_low:  # It has an alert of its own, and is the cause of whatever else shows.
            self.expect_worker(now)
            return
        if problem := self._contact.fault:  # Nothing can be known of the workers meanwhile.
            if now - self._contact.failing_since >= _BROKER_SECONDS:
                run.fault(problem)
            return
        if self._contact.confirmed:
            run.no_fault("broker_unreachable")
        self._judge_index_queue()
        self._judge_workers(active, now)
        for index in active:
            self._judge_embedder(index)
        if len(active) == 1:
            for kind in _EMBEDDER_KINDS:
                run.no_fault(kind, "building")

    def _judge_index_queue(self) -> None:
        if self._writer.unanswered > 4:
            message = "Upsert jobs are sent, and do not start."
            self._run.fault(Problem("internal_error", message, "Restart the watcher."), "index queue")
        elif not self._writer.unanswered:
            self._run.no_fault("internal_error", "index queue")

    def _judge_workers(self, active: list[Index], now: float) -> None:
        if problem := self._want_of_workers(active):
            if now > self._worker_due:
                self._run.fault(problem)
        else:
            heard_at = max(member.heard_at for member in self._roster.able())
            self._worker_due = max(heard_at + _NO_WORKER_SECONDS, min(self._worker_due, now))
            self._run.no_fault("no_workers")

    def _want_of_workers(self, active: list[Index]) -> Problem | None:
        able = self._roster.able()
        if not able:
            if refused := next((member.report().problem for member in self._roster.members.values()), None):
                return Problem("no_workers", f"No worker can take jobs. {refused.message}", refused.remedy)
            remedy = "Start `dropdex worker`, or see the log of the one that ran."
            return Problem("no_workers", "No worker is running.", remedy)
        if all(member.unfinished > 3 * member.pulse.slots + 6 for member in able):
            message = "Workers are sent jobs, and finish none."
            return Problem("no_workers", message, "See their logs, and restart them.")
        if not any(member.pulse.reads for member in able):
            with self._run.ledger.snapshot() as db:
                if any(standing.backlog(db, index.id).unread_bytes for index in active):
                    message = "No worker has the knowledge folder, so no file can be read."
                    return Problem("no_workers", message, "Mount it for a worker, and set its knowledge_dir.")
        return None

    def _judge_embedder(self, index: Index) -> None:
        """One worker that cannot embed is named in the status. When none can, that is an alert."""
        cause = "" if index.is_live else "building"
        fits = [member.fit(index.id) for member in self._roster.able()]
        if any(fitness.admitted and not fitness.problem for fitness in fits):
            for kind in _EMBEDDER_KINDS:
                self._run.no_fault(kind, cause)
        elif self.probe_deaths >= 3:
            message = f"Workers die while they load {index.pin.label}."
            remedy = "Give them more memory, or raise job_memory_mb."
            self._run.fault(Problem("embedder_unavailable", message, remedy), cause)
        elif fits and all(fitness.failures >= 2 for fitness in fits) and (problem := fits[0].problem):
            kind = problem.code if problem.code == "embedder_mismatch" else "embedder_unavailable"
            self._run.fault(Problem(kind, problem.message, problem.remedy), cause)
