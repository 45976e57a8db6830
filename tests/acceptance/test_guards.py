"""Missing, locked and changing files, under the real commands. tests/daemon has the decisions behind them."""

import fcntl
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from tests.harness import require, until

pytestmark = pytest.mark.slow


def fill(site, folder, count):
    for n in range(count):
        site.write(f"{folder}/{n}.txt", f"Crate {n} of {folder} holds {n + 3} lanterns.")


def searchable(site):
    return {hit.source for hit in site.kb.search("crate lanterns", limit=200).hits}


@pytest.fixture
def watched(site, hook):
    site.env |= {"DROPDEX_ALERT_URLS": hook.url, "DROPDEX_SCAN_SECONDS": "3600"}
    fill(site, "a", 30)
    site.start("up")
    site.settled()
    return site


def test_a_missing_folder_is_reported_and_followed_again_when_it_is_back(watched, hook):
    watched.knowledge.rename(watched.root / "away")
    until(lambda: hook.heard("folder_missing"))
    watched.sync(code=1)
    assert len(searchable(watched)) == 30
    (watched.root / "away").rename(watched.knowledge)
    until(lambda: hook.heard("folder_missing", "resolved"))
    watched.write("new.txt", "Events are followed again.")
    assert watched.settled().counts["indexed"] == 31


def test_a_mass_deletion_is_held_until_sync_confirms_it(watched, hook):
    for n in range(25):
        (watched.knowledge / f"a/{n}.txt").unlink()
    assert until(lambda: hook.heard("mass_delete"))[0]["path_count"] == 25
    watched.sync(code=1)
    assert searchable(watched) == {f"a/{n}.txt" for n in range(25, 30)}
    assert watched.sync("--confirm-deletes")["removed"] == 25
    assert searchable(watched) == {f"a/{n}.txt" for n in range(25, 30)}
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
