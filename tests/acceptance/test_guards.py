"""Absence is not deletion, and a half-copied file is not a bad one."""

import fcntl
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import pytest

from tests.harness import require, until
from tests.parts import pdf


def fill(site, folder, count):
    for n in range(count):
        site.write(f"{folder}/{n}.txt", f"Crate {n} of {folder} holds {n + 3} lanterns.")


def answering(site):
    return {hit.source for hit in site.kb.search("crate lanterns", limit=200).hits}


def test_losing_the_folder_or_most_of_it_removes_nothing(site, hook):
    site.env["DROPDEX_ALERT_URLS"] = hook.url
    fill(site, "a", 30)
    site.start("up")
    site.settled()
    everything = answering(site)
    assert len(everything) == 30

    site.knowledge.rename(site.root / "away")
    until(lambda: hook.heard("folder_missing"))
    site.knowledge.mkdir()
    site.sync(code=1)
    until(lambda: "empty folder" in site.alert("folder_missing").message)
    assert answering(site) == everything

    site.knowledge.rmdir()
    (site.root / "away").rename(site.knowledge)
    until(lambda: hook.heard("folder_missing", "resolved"))
    site.write("new.txt", "Events are followed again.")
    site.settled()

    # A move is no loss, however many files it takes.
    (site.knowledge / "a").rename(site.knowledge / "b")
    site.settled()
    everything = answering(site)
    assert "b/0.txt" in everything and not hook.heard("mass_delete")

    # A loss in stages counts as one, and its first stage is taken back.
    for n in range(10):
        (site.knowledge / f"b/{n}.txt").unlink()
    site.settled()
    assert "b/0.txt" not in answering(site)
    for n in range(10, 25):
        (site.knowledge / f"b/{n}.txt").unlink()
    assert until(lambda: hook.heard("mass_delete"))[0]["path_count"] == 25
    site.sync(code=1)
    assert answering(site) == everything
    held = [file.problem.remedy for file in site.kb.status().files if file.state == "pending"]
    assert len(held) == 25 and all("--confirm-deletes" in remedy for remedy in held)

    assert site.sync("--confirm-deletes")["removed"] == 25
    assert answering(site) - {"new.txt"} == {f"b/{n}.txt" for n in range(25, 30)}
    until(lambda: hook.heard("mass_delete", "resolved"))


def test_the_guards_hold_for_changes_made_while_nothing_ran(site):
    fill(site, "a", 21)
    site.sync()
    shutil.rmtree(site.knowledge)
    site.knowledge.mkdir()
    assert site.sync(code=1)["removed"] == 0 and site.alert("folder_missing")
    fill(site, "other", 40)
    assert site.sync(code=1)["removed"] == 0
    assert [alert.kind for alert in site.kb.alerts()] == ["mass_delete"]
    assert site.sync("--confirm-deletes")["removed"] == 21


def test_an_unmounted_subfolder_removes_nothing(site):
    share = site.knowledge / "share"
    share.mkdir()
    mounted = subprocess.run(["mount", "-t", "tmpfs", "-o", "size=1m", "none", share], capture_output=True)
    require(mounted.returncode == 0, "the right to mount a tmpfs")
    try:
        fill(site, "share", 2)
        fill(site, "local", 2)
        site.sync()
    finally:
        subprocess.run(["umount", share], check=True)
    (site.knowledge / "local/0.txt").unlink()
    assert site.sync(code=1)["removed"] == 1
    assert sorted(site.alert("folder_missing").paths) == ["share/0.txt", "share/1.txt"]
    assert site.sync("--confirm-deletes")["removed"] == 2


