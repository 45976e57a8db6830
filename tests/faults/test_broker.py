import shutil

import psutil
import pytest
from redis import Redis

from tests.faults.cuts import on_both_brokers
from tests.faults.rig import TIMEOUT
from tests.harness import until


@pytest.mark.slow
def test_redis_stopped_restarted_and_flushed_loses_nothing(rig, redis):
    rig.site.env["DROPDEX_BROKER_URL"] = redis.url
    rig.start()
    redis.stop()
    path = rig.edit()
    assert path in rig.notified("broker_unreachable")["paths"]
    assert rig.site.file(path).problem.code == "broker_unreachable"
    redis.start()
    rig.notified("broker_unreachable", "resolved")
    rig.wait_until_consistent()

    rig.change()
    redis.stop()
    redis.start()
    rig.wait_until_consistent()

    # With the worker held up, its jobs are still in Redis when that is flushed.
    worker, client = rig.process("worker"), Redis(port=redis.port, host="127.0.0.1")
    worker.suspend()
    until(lambda: rig.create() and client.keys("dropdex.*.worker.*"), TIMEOUT, "a job in Redis")
    client.flushall()
    worker.resume()
    rig.equals_a_clean_run()


@pytest.mark.slow
def test_outages_of_redis_fail_no_file_that_was_being_read(rig, redis):
    rig.site.env["DROPDEX_BROKER_URL"] = redis.url
    rig.start()
    rig.busy_child()
    for _ in range(5):
        redis.stop()
        until(lambda: not rig.site.processes("child"), TIMEOUT, "the worker to give up")
        until(lambda: rig.site.alert("broker_unreachable"), TIMEOUT)
        redis.start()
        until(lambda: next(rig.site.root.glob("busy-*"), None), TIMEOUT, "the job again").unlink()
    rig.gate.unlink()
    rig.equals_a_clean_run()


@pytest.mark.slow
def test_a_redis_that_hangs_is_reported(rig, redis):
    rig.site.env["DROPDEX_BROKER_URL"] = redis.url
    rig.start()
    server = psutil.Process(redis.process.pid)
    server.suspend()
    rig.change()
    rig.notified("broker_unreachable")
    server.resume()
    rig.notified("broker_unreachable", "resolved")
    rig.equals_a_clean_run()


@pytest.mark.slow
def test_sync_without_its_redis_tells_and_exits_3(rig, redis):
    rig.site.env["DROPDEX_BROKER_URL"] = redis.url
    redis.stop()
    rig.create()
    assert rig.site.sync(code=3)["problem"]["code"] == "broker_unreachable"
    assert rig.hook.heard("broker_unreachable")
    redis.start()
    rig.site.sync()
    assert rig.hook.heard("broker_unreachable", "resolved")


@on_both_brokers()
def test_without_a_worker_files_wait_and_an_alert_is_sent(any_broker, rig):
    path = rig.create()
    rig.site.start("watch")
    assert rig.notified("no_workers")["paths"] == [path]
    assert (rig.site.file(path).state, rig.site.file(path).problem.code) == ("pending", "no_workers")
    rig.site.start("worker")
    rig.notified("no_workers", "resolved")
    rig.equals_a_clean_run()


@pytest.mark.slow
def test_the_embedded_broker_outlives_rubbish_and_its_own_deletion(rig):
    rig.start()
    for queue in (rig.site.state / "spool").glob("dropdex.*"):
        for name, rubbish in {"0": b"", "1": b'{"body": 1', "2": b"{}", "3": b"[]"}.items():
            (queue / f"{name}.json").write_bytes(rubbish)
    rig.change()
    rig.wait_until_consistent()
    shutil.rmtree(rig.site.state / "spool", ignore_errors=True)
    rig.change()
    rig.equals_a_clean_run()
