"""In-memory stand-ins for what surrounds the watcher: the clock, the broker, Chroma and a worker's pool."""

from array import array
from collections import defaultdict, deque
from copy import deepcopy
from functools import partial
from types import SimpleNamespace

import msgspec

from dropdex.errors import Problem, Unavailable
from dropdex.store.errors import CollectionMissing, StoreError
from dropdex.version import __version__
from dropdex_workers.messaging.broker import queue_name
from dropdex_workers.messaging.messages import READERS, AnyReport, Done, Heartbeat, ReadJob, Shutdown, Started
from dropdex_workers.runtime.clock import Clock
from dropdex_workers.worker.runner import JobRunner

_reports = msgspec.json.Decoder(AnyReport)


class FakeClock(Clock):
    def __init__(self):
        self.elapsed = 0.0  # A jump of over five seconds is a suspension.
        self.epoch = 1_000_000_000.0  # Before every real file's timestamp, so that each file counts as new.
        super().__init__()

    def now(self):
        return self.epoch + self.elapsed

    def _uptime(self):
        return self.elapsed


class FakeBroker:
    def __init__(self):
        self.queues = defaultdict(deque)
        self.announcement = None
        self.is_down = False
        self.copies = lambda message: 1  # How often a message is delivered: 0 loses it, 2 repeats it.
        self.jobs = []  # Every read and embed job that was sent.
        self.consumed = {}  # The queue of each of the watcher's two consumers.
        self._tasks = {}

    def unreachable(self, reason):
        return Unavailable("broker_unreachable", f"The broker cannot be used: {reason}.", "Start it.")

    def _check(self):
        if self.is_down:
            raise self.unreachable("it is down")

    def define(self, task, shape, run):
        self._tasks[task] = run

    def send_job(self, queue, task, job_id, job):
        self._check()
        self.jobs += [job] if job else []
        self.queues[queue] += [(task, job)] * self.copies(job)

    def report(self, queue, report):
        self._check()
        self.queues[queue] += [msgspec.json.encode(report)] * self.copies(report)

    def receive(self, queue, take, go_on):
        self.consumed["receive"] = queue
        self._check()
        for _ in range(min(16, len(self.queues[queue]))):  # The watcher's inbox would block at 32.
            take(_reports.decode(self.queues[queue].popleft()))

    def worker(self, queue, **_):
        self.consumed["worker"] = queue

        def start():
            while self.queues[queue] and not self.is_down:
                task, job = self.queues[queue].popleft()
                self._tasks[task](job)

        return SimpleNamespace(start=start)

    def announce(self, announcement):
        self._check()
        self.announcement = announcement

    def purge_stale_queues(self, project_id, in_use):
        for name in self.queues.keys() - set(in_use):
            del self.queues[name]

    def has_work_for(self, consumer):
        """Whether "receive" or "worker" has yet to be called, or has messages waiting."""
        return consumer not in self.consumed or bool(self.queues[self.consumed[consumer]])


class FakeChroma:
    def __init__(self):
        self.collections = {}  # By name: each record by its id.
        self.fault = None  # "down", "refuses" (upserts), or "loses_reply" (an upsert is kept, and fails).
        self.max_batch = 10_000
        self.refused_path = None  # An upsert with a record of this file fails.
        self.upserts = []  # The size of each that was attempted.

    def client(self, settings, url, collection):
        return _Client(self, url, collection)

    def records(self):
        return [record for records in self.collections.values() for record in records.values()]


