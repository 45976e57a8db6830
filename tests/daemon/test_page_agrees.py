"""The status page never scans the folder, and must still say what `dropdex status` says."""

import os
from collections import Counter
from dataclasses import replace

import pytest

from dropdex.status import build_status
from dropdex.status.listing import current_report


def agreed(watcher):
    page = build_status(watcher.context.settings, watcher.ledger, look=False, now=watcher.clock.now())
    command = watcher.status()
    assert (page.verdict, page.counts, page.files) == (command.verdict, command.counts, command.files)
    return page


def test_a_file_that_is_being_written_is_pending(watcher):
    watcher.write("done.txt", "This one is whole.")
    watcher.settle()
    for part in range(1, 30):
        watcher.write("copying.txt", "A line of the copy.\n" * part)
        watcher.run(0.1, tick=0.1)
    assert agreed(watcher).verdict == "Indexing: 1 indexed, 1 pending."


def test_the_files_of_a_held_mass_deletion_are_not_counted_as_indexed(watcher):
    files = sorted(watcher.fill("a", 30))
    watcher.settle()
    for path in files[:25]:
        watcher.delete(path)
    watcher.run_until(lambda: "mass_delete" in watcher.alerts())
    assert agreed(watcher).verdict == "Needs attention (mass_delete): 5 indexed, 25 pending."


@pytest.mark.parametrize(
    "path", ["a/kept.txt", "a/edited.txt", "a/gone.txt", "caf\u00e9/new.txt", "a/bad.pdf"]
)
def test_one_files_report_is_its_row_of_the_whole_report(watcher, path):
    for name in ("kept", "edited", "gone"):
        watcher.write(f"a/{name}.txt", f"It is {name}.")
    watcher.write("a/bad.pdf", "%PDF-1.7")
    watcher.settle()
    watcher.write("a/edited.txt", "It has changed.")
    watcher.write("cafe\u0301/new.txt", "Its folder's name is in another Unicode form.")
    watcher.delete("a/gone.txt")
    settings, (row,) = (
        watcher.context.settings,
        [file for file in watcher.status().files if file.path == path],
    )
    (alone,) = build_status(settings, watcher.ledger, (path,), path).files
    assert replace(alone, details=row.details, history=row.history) == row
    assert watcher.ledger.read(lambda db: current_report(settings, db, path)) == row


def test_the_work_for_one_files_status_does_not_grow_with_the_other_files(watcher, monkeypatch):
    def work():
        watcher.settle()
        done = Counter()
        with monkeypatch.context() as patch:
            for name in ("lstat", "listdir"):
                real = getattr(os, name)
                patch.setattr(os, name, lambda path, name=name, real=real: done.update([name]) or real(path))
            watcher.ledger.db.set_progress_handler(lambda: done.update(["SQL steps"]), 1)
            status = build_status(watcher.context.settings, watcher.ledger, ("a/m.txt",), "a/m.txt")
            watcher.ledger.db.set_progress_handler(None, 1)
        assert [file.state for file in status.files] == ["indexed"]
        return done

    def add(numbers):
        for name in (f"a/{letter}{number}" for letter in "az" for number in numbers):
            watcher.write(f"{name}.txt", name)
            watcher.write(f"{name}.pdf", f"%PDF-1.7 {name}")

    watcher.write("a/m.txt", "The one.")
    add(range(1))
    among_few = work()
    add(range(1, 10))
    assert work() <= among_few
    assert "listdir" not in among_few