def test_a_copy_that_pauses_raises_no_alert(site):
    site.env["DROPDEX_GRACE_SECONDS"] = "60"
    site.start("up")
    whole = pdf("The lighthouse is painted every spring.")
    site.write("scanned.pdf", b"")
    site.write("appended.pdf", whole[:500])
    with (site.knowledge / "open.pdf").open("wb") as copy:
        copy.write(whole[:600])
        copy.flush()
        site.write("marker.txt", "This one is read after the others.")
        until(lambda: site.file("marker.txt").state == "indexed")
        time.sleep(1)
        assert site.kb.status().counts["pending"] == 3
        copy.write(whole[600:])
    site.write("scanned.pdf", whole)
    site.write("appended.pdf", whole)
    assert site.settled().counts["indexed"] == 4
    assert site.kb.alerts(resolved=True) == []


def test_sync_does_not_wait_for_a_file_that_never_stops_changing(site):
    site.write("still.txt", "The lighthouse is painted every spring.")
    restless = site.write("restless.txt", "")
    script = (
        "import sys, time\nwhile True:\n    print(time.time(), file=open(sys.argv[1], 'a')); time.sleep(0.01)"
    )
    with restless.open("a"), subprocess.Popen([sys.executable, "-c", script, restless]) as writer:
        try:
            site.sync(code=1)
        finally:
            writer.kill()
    assert {file.path: file.state for file in site.kb.status().files} == {
        "restless.txt": "pending",
        "still.txt": "indexed",
    }


@pytest.mark.skipif(sys.platform != "linux", reason="leases are Linux's")
def test_a_locked_file_is_named_and_tried_again(site):
    locked = site.write("locked.txt", "The lighthouse is painted every spring.")
    with locked.open("r+") as holder:  # A write lease, as Samba takes for a client, makes other opens fail.
        fcntl.fcntl(holder, fcntl.F_SETSIG, signal.SIGURG)
        fcntl.fcntl(holder, fcntl.F_SETLEASE, fcntl.F_WRLCK)
        site.sync(code=1)
    assert site.file("locked.txt").problem.code == "unreadable"
    assert site.sync()["parsed"] == 1


def test_status_leaves_it_to_the_watcher_how_a_file_is_read(site):
    site.write("menu.txt", "Crêpes on Fridays.".encode("cp1252"))
    site.start("up", DROPDEX_FILES='[{"glob": "*.txt", "encoding": "cp1252"}]')
    assert site.settled().healthy
    site.stop()
    assert site.file("menu.txt").state == "pending"  # A `sync` from here would read it otherwise.


def test_what_is_ignored_goes_what_is_emptied_is_told_and_a_linked_share_is_kept(site):
    site.configure("follow_symlinks = true")
    fill(site, "drafts", 22)
    fill(site, "../share", 1)
    (site.knowledge / "linked.txt").symlink_to(site.root / "share/0.txt")
    site.write("emptied.txt", "Soon gone.")
    site.sync()

    site.configure("follow_symlinks = true\nignore = ['drafts']")
    site.write("emptied.txt", "")
    (site.root / "share").rename(site.root / "away")
    assert site.sync(code=1)["removed"] == 22
    told = {alert.kind: alert.paths for alert in site.kb.alerts()}
    assert told == {"folder_missing": ["linked.txt"], "file_skipped": ["emptied.txt"]}
    assert answering(site) == {"linked.txt"}


def test_sync_finds_a_damaged_page_and_ends_though_the_folder_is_away(site):
    fill(site, "a", 1)
    site.sync()
    path = site.state / "ledger.sqlite3"
    with closing(sqlite3.connect(path)) as db:
        (page,) = db.execute("SELECT rootpage FROM sqlite_schema WHERE name = 'texts'").fetchone()
    subprocess.run(
        ["dd", "if=/dev/zero", f"of={path}", "bs=4096", "count=1", f"seek={page - 1}", "conv=notrunc"]
    )
    site.knowledge.rename(site.root / "away")
    site.run("sync", "--timeout", "200")
    assert site.sync("--timeout", "200", code=1)["problem"] is None
    assert {alert.kind for alert in site.kb.alerts()} == {"index_damaged", "folder_missing"}
    (site.root / "away").rename(site.knowledge)
    assert site.sync()["parsed"] == 1
