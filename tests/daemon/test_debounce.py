import sys

import pytest

from dropdex.folder.scan import Entry
from dropdex_workers.scanner.debounce import Debouncer
from tests.parts import pdf

PDF = pdf("The lighthouse is painted every spring.")


def add(debouncer, name, size, changed_at, now):
    entry = Entry(f"{size}:{changed_at}", size, changed_at)
    debouncer.add(name, entry, now, age=now - changed_at, settle=0.25)


def names(batch):
    return [name for name, _ in batch]


def test_a_file_is_ready_only_once_it_has_stopped_changing():
    debouncer = Debouncer()
    for step in range(100):
        now = 100.05 + step / 10
        add(debouncer, b"log", step, now, now)
        assert debouncer.next_batch(now + 0.09) == []
    assert debouncer.still_changing(now) == [b"log"] and not debouncer.expects_files(now)
    assert names(debouncer.next_batch(now + 0.3)) == [b"log"]


def test_timestamps_of_whole_seconds_make_the_wait_longer():
    debouncer = Debouncer()
    add(debouncer, b"fat", 1, 100.0, 100.2)
    assert debouncer.next_batch(101.5) == [] and names(debouncer.next_batch(103)) == [b"fat"]


def test_a_new_file_goes_before_a_backlog_that_goes_in_full_batches():
    debouncer = Debouncer()
    for n in range(1000):
        add(debouncer, b"%d" % n, n, 1.5, 100)
    assert names(debouncer.next_batch(100)) == [b"%d" % n for n in range(200)]
    add(debouncer, b"huge", 10**8, 100.5, 100.5)
    add(debouncer, b"fresh", 5000, 101.5, 101.5)
    assert names(debouncer.next_batch(102)) == [b"fresh"]


def test_a_file_that_never_stops_changing_fails_after_ten_minutes():
    debouncer = Debouncer()
    for now in (100.5, 400.5, 701.5):
        add(debouncer, b"log", now, now, now)
    ((_, file),) = debouncer.next_batch(now)
    assert "ten minutes" in file.entry.problem.message


def test_a_copy_that_pauses_within_the_grace_period_opens_no_alert(watcher):
    watcher.write("empty.pdf", b"")
    watcher.write("half.pdf", PDF[:500])
    watcher.run(4)
    assert watcher.states() == {"empty.pdf": "pending", "half.pdf": "pending"}
    watcher.write("empty.pdf", PDF)
    watcher.write("half.pdf", PDF)
    watcher.settle()
    assert set(watcher.states().values()) == {"indexed"} and not watcher.ever_alerted()


def test_a_half_copied_file_fails_when_the_grace_period_ends(watcher):
    watcher.write("half.pdf", PDF[:500])
    assert 6 <= watcher.settle() <= 7
    assert watcher.alerts()["file_failed"].paths == ["half.pdf"]


def test_a_change_without_an_event_is_found_by_the_next_scan(watcher):
    watcher.run(1)
    watcher.sends_events = False
    watcher.write("quiet.txt", "No event tells of this.")
    assert 25 < watcher.settle() < 32


@pytest.mark.skipif(sys.platform != "linux", reason="leases are Linux's")
def test_a_file_that_is_open_for_writing_is_not_read_until_it_is_closed(watcher):
    with (watcher.knowledge / "open.pdf").open("wb", buffering=0) as copy:
        copy.write(PDF[:600])
        watcher.run(30, tick=2)
        assert watcher.states() == {"open.pdf": "pending"} and not watcher.broker.jobs[1:]
        copy.write(PDF[600:])
    watcher.settle()
    assert watcher.states() == {"open.pdf": "indexed"} and not watcher.ever_alerted()
