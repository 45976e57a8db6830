"""Files whose size and times are equal, and whose content is not."""

import itertools
import os
import time
from dataclasses import replace

import pytest

from dropdex.folder.scan import Entry
from dropdex.ledger.pipeline.requests import Scan
from dropdex_workers import doctor
from dropdex_workers.scanner import hashing

ASHA, BELA = "Asha pays 10 euros.", "Bela pays 99 euros."


@pytest.fixture(autouse=True)
def one_tick(monkeypatch):
    """Every file is written in the same tick of the file system's clock."""
    real = Entry.of
    monkeypatch.setattr(
        Entry, "of", lambda *a, **k: replace(entry := real(*a, **k), stamp=f"{entry.size}:1:1")
    )


@pytest.fixture
def made_up_inodes(monkeypatch):
    real, numbers = Entry.of, itertools.count()

    def of(*arguments, **options):
        entry = real(*arguments, **options)
        return replace(entry, origin=f"{next(numbers)} {entry.origin.partition(' ')[2]}")

    monkeypatch.setattr(Entry, "of", of)


@pytest.fixture
def hashed(monkeypatch):
    names, real = [], hashing.hash_if_stable
    monkeypatch.setattr(
        hashing, "hash_if_stable", lambda settings, name, *a: names.append(name) or real(settings, name, *a)
    )
    return names


def swap(watcher, one, other):
    time.sleep(0.02)  # So that the folders' real ctimes differ from those of the last scan.
    for old, new in ((one, "swapping"), (other, one), ("swapping", other)):
        watcher.move(old, new)


def two_customers(watcher):
    watcher.write("customer/asha/terms.txt", ASHA)
    watcher.write("customer/bela/terms.txt", BELA)
    watcher.settle()
    watcher.request(Scan())


@pytest.mark.parametrize("inodes", ["real", "made_up"])
def test_swapped_folders_swap_their_text(watcher, inodes, request):
    if inodes == "made_up":
        request.getfixturevalue("made_up_inodes")
    two_customers(watcher)
    swap(watcher, "customer/asha", "customer/bela")
    assert set(watcher.states().values()) == {"pending"}
    watcher.settle()
    assert watcher.searchable() == {"customer/asha/terms.txt": BELA, "customer/bela/terms.txt": ASHA}


def test_a_folder_swapped_with_one_from_outside_is_read(watcher):
    watcher.write("asha/terms.txt", ASHA)
    watcher.write("../staged/terms.txt", BELA)
    watcher.restart()
    watcher.settle()
    swap(watcher, "asha", "../staged")
    watcher.restart()
    watcher.settle()
    assert watcher.searchable() == {"asha/terms.txt": BELA}


@pytest.mark.parametrize(("link", "target"), [("terms.txt", "{}/terms.txt"), ("current", "{}")])
def test_a_retargeted_link_is_read_even_with_made_up_inodes(watcher, made_up_inodes, link, target):
    watcher.configure("follow_symlinks = true")
    watcher.write("../asha/terms.txt", ASHA)
    watcher.write("../bela/terms.txt", BELA)
    watcher.restart()
    for name, text in (("asha", ASHA), ("bela", BELA)):
        (watcher.knowledge / link).unlink(missing_ok=True)
        (watcher.knowledge / link).symlink_to(watcher.root / target.format(name))
        watcher.request(Scan())
        watcher.settle()
        assert list(watcher.searchable().values()) == [text]


def test_made_up_inodes_cause_no_file_to_be_hashed_again(watcher, made_up_inodes, hashed):
    for n in range(5):
        watcher.write(f"a/{n}.txt", "Some text" + "." * n)
    watcher.run(70, tick=2)
    time.sleep(0.02)
    watcher.write("a/new.txt", "This one changes the folder's time.")
    watcher.run(70, tick=2)
    assert len(hashed) == 6 and set(watcher.states().values()) == {"indexed"}


def test_files_of_an_older_ledger_are_hashed_once_and_stay_indexed(watcher, hashed):
    two_customers(watcher)
    watcher.ledger.db.execute("UPDATE files SET origin = ''")
    assert set(watcher.states().values()) == {"indexed"}
    jobs = len(watcher.broker.jobs)
    watcher.run(70, tick=2)
    assert len(hashed) == 4 and len(watcher.broker.jobs) == jobs


def test_doctor_finds_content_that_changed_behind_an_equal_stamp(watcher):
    two_customers(watcher)
    with open(watcher.knowledge / "customer/asha/terms.txt", "r+") as file:
        file.write(BELA)
    found = doctor.changed_unnoticed(watcher.settings.current(), watcher.ledger)
    assert list(map(os.fsdecode, found)) == ["customer/asha/terms.txt"]
