"""A file that answers only by keywords still counts as missing for a crew's policy."""

import time

import pytest

import dropdex
from dropdex.crewai import policy
from dropdex.crewai.kickoffs import PolicyError
from tests.daemon.stepped import SteppedWatcher
from tests.daemon.test_provisional import hold_embedding


@pytest.fixture
def watcher(tmp_path):
    watcher = SteppedWatcher(tmp_path / "project")
    watcher.clock.epoch = time.time()  # The policy reads the real clock.
    yield watcher
    watcher.close()


def stops(watcher, name):
    findings = policy.collect_gaps(dropdex.connect(watcher.root), name, 0, time.monotonic())
    try:
        policy.enforce(name, findings.gaps, empty=findings.empty)
    except PolicyError as error:
        return error.problem.code
    return None


@pytest.fixture
def provisional(watcher):
    watcher.write("old.txt", "The rope is in the barn.")
    watcher.settle()

    def add():
        watcher.write("new.txt", "The lantern is in the shed.")
        watcher.run(20)
        assert list(watcher.provisional()) == ["new.txt"]

    return add


def test_strict_stops_for_it_and_wait_waits_for_it(watcher, provisional, monkeypatch):
    hold_embedding(watcher)
    provisional()
    assert [stops(watcher, name) for name in ("strict", "require", "warn")] == ["pending", None, None]
    watcher.broker.copies = lambda message: 1
    monkeypatch.setattr(policy.time, "sleep", lambda _: watcher.run(1))
    assert policy.collect_gaps(dropdex.connect(watcher.root), "strict", 60, time.monotonic()).gaps == []
    assert "new.txt" in watcher.live()


def test_require_stops_when_an_outage_keeps_it_from_being_indexed(watcher, provisional):
    watcher.chroma.fault = "down"
    provisional()
    assert stops(watcher, "require") == "upsert_failed"
