"""An idle watcher checks less often. It must not be slower to index, and must still notice faults."""

import pytest

from dropdex.ledger import keyvalue
from dropdex_workers.runtime.clock import IDLE_SECONDS


@pytest.fixture
def idle(watcher):
    watcher.write("first.txt", "The first file.")
    watcher.settle()
    assert not watcher.context.is_idle
    watcher.run(IDLE_SECONDS + 3)
    assert watcher.context.is_idle
    return watcher


def test_a_file_is_indexed_as_soon_as_when_the_watcher_is_busy(idle):
    def drop(name):
        idle.write(name, f"The text of {name}.")
        return idle.run_until(lambda: name in idle.live(), tick=0.05)

    assert drop("after-a-pause.txt") <= drop("straight-after.txt") + 0.05
    assert not idle.context.is_idle


@pytest.mark.parametrize(
    ("fault", "kind"),
    [
        (lambda idle: idle.configure("workers = -1"), "bad_settings"),
        (lambda idle: idle.knowledge.rename(idle.root / "away"), "folder_missing"),
        (lambda idle: setattr(idle.broker, "is_down", True), "broker_unreachable"),
    ],
)
def test_a_fault_opens_its_alert_within_ten_seconds(idle, fault, kind):
    fault(idle)
    assert idle.run_until(lambda: kind in idle.alerts()) <= 10


def test_chunks_that_wait_for_chroma_count_as_left_to_do(idle):
    idle.chroma.fault = "refuses"
    idle.fill("a", 5)
    idle.run(10)
    progress = idle.ledger.read(keyvalue.WATCHER_STATUS.get).progress
    assert (progress.chunks_left, progress.seconds_left) == (5, None)
