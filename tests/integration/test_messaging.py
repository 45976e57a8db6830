"""The real brokers and Celery's log records, in one process."""

import json
import logging
import shutil

import pytest
from celery.worker.consumer import consumer
from redis import Redis

from dropdex.config import logs
from dropdex.config.loader import load_settings
from dropdex.errors import Unavailable
from dropdex_workers.messaging.broker import Broker
from dropdex_workers.messaging.messages import Announcement, Ping, Task

QUEUE, PING = "dropdex.p.results", Ping(worker="", at=1)
ANNOUNCEMENT = Announcement(project_id="p", name="p", results=QUEUE)


@pytest.fixture
def logged(capsys, monkeypatch):
    """Starts the daemons' log for this test only, and returns its new records."""
    names = ("", "dropdex", "apprise", "pypdf", "billiard", "celery", "kombu", "multiprocessing")
    levels = {logger: logger.level for logger in map(logging.getLogger, names)}
    for logger in levels:
        monkeypatch.setattr(logger, "handlers", [])
        monkeypatch.setattr(logger, "propagate", logger.propagate)
    monkeypatch.setattr(logging, "raiseExceptions", True)
    logs.start("json")
    yield lambda: [json.loads(line) for line in capsys.readouterr().err.splitlines()]
    for logger, level in levels.items():
        logger.setLevel(level)


@pytest.fixture
def broker(site):
    site.state.mkdir()
    return Broker(load_settings(site.root))


def first_report(broker):
    reports = []
    broker.receive(QUEUE, reports.append, lambda: not reports)
    return reports[0]


@pytest.mark.parametrize("gone", ["state", "root"])
@pytest.mark.parametrize(
    "use",
    [
        lambda broker: broker.report(QUEUE, PING),
        lambda broker: broker.send_job(QUEUE, Task.UPSERT, "1", None),
        lambda broker: broker.announce(ANNOUNCEMENT),
        lambda broker: broker.probe("p"),
        first_report,
    ],
)
def test_the_spool_never_makes_a_missing_state_or_project_folder(site, broker, gone, use):
    shutil.rmtree(folder := getattr(site, gone))
    with pytest.raises(Unavailable, match=r"state folder .* is gone"):
        use(broker)
    assert not folder.exists()


def test_undecodable_reports_are_logged_once_and_skipped(broker, logged):
    for _ in range(20):
        broker.report(QUEUE, {"type": "Unknown"})
    broker.report(QUEUE, PING)
    assert first_report(broker) == PING
    assert [record["event"] for record in logged()] == ["undecodable_message"]


def test_rubbish_in_the_spool_is_logged(site, broker, logged):
    broker.report(QUEUE, PING)
    (site.state / "spool" / QUEUE / "0.json").write_bytes(b'{"body": 1')
    assert first_report(broker) == PING
    assert [record["event"] for record in logged()] == ["undecodable_message"]


@pytest.mark.slow
def test_rubbish_in_redis_is_logged_and_hides_nothing_else(site, redis, logged):
    site.configure(f'broker_url = "{redis.url}"')
    broker = Broker(load_settings(site.root))
    with Redis(host="127.0.0.1", port=redis.port) as client:
        client.lpush(QUEUE, b"", b"\xff", b"{}", b"[]", b"null", b'{"properties": 1}')
        client.set("dropdex.watcher.other", b"\xff")
    broker.report(QUEUE, PING)
    broker.announce(ANNOUNCEMENT)
    assert (first_report(broker), broker.announcements()) == (PING, [ANNOUNCEMENT])
    assert [record["event"] for record in logged()] == ["undecodable_message"] * 2


def test_a_celery_error_is_logged_with_its_cause_and_without_the_urls_secret(logged):
    try:
        raise ConnectionError("redis://:sesame@127.0.0.1:6379/0 refused")
    except ConnectionError:
        consumer.crit("Shutting down...")
    (record,) = logged()
    assert record["event"] == "celery_error" and "redis://127.0.0.1:6379 refused" in record["message"]
    assert "sesame" not in str(record)


def test_a_job_that_celery_refuses_is_logged_without_its_content(logged):
    consumer.error(consumer.UNKNOWN_TASK_ERROR, KeyError("x"), "sesame", {}, {})
    consumer.crit(consumer.MESSAGE_DECODE_ERROR, UnicodeDecodeError("utf-8", b"sesame", 0, 1, ""), *"abcd")
    assert len(records := logged()) == 2 and "sesame" not in str(records)


def test_a_recurring_fault_is_logged_every_five_minutes_with_a_count(logged, monkeypatch):
    for second in range(301):
        monkeypatch.setattr(logs.time, "monotonic", lambda second=second: second)
        logs.log_recurring("fault", "It broke.")
    messages = [record["message"] for record in logged()]
    assert messages == ["It broke.", "It broke. (299 more since the last such line.)"]
