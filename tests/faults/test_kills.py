import fcntl
import signal
import subprocess
import sys
import time

import psutil
import pytest

from tests.faults.cuts import on_both_brokers
from tests.faults.rig import TIMEOUT, kill, runs
from tests.harness import until


@on_both_brokers(quick="embedded")
def test_kill_9_of_any_process_loses_nothing(any_broker, rig):
    rig.start()
    kill(rig.busy_child())
    rig.gate.unlink()
    rig.wait_until_consistent()
    kill(rig.process("child"))  # Idle, so it may hold the pool's lock.
    rig.change()
    rig.wait_until_consistent()
    for target in ("worker", "chroma", "watcher", "all"):
        family = [rig.process("chroma")] * (target == "watcher") + rig.site.processes("child") * (
            target == "worker"
        )
        rig.change()
        time.sleep(rig.random.uniform(0.25, 0.6))
        rig.kill(target)
        until(lambda family=family: not any(map(runs, family)), what="children to end with their parent")
        rig.edit()
        rig.wait_until_consistent()
    rig.equals_a_clean_run()


@on_both_brokers(quick="redis")
def test_a_job_under_way_survives_its_worker_and_its_watcher(any_broker, rig):
    rig.start()
    for target in ("worker", "watcher"):
        rig.busy_child()
        rig.kill(target)
        rig.gate.unlink()
        rig.wait_until_consistent()
    rig.equals_a_clean_run()


@on_both_brokers()
def test_a_chroma_left_by_a_killed_watcher_does_not_block_the_next(any_broker, rig):
    site = rig.site
    rig.start("watch", "worker")
    kill(rig.process("watcher"), rig.process("chroma"))
    # The kernel ends the real one with its parent. This one's parent stays, as if that had failed.
    (socket := site.state / "chroma.sock").unlink()
    command = [sys.executable, "-m", "dropdex_workers.chroma_server", site.state]
    with subprocess.Popen(command, env=site.env, stdout=subprocess.DEVNULL) as leftover:
        try:
            until(socket.exists)
            rig.change()
            rig.start("watch")
            assert leftover.poll() == -signal.SIGKILL
        finally:
            leftover.kill()
    rig.equals_a_clean_run()


@on_both_brokers()
def test_up_outlasts_a_sync_that_took_its_killed_watchers_place(any_broker, rig):
    rig.start()
    up = psutil.Process(rig.site.daemons[0].pid)
    up.suspend()
    rig.kill("watcher")
    with open(rig.site.state / "watcher.lock") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        up.resume()
        until(lambda: rig.site.log.count("already runs") >= 2, TIMEOUT, "a second try")
    rig.change()
    rig.equals_a_clean_run()


@on_both_brokers()
@pytest.mark.parametrize("role", ["child", "chroma"])
def test_a_process_that_freezes_is_replaced(any_broker, rig, role):
    rig.configure("chroma_timeout = 4")
    rig.start()
    frozen = rig.process(role)
    frozen.suspend()
    rig.change()
    until(lambda: not runs(frozen), TIMEOUT)
    rig.equals_a_clean_run()


@on_both_brokers()
def test_a_frozen_worker_is_reported_and_taken_back(any_broker, rig):
    rig.start()
    worker = rig.process("worker")
    worker.suspend()
    rig.change()
    rig.notified("no_workers")
    worker.resume()
    rig.notified("no_workers", "resolved")
    rig.equals_a_clean_run()


@on_both_brokers()
def test_a_killed_sync_leaves_no_process_and_the_next_completes(any_broker, rig):
    rig.gate.touch()
    rig.write("held-up.md", rig.prose())
    sync = psutil.Process(rig.site.start("sync").pid)
    until(lambda: rig.site.processes("chroma") and list(rig.site.root.glob("busy-*")), TIMEOUT)
    family = sync.children(recursive=True)
    kill(sync)
    until(lambda: not any(map(runs, family)))
    rig.gate.unlink()
    rig.site.sync()
    rig.start()
    rig.equals_a_clean_run()
