"""A file that changes more quickly than it is indexed, and a folder that takes long to scan."""

import pytest

from dropdex.ledger import keyvalue
from dropdex.ledger.answers import file_states
from dropdex.ledger.pipeline import requests
from dropdex.ledger.pipeline.requests import Scan


class Log:
    """It gets a line each second, while each job takes three."""

    def __init__(self, watcher):
        self.watcher, self.lines = watcher, 0
        watcher.run(2)
        watcher.worker.job_seconds = 3

    def grow(self, seconds):
        for _ in range(seconds):
            self.lines += 1
            self.watcher.write("app.txt", "".join(f"Line {n}.\n\n" for n in range(self.lines)))
            self.watcher.run(1)

    def searchable_lines(self):
        return self.watcher.searchable().get("app.txt", "").count("Line")


@pytest.fixture
def log(watcher):
    return Log(watcher)


def test_a_growing_log_becomes_searchable_and_keeps_up(log):
    for _ in range(3):
        log.grow(25)
        assert log.searchable_lines() >= log.lines - 22
    log.watcher.settle()
    assert log.searchable_lines() == log.lines and not log.watcher.ever_alerted()


def test_a_growing_log_piles_up_no_versions(log):
    log.grow(100)
    assert log.watcher.ledger.db.execute("SELECT count(*) FROM versions").fetchone()[0] <= 6


def test_a_growing_log_answers_with_its_earlier_lines_and_a_warning(log):
    log.grow(15)
    for _ in range(10):
        log.grow(1)
        result = log.watcher.kb.search("Line")
        assert result.hits[0].stale and "Line 0." in " ".join(hit.text for hit in result.hits)
        assert [warning.paths for warning in result.warnings] == [("app.txt",)]


def test_sync_waits_for_a_version_as_new_as_its_start(log):
    log.grow(4)
    ledger, lines = log.watcher.ledger, log.lines
    with ledger.transaction() as db:
        id = requests.post(db, Scan(), log.watcher.clock.now())
    while not (at := requests.answered_at(ledger.db, id)) or file_states.waits(ledger.db, 1, at):
        log.grow(1)
        assert log.lines < 60
    assert log.searchable_lines() >= lines


def test_a_version_whose_bytes_are_gone_gives_way_to_the_newest(watcher):
    watcher.worker.is_running = False
    for edition in ("first", "second", "third"):
        watcher.write("a.txt", f"The {edition} edition.")
        watcher.run(1)
    watcher.worker.is_running = True
    watcher.settle()
    assert watcher.searchable() == {"a.txt": "The third edition."} and not watcher.ever_alerted()


def test_a_new_ledger_says_that_its_first_scan_is_unfinished(watcher):
    watcher.fill("a", 3)
    watcher.restart()
    assert watcher.ledger.read(keyvalue.SCANNING.get) == ""
    watcher.step()
    assert watcher.ledger.read(keyvalue.SCANNING.get) == "a"
    watcher.run(1)
    assert watcher.ledger.read(keyvalue.SCANNING.get) is None


def test_a_large_new_folder_is_named_until_its_files_are_in_the_ledger(watcher):
    watcher.run(1)
    watcher.sends_events = False
    watcher.fill("hr/forms", 60)
    watcher.watcher.scanner.mark_dirty(b"hr")
    watcher.step()
    assert watcher.ledger.read(keyvalue.SCANNING.get) == "hr/forms"
    watcher.run(1)
    assert watcher.ledger.read(keyvalue.SCANNING.get) is None
