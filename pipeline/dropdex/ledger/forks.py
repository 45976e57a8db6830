"""Keeps SQLite's connections out of a forked child.

SQLite remembers, for the whole process, which locks it holds on a file. A child inherits that memory but not the
locks, so even a new connection in the child would take none, and would read a log that others have deleted.
Closing the inherited connections in the child is unsafe too, because closing may write. So a fork waits until no
thread uses a ledger, and closes every connection first. Both processes then open new ones as needed.
"""

import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from weakref import WeakSet

_WAIT_SECONDS = 30


class Connection(sqlite3.Connection):
    closed = False

    def close(self) -> None:
        self.closed = True
        super().close()


class _Guard:
    def __init__(self) -> None:
        self._connections: WeakSet[Connection] = WeakSet()
        self.inherited: list[Connection] = []  # Those that a fork could not close. Never used or closed here.
        self._reset()

    def _reset(self) -> None:
        self._changed = threading.Condition()
        self._users: set[int] = set()
        self._forks = 0

    def register(self, db: Connection) -> None:
        with self._changed:
            self._connections.add(db)

    @contextmanager
    def no_fork(self) -> Iterator[None]:
        """Make other threads' forks wait for the block, so that no child inherits a lock that it takes."""
        thread = threading.get_ident()
        if thread in self._users:
            yield
            return
        try:
            with self._changed:
                self._changed.wait_for(lambda: not self._forks)
                self._users.add(thread)
            yield
        finally:
            with self._changed:
                self._users.discard(thread)
                self._changed.notify_all()

    def before_fork(self) -> None:
        self._changed.acquire()
        self._forks += 1
        if threading.get_ident() in self._users:
            return
        if self._changed.wait_for(lambda: not self._users, _WAIT_SECONDS):
            for db in list(self._connections):
                db.close()
            self._connections.clear()

    def after_fork_in_parent(self) -> None:
        self._forks -= 1
        self._changed.notify_all()
        self._changed.release()

    def after_fork_in_child(self) -> None:
        self.inherited = [db for db in self._connections if not db.closed]
        self._reset()


guard = _Guard()
no_fork = guard.no_fork
os.register_at_fork(
    before=guard.before_fork,
    after_in_parent=guard.after_fork_in_parent,
    after_in_child=guard.after_fork_in_child,
)