class _Client:
    def __init__(self, chroma, url, collection):
        self._chroma, self.url, self.collection = chroma, url, collection

    @property
    def _collections(self):
        if self._chroma.fault == "down":
            raise StoreError("Chroma cannot be reached.", "Start it.")
        return self._chroma.collections

    @property
    def _records(self):
        if self.collection not in self._collections:
            raise CollectionMissing("Chroma has no such collection.", "")
        return self._collections[self.collection]

    def close(self):
        pass

    def collections(self):
        return list(self._collections)

    def create(self):
        self._collections.setdefault(self.collection, {})

    def drop(self, collection):
        self._collections.pop(collection, None)

    def upsert(self, records):
        self._chroma.upserts.append(len(records))
        refused = any(record.path == self._chroma.refused_path for record in records)
        if refused or self._chroma.fault == "refuses" or len(records) > self._chroma.max_batch:
            raise StoreError("Chroma refused the write.", "See its log.")
        self._records.update({record.id: record for record in records})
        if self._chroma.fault == "loses_reply":
            raise StoreError("Chroma did not answer.", "See its log.")

    def delete(self, ids):
        for id in ids:
            self._records.pop(int(id), None)

    def present(self, ids):
        return {str(id) for id in ids if int(id) in self._records}

    def kept(self, records):
        held = [(record, self._records[record.id]) for record in records if record.id in self._records]
        return {record.id for record, found in held if (found.path, found.text) == (record.path, record.text)}

    def vectors(self, ids):
        return {id: list(array("f", found.vector)) for id in ids if (found := self._records.get(id))}

    def count(self):
        return len(self._records)

    def ids(self):
        return map(str, list(self._records))

    def distances(self, vectors):
        held = {record.vector for record in self._records.values()}
        return [0 if vector in held else 2 for vector in vectors]


class FakeWorker:
    """Runs the real jobs in this process, in place of a Celery pool."""

    def __init__(self, name, broker, settings, clock):
        self._name, self._broker, self._settings, self._clock = name, broker, settings, clock
        self.release, self.readers, self.has_folder = __version__, READERS, True
        self.has_ocr = False
        self.is_running = True  # False makes it silent, as if it were suspended or cut off.
        self.outcome = lambda job: (
            None
        )  # None runs the job, "hold" leaves it running, an ExitCause dies of it.
        self.job_seconds = 0  # How long it takes until a job's reports arrive.
        self.failing = ()  # The types of job that report that the embedder is down.
        self._lives = 0
        self.restart()

    def restart(self):
        """As after kill -9: its jobs are lost, and nothing is reported."""
        self._lives += 1
        self._id, self.held, self._heartbeat_at = f"{self._name}-{self._lives}", {}, -10
        self._delayed = deque()  # (time, job id, queue, report)

    def step(self):
        """Returns whether it did any job."""
        if not (self.is_running and (watcher := self._broker.announcement)):
            return False
        try:
            if self._clock.monotonic() - self._heartbeat_at >= 1.5:
                self._heartbeat_at = self._clock.monotonic()
                self._broker.report(watcher.results, self._heartbeat())
            while self._delayed and self._delayed[0][0] <= self._clock.monotonic():
                _, job_id, queue, report = self._delayed.popleft()
                self.held.pop(job_id, None)
                self._broker.report(queue, report)
            jobs = self._broker.queues[queue_name(watcher.project_id, "worker", self._id)]
            if jobs:
                self._run(jobs.popleft()[1])
                return True
        except Unavailable:
            self.restart()
        return False

    def _heartbeat(self):
        return Heartbeat(
            worker=self._id,
            supervisor=self._name,
            label=self._name,
            release=self.release,
            readers=self.readers,
            slots=2,
            reads=self.has_folder,
            ocr=self.has_ocr,
            jobs=list(self.held),
        )

    def _report(self, job, queue, report):
        if self.job_seconds and not isinstance(report, Started):
            self.held[job.id] = job
            self._delayed.append(
                (self._clock.monotonic() + self.job_seconds, job.id, queue, deepcopy(report))
            )
        else:
            self._broker.report(queue, report)

    def _run(self, job):
        if isinstance(job, self.failing):
            down = Problem("embedder_unavailable", "The embedder is down.", "Start it.")
            self._report(job, job.reply_to, Done(worker=self._id, job=job.id, seconds=0, problem=down))
            return
        if (outcome := self.outcome(job)) is None:
            no_limits = SimpleNamespace(extend=lambda job: None, clear=lambda: None)
            runner = JobRunner(
                self._id, SimpleNamespace(report=partial(self._report, job)), self._settings, no_limits
            )
            (runner.read if isinstance(job, ReadJob) else runner.embed)(job)
            return
        child = 100 + len(self.held)
        self._broker.report(job.reply_to, Started(worker=self._id, job=job.id, child=child))
        self.held[job.id] = job
        if outcome != "hold":
            self._broker.report(job.reply_to, Shutdown(worker=self._id, cause=outcome, child=child))
            self.restart()
