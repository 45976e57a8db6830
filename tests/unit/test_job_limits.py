import os
import signal
import subprocess
from types import SimpleNamespace

import pytest

from dropdex_workers.messaging.messages import ExitCause
from dropdex_workers.worker import limits
from dropdex_workers.worker.limits import FaultDetector, JobLimits

JOB = SimpleNamespace(seconds=5, memory_mb=1e6)


class Pool:
    def __init__(self, pid):
        self.pid, self.now, self.held, self.limits = pid, 0.0, ["job"], JobLimits(1)
        child = SimpleNamespace(index=0, pid=pid, exitcode=None)
        self._detector = FaultDetector([child], self.limits, self.now)

    def run(self, seconds):
        """The first fault that is found in this time."""
        for _ in range(seconds * 4):
            self.now += 0.25
            if fault := self._detector.check(self.now, self.held):
                return fault[0]
        return None


@pytest.fixture
def pool(monkeypatch):
    monkeypatch.setattr(limits, "own_slot", lambda: 0)
    with subprocess.Popen(["sleep", "600"]) as child:
        yield Pool(child.pid)
        child.kill()


def hang(pool):
    pool.limits.extend(JOB)


def take_no_job(pool):
    pass


def stop_the_child(pool):
    pool.held = []
    os.kill(pool.pid, signal.SIGSTOP)
    os.waitpid(pool.pid, os.WUNTRACED)


@pytest.mark.parametrize("suspended", [0, 3_600])
@pytest.mark.parametrize(
    ("fault", "seconds", "cause"),
    [
        (hang, 5, ExitCause.TIMED_OUT),
        (take_no_job, 15, ExitCause.STUCK),
        (stop_the_child, 10, ExitCause.CRASHED),
    ],
)
def test_only_time_in_which_the_worker_ran_counts_toward_a_limit(pool, fault, seconds, cause, suspended):
    fault(pool)
    assert pool.run(1) is None
    pool.now += suspended
    assert pool.run(seconds - 2) is None
    assert pool.run(2) == cause


def test_a_job_that_makes_progress_never_times_out(pool):
    for _ in range(10):
        pool.limits.extend(JOB)
        assert pool.run(4) is None


def test_an_idle_pool_has_no_fault(pool):
    pool.limits.extend(JOB)
    pool.limits.clear()
    pool.held = []
    assert pool.run(60) is None
