import os
import sqlite3
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from dropdex.errors import Unavailable, UsageError
from dropdex.ledger import Ledger, keyvalue
from dropdex.ledger.pipeline import keywords

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")

# The child reads once, waits for its parent to exit and for a line of input, and reads again.
DAEMON = """
import os, sys
from pathlib import Path
from dropdex.ledger import Ledger, keyvalue

ledger = Ledger(Path(sys.argv[1]))
ledger.read(keyvalue.ADDRESS.get)
if not os.fork():
    for _ in range(2):
        print(ledger.read(keyvalue.ADDRESS.get), flush=True)
        sys.stdin.readline()
"""


@pytest.fixture
def ledger(tmp_path):
    ledger = Ledger(tmp_path)
    ledger.create()
    write(ledger, "first")
    return ledger


def write(ledger, address):
    with ledger.transaction() as db:
        keyvalue.ADDRESS.set(db, address)


def holds_in_a_child(check):
    if not (pid := os.fork()):
        passed = False
        try:
            passed = check()
        finally:
            os._exit(0 if passed else 1)
    return os.waitpid(pid, 0)[1] == 0


def test_a_forked_child_sees_writes_after_its_parent_exits(ledger):
    ledger.close()
    command, pipe = [sys.executable, "-c", DAEMON, ledger.path.parent], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as parent:
        assert parent.stdout.readline() == "first\n"
        parent.wait()
        for address in ("second", "third"):
            write(ledger, address)
            ledger.close()
        print(file=parent.stdin, flush=True)
        assert parent.stdout.readline() == "third\n"


def test_a_fork_waits_for_the_transaction_of_another_thread(ledger):
    began, forking = threading.Event(), threading.Event()
    os.register_at_fork(before=forking.set)

    def write_during_the_fork():
        with ledger.transaction() as db:
            began.set()
            forking.wait()
            keyvalue.ADDRESS.set(db, "second")

    def read_and_write():
        found = ledger.read(keyvalue.ADDRESS.get)
        write(ledger, "third")
        return found == "second"

    with ThreadPoolExecutor(1) as thread:
        thread.submit(write_during_the_fork)
        began.wait()
        assert holds_in_a_child(read_and_write)
        assert thread.submit(ledger.read, keyvalue.ADDRESS.get).result() == "third"


def test_a_child_forked_inside_a_transaction_refuses_to_read(ledger):
    def refuses():
        with pytest.raises(Unavailable, match="forked"):
            ledger.read(keyvalue.ADDRESS.get)
        return True

    with ledger.snapshot():
        assert holds_in_a_child(refuses)


def test_a_sound_keyword_table_passes_the_check_after_another_connection_writes(ledger):
    other = Ledger(ledger.path.parent)
    with ledger.transaction() as db:
        keywords.create(db, 1)
    for record in range(1, 40):
        assert bool(ledger.read(lambda db: keywords.holders(db, 1, "leav"))) == (record > 1)
        with other.transaction() as db:
            keywords.add(db, 1, [(record, "hr/a.md", "", "Parental leave", 0)])
        ledger.check()


def test_an_old_sqlite_is_refused_with_a_remedy(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(UsageError, match=r"needs 3\.35 or later.*Install"):
        Ledger(tmp_path).read(keyvalue.ADDRESS.get)
