import os
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from dropdex import status
from dropdex.config import state_dir
from dropdex.config.settings import Settings
from dropdex.errors import UsageError
from dropdex.folder import scan
from dropdex.folder.changes import is_mass_delete, lost
from dropdex.ledger import Ledger


def make(root, *paths, **settings):
    for path in paths:
        (root / "knowledge" / path).parent.mkdir(parents=True, exist_ok=True)
        (root / "knowledge" / path).write_text("text")
    return Settings(root, **settings)


def test_litter_and_the_users_patterns_are_ignored(tmp_path):
    litter = [
        ".git/config",
        "a.md~",
        "#a.md#",
        "~$a.docx",
        ".~lock.a.odt#",
        "a.PART",
        "THUMBS.DB",
        "__MACOSX/a.txt",
    ]
    litter += ["x/#recycle/a.txt", "a.pdf:Zone.Identifier", "Drafts/a.txt", "x/run.LOG", "x/y/old/a.txt"]
    kept = ["a.md", "#1 fan.txt", "template.txt", "apartment.txt", "old/a.txt", "locks.md"]
    settings = make(tmp_path, *litter, *kept, ignore=("drafts", "*.log", "x/**/old"))
    assert set(scan.scan_folder(settings).files) == {name.encode() for name in kept}
    assert all(scan.is_ignored(name.encode(), settings) for name in litter)


def test_a_link_out_of_the_folder_is_followed_only_when_allowed(tmp_path):
    settings = make(tmp_path, "a/in.txt", "../outside/out.txt")
    (settings.knowledge / "out").symlink_to(tmp_path / "outside")
    (settings.knowledge / "in").symlink_to("a")
    (settings.knowledge / "self").symlink_to("self")
    found = scan.scan_folder(settings).files
    assert {name for name, entry in found.items() if not entry.problem} == {b"a/in.txt", b"in/in.txt"}
    assert "leaves" in found[b"out"].problem.message and "circle" in found[b"self"].problem.message
    assert scan.scan_folder(settings, b"out/out.txt").files == {}
    assert set(scan.scan_folder(make(tmp_path, follow_symlinks=True), b"out").files) == {b"out/out.txt"}


def test_a_hung_share_does_not_hang_the_report(tmp_path, monkeypatch):
    settings, released, listdir = make(tmp_path, "share/a.txt"), threading.Event(), os.listdir

    def hanging(path):
        if os.fsencode(path).endswith(b"share"):
            released.wait()
        return listdir(path)

    monkeypatch.setattr(os, "listdir", hanging)
    try:
        report = status.build_status(settings, Ledger(settings.state))
    finally:
        released.set()
    assert not report.healthy and "not answered" in report.problems[0].message


def test_a_state_folder_on_a_share_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(state_dir, "mounts", lambda: {"/": "ext4", str(tmp_path.resolve() / "nas"): "nfs4"})
    with pytest.raises(UsageError, match="nfs4"):
        state_dir.make_state(tmp_path / "nas" / "project" / ".dropdex")
    state_dir.make_state(tmp_path / "nasal")
    assert (tmp_path / "nasal").stat().st_mode & 0o777 == 0o700


def test_threads_that_create_the_state_folder_together_get_one_id(tmp_path):
    together = threading.Barrier(8)

    def create(folder):
        together.wait()
        state_dir.make_state(folder)
        return state_dir.project_id(folder)

    with ThreadPoolExecutor(8) as pool:
        for folder in (tmp_path / str(number) for number in range(50)):
            assert len(set(pool.map(create, [folder] * 8)) - {None}) == 1
            assert sorted(os.listdir(folder)) == [".gitignore", "id"]


def test_a_moved_file_is_not_lost():
    present = {b"a": "1", b"b": "2", b"moved": "1", b"came": "3"}
    assert lost({b"a", b"b"}, present, removed={b"c": "3", b"d": "4"}) == {b"b", b"d"}


@pytest.mark.parametrize(("gone", "before", "mass"), [(19, 19, False), (20, 39, True), (20, 40, False)])
def test_a_mass_delete_is_over_half_and_at_least_twenty(gone, before, mass):
    assert is_mass_delete(gone, before) == mass
