"""A file that an earlier release skipped waits for the owner's word."""

import pytest

from dropdex import readers
from dropdex.ledger.pipeline import files
from dropdex.readers import formats
from tests.parts import zip_of

BACKUP, FILM = zip_of({"pay.txt": "Salaries are secret."}), b"\0\0\0\x18ftypmp42" + bytes(100)


@pytest.fixture
def upgraded(watcher, monkeypatch):
    """Readers that knew no archives have skipped two files, and today's have not run yet."""

    def unsupported(*_):
        raise formats.unsupported("archive")

    with monkeypatch.context() as earlier:
        earlier.setattr(formats, "REVISION", "t0")
        earlier.setattr(readers, "read", unsupported)
        watcher.restart()
        watcher.write("old/backup.zip", BACKUP)
        watcher.write("film.txt", FILM)
        watcher.settle()
    watcher.restart()
    return watcher


def causes(watcher):
    watcher.settle()
    return {file.path: file.problem and file.problem.code for file in watcher.status().files}


def allow(watcher, scopes):
    with watcher.ledger.transaction() as db:
        return files.allow(db, scopes, watcher.clock.now())


def test_it_is_named_in_an_alert_and_answers_only_once_it_is_allowed(upgraded):
    assert causes(upgraded) == {"old/backup.zip": "newly_readable", "film.txt": "unsupported"}
    assert any("dropdex allow" in alert.remedy for alert in upgraded.kb.alerts())
    assert upgraded.kb.retry() == [] and not upgraded.searchable()
    assert allow(upgraded, None) == ["old/backup.zip"]
    assert causes(upgraded)["old/backup.zip"] is None and upgraded.kb.search("salaries").hits
    upgraded.write("old/backup.zip", zip_of({"pay.txt": "Salaries have risen."}))
    assert causes(upgraded)["old/backup.zip"] is None


@pytest.mark.parametrize("is_read_first", [False, True])
def test_neither_a_rewrite_nor_a_move_releases_it(upgraded, is_read_first):
    if is_read_first:
        upgraded.settle()
    upgraded.move("old", "older")
    assert causes(upgraded)["older/backup.zip"] == "newly_readable"
    for content in (b"", zip_of({"pay.txt": "Salaries have risen."})):
        upgraded.write("older/backup.zip", content)
        upgraded.settle()
    assert causes(upgraded)["older/backup.zip"] == "newly_readable" and not upgraded.searchable()


def test_it_still_waits_after_the_ledger_is_lost(upgraded):
    upgraded.settle()
    upgraded.run(2)
    upgraded.ledger.set_aside()
    upgraded.restart()
    assert causes(upgraded)["old/backup.zip"] == "newly_readable"


def test_a_copy_waits_for_its_own_word(upgraded):
    upgraded.write("public/copy.zip", BACKUP)
    upgraded.settle()
    allow(upgraded, ("old",))
    upgraded.configure('ignore = ["*.log"]')  # Every archive is read again.
    upgraded.settle()
    assert list(upgraded.searchable()) == ["old/backup.zip"]


def test_new_files_and_those_that_the_owner_makes_readable_do_not_wait(upgraded):
    upgraded.settle()
    upgraded.write("new.zip", zip_of({"menu.txt": "Soup is served."}))
    upgraded.write("film.txt", zip_of({"script.txt": "It was never a film."}))
    upgraded.write("tool.py", "print('soup')")
    upgraded.settle()
    upgraded.configure('read_as_text = ["*.py"]')
    upgraded.settle()
    assert upgraded.searchable().keys() == {"new.zip", "film.txt", "tool.py"}
