"""What the operating system does to the daemons: macOS's defaults, suspension, and inotify's limits."""

import json
import shutil
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from dropdex.config.loader import load_settings
from dropdex_workers.messaging.broker import Broker
from dropdex_workers.messaging.messages import Task
from tests.faults.rig import TIMEOUT
from tests.harness import require, until

pytestmark = pytest.mark.slow


def test_files_are_indexed_where_billiard_spawns_and_system_calls_crash_after_a_fork(rig):
    env = {key: value for key, value in rig.site.env.items() if not key.lower().endswith("_proxy")}
    rig.site.env = env | {"PYTHONPATH": f"{Path(__file__).parent}/sabotage/macos:{env['PYTHONPATH']}"}
    path = rig.create()
    rig.site.sync(timeout=60, FAULT_PROXY_URL=rig.hook.url)
    assert rig.site.file(path).state == "indexed"


def test_files_are_indexed_when_a_spawned_celery_task_runs_dropdex(rig):
    path = rig.create()
    rig.site.sync(timeout=60, FORKED_BY_MULTIPROCESSING="1")
    assert rig.site.file(path).state == "indexed"


def test_a_healthy_run_logs_no_celery_error(any_broker, rig):
    rig.start()
    rig.site.stop()
    assert "Celery" not in rig.site.log


def test_a_pool_process_logs_in_the_chosen_format(rig):
    rig.configure('log_format = "json"')
    rig.start(files=1)
    queue = next((rig.site.state / "spool").glob("dropdex.*.worker.*")).name
    Broker(load_settings(rig.site.root)).send_job(queue, Task.READ, "1", {"password": "sesame"})
    until(lambda: "dropdex.read" in rig.site.log, what="the error")
    assert "celery_error" in [json.loads(line)["event"] for line in rig.site.log.splitlines()]
    assert "sesame" not in rig.site.log


def test_suspending_every_process_for_longer_than_a_jobs_timeout_restarts_nothing(any_broker, rig):
    rig.configure("[limits]\njob_seconds = 5")
    rig.start(files=1)
    child = rig.busy_child()
    top = psutil.Process(rig.site.daemons[0].pid)
    everything = [top, *top.children(recursive=True)]
    for process in everything:
        process.suspend()
    time.sleep(7)
    for process in everything:
        process.resume()
    time.sleep(1)  # The job is still running at the worker's next check.
    rig.gate.unlink()
    rig.wait_until_consistent()
    assert child.is_running() and "restarts" not in rig.site.log


def test_a_worker_waits_quietly_while_its_project_folder_is_renamed(rig):
    rig.site.state.mkdir(exist_ok=True)
    rig.site.start("worker")
    until(lambda: rig.site.processes("child"), TIMEOUT)
    moved = rig.site.root.rename(rig.site.root.with_name("moved"))
    until(lambda: "is gone" in (moved / "daemon.log").read_text(), what="the log line")
    waiting = rig.process("worker")
    before = sum(waiting.cpu_times()[:2])
    time.sleep(3)
    assert sum(waiting.cpu_times()[:2]) - before < 0.3 and not rig.site.root.exists()
    moved.rename(rig.site.root)
    until(lambda: rig.site.processes("child"), TIMEOUT, "the worker to resume")


FOLLOW = """
import sys
from dropdex.config import logs
from dropdex_workers.scanner.events import EventHandler
logs.start("text")
EventHandler(lambda name: None).follow(sys.argv[1])
print(flush=True)
sys.stdin.read()
"""


@pytest.fixture
def follow(tmp_path):
    """Follows knowledge/ in a user namespace, which has inotify limits of its own. Gives the process and its log."""
    works = shutil.which("unshare") and subprocess.run(["unshare", "-Ur", "true"]).returncode == 0
    require(works, "the right to make user namespaces")
    (folder := tmp_path / "knowledge").mkdir()
    log, started = tmp_path / "log", []

    def start(limit="watches", value=100):
        script = f'echo {value} > /proc/sys/user/max_inotify_{limit} && exec "$@"'
        command = ["unshare", "-Ur", "sh", "-c", script, "sh", sys.executable, "-c", FOLLOW, folder]
        with log.open("w") as file:
            started.append(
                subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=file)
            )
        started[0].stdout.readline()
        return psutil.Process(started[0].pid), log

    yield start
    for process in started:
        process.kill()
        process.communicate()


@pytest.mark.parametrize("limit", ["watches", "instances"])
def test_an_inotify_limit_at_the_start_is_logged_with_its_setting(follow, limit):
    _, log = follow(limit, 0)
    assert f"fs.inotify.max_user_{limit}" in log.read_text()


def test_new_folders_past_the_watch_limit_are_logged_once(follow, tmp_path):
    _, log = follow("watches", 1)
    for number in range(50):
        (tmp_path / "knowledge" / f"new-{number}").mkdir()
    until(lambda: "fs.inotify.max_user_watches" in log.read_text(), what="the log line")
    assert ["new-0" in line for line in log.read_text().splitlines()] == [True]


def test_an_overflow_of_the_event_queue_is_logged_with_its_setting(follow, tmp_path):
    process, log = follow()
    process.suspend()
    until(lambda: process.status() == psutil.STATUS_STOPPED)
    for number in range(2 * int(Path("/proc/sys/fs/inotify/max_queued_events").read_text())):
        (tmp_path / "knowledge" / str(number % 2)).touch()
    process.resume()
    until(lambda: "fs.inotify.max_queued_events" in log.read_text(), what="the log line")
