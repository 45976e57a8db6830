"""Connections, transactions and migrations."""

import json
import os
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from dropdex.errors import Unavailable, UsageError
from dropdex.ledger import forks
from dropdex.model.paths.scopes import Scopes

Db = sqlite3.Connection
T = TypeVar("T")

MIGRATIONS = sorted((Path(__file__).parent / "migrations").glob("*.sql"))
FILE_NAME = "ledger.sqlite3"
_OLDEST_SQLITE = (3, 35)  # The first with RETURNING.
_MAX_RANGES = 100  # The time that SQLite takes to plan a query grows with the square of its ranges.


class LedgerDamaged(Unavailable):
    def __init__(self, reason: str) -> None:
        super().__init__(
            "index_damaged",
            f"The ledger is damaged: {reason}.",
            "Run `dropdex doctor --repair`, which sets it aside and rebuilds it from the folder.",
        )


class Ledger:
    """One connection for each thread. A ledger that does not exist yet reads as an empty one."""

    def __init__(self, state: Path) -> None:
        self.path = state / FILE_NAME
        self._local = threading.local()
        # SQLite waits for a writer by sleeping up to 100 ms at a time. This lock wakes a thread at once.
        self._writing = threading.RLock()

    @property
    def db(self) -> Db:
        """This thread's connection, reopened if the file was replaced or a fork closed it."""
        _refuse_unsafe_fork()
        local = self._local
        with forks.no_fork():
            db: forks.Connection | None = getattr(local, "db", None)
            if db is not None and not db.closed and (db.in_transaction or local.inode == self.inode()):
                return db
            inode = self.inode()
            with _translated():
                db = _connect(self.path if inode else None)
            local.db, local.inode = db, inode
            return db

    def inode(self) -> int | None:
        try:
            return os.stat(self.path).st_ino
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            raise _unavailable(error.strerror or str(error)) from None

    def create(self) -> None:
        # Closing any descriptor of a file drops the process's locks on it, so an existing one is not opened.
        with suppress(FileExistsError):
            os.close(os.open(self.path, os.O_CREAT | os.O_EXCL, 0o600))

    def close(self) -> None:
        with forks.no_fork():
            if db := self._local.__dict__.pop("db", None):
                db.close()

    @contextmanager
    def snapshot(self) -> Iterator[Db]:
        """Reads that see one state of the ledger."""
        with forks.no_fork(), self._begin("BEGIN") as db:
            yield db

    def read(self, query: Callable[[Db], T]) -> T:
        with self.snapshot() as db:
            return query(db)

    @contextmanager
    def transaction(self) -> Iterator[Db]:
        _refuse_unsafe_fork()
        with forks.no_fork(), self._writing, self._begin("BEGIN IMMEDIATE") as db:
            yield db

    @contextmanager
    def _begin(self, statement: str) -> Iterator[Db]:
        db = self.db
        if db.in_transaction:
            yield db
            return
        with _translated():
            db.execute(statement)
            try:
                yield db
                db.commit()
            finally:
                db.rollback()

    def check(self) -> None:
        """Read every page, and raise LedgerDamaged if one is wrong."""
        _refuse_unsafe_fork()
        # From SQLite 3.44 on, this checks the keyword tables too. On a connection that has used one, it compares
        # against a cached layout, and calls the table malformed if another connection has written since.
        with forks.no_fork(), _translated(), closing(_connect(self.path if self.inode() else None)) as db:
            verdict = db.execute("PRAGMA quick_check(1)").fetchone()[0]
        if verdict != "ok":
            raise LedgerDamaged(verdict.splitlines()[-1])

    def seal(self) -> None:
        """Record the file's size and time. If they are unchanged, the next run can skip `check`."""
        with forks.no_fork(), _translated():
            self.db.execute("PRAGMA wal_checkpoint(PASSIVE)")
        with suppress(OSError):
            if not self.is_sealed():
                self.path.with_suffix(".seal").write_text(self._stamp())

    def is_sealed(self) -> bool:
        try:
            return self.path.with_suffix(".seal").read_text() == self._stamp()
        except (OSError, ValueError):
            return False

    def _stamp(self) -> str:
        found = os.stat(self.path)
        return f"{found.st_ino} {found.st_size} {found.st_mtime_ns}"

    def vacuum(self) -> None:
        """Rewrite the file and empty its log, so that no deleted text is left in either."""
        with forks.no_fork(), self._writing, _translated():
            self.db.execute("VACUUM")
            if self.db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                raise _unavailable("another process keeps a read open")

    def set_aside(self) -> Path:
        self.close()
        aside = self.path.with_name(f"{FILE_NAME}.damaged-{time.strftime('%Y%m%dT%H%M%S')}")
        for suffix in ("-wal", "-shm", ""):
            with suppress(FileNotFoundError):
                os.replace(f"{self.path}{suffix}", f"{aside}{suffix}")
        return aside

    def remove_set_aside(self) -> None:
        for path in self.path.parent.glob(f"{FILE_NAME}.damaged-*"):
            path.unlink()


def in_scopes(column: str, scopes: Scopes) -> tuple[str, list[str]]:
    """A condition that the path in `column` lies in the scopes, and its parameters."""
    if scopes is None:
        return "1", []
    if len(scopes) > _MAX_RANGES:
        # Look up each row's path and its parent folders in the list. `rtrim` removes the last segment.
        condition = f"""EXISTS (WITH RECURSIVE up (scope) AS (SELECT {column} UNION ALL
            SELECT rtrim(rtrim(scope, replace(scope, '/', '')), '/') FROM up WHERE instr(scope, '/'))
            SELECT 1 FROM up WHERE +scope IN (SELECT value FROM json_each(?)))"""
        return condition, [json.dumps(scopes)]
    # "0" follows "/", so the range is all that starts with the scope and a slash.
    terms = [f"{column} = ? OR ({column} >= ? AND {column} < ?)"] * len(scopes)
    values = [value for scope in scopes for value in (scope, f"{scope}/", f"{scope}0")]
    return f"({' OR '.join(terms)})" if terms else "0", values


def seek_scopes(column: str, scopes: Scopes) -> tuple[str, list[str]]:
    """`in_scopes` for a query that should start from the path's index, which SQLite uses only for one range."""
    condition, values = in_scopes(column, scopes)
    if scopes and len(scopes) == 1:
        return f"{column} >= ? AND {column} < ? AND {condition}", [scopes[0], f"{scopes[0]}0", *values]
    return condition, values


def _refuse_unsafe_fork() -> None:
    if forks.guard.inherited:
        raise Unavailable(
            "ledger_unavailable",
            "The ledger cannot be used: this process was forked in the middle of a transaction.",
            "Start the process again, or use multiprocessing's `spawn` method.",
        )


def _connect(path: Path | None) -> forks.Connection:
    if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
        raise UsageError(
            "old_sqlite",
            f"This Python has SQLite {sqlite3.sqlite_version}, and dropdex needs 3.35 or later.",
            "Install dropdex in a Python that brings its own SQLite, such as uv's or conda's, or use the Docker image.",
        )
    db = sqlite3.connect(
        path or ":memory:",
        timeout=60,
        isolation_level=None,
        cached_statements=256,
        factory=forks.Connection,
        check_same_thread=False,  # A thread that forks closes it.
    )
    forks.guard.register(db)
    try:
        if _format(db) != len(MIGRATIONS):
            _migrate(db)
        # A power cut may lose the last transactions but corrupts none, and a scan finds that work again.
        db.execute("PRAGMA synchronous = NORMAL")
        db.execute("PRAGMA journal_size_limit = 33554432")
    except BaseException:
        db.close()
        raise
    return db


def _format(db: Db) -> int:
    found: int = db.execute("PRAGMA user_version").fetchone()[0]
    if found > len(MIGRATIONS):
        raise UsageError(
            "newer_format",
            f"The ledger has format {found}, from a newer dropdex; this one reads up to {len(MIGRATIONS)}.",
            "Upgrade dropdex, or remove the state folder to index everything again.",
        )
    return found


def _migrate(db: Db) -> None:
    for tries_left in range(500, -1, -1):  # This pragma ignores the busy timeout.
        try:
            db.execute("PRAGMA journal_mode = WAL")
            break
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or not tries_left:
                raise
            time.sleep(0.01)
    db.execute("BEGIN IMMEDIATE")
    # Read again under the lock: another process may have migrated it.
    for migration in MIGRATIONS[_format(db) :]:
        statement = ""
        for line in migration.read_text().splitlines(keepends=True):
            if sqlite3.complete_statement(statement := statement + line):
                db.execute(statement)
                statement = ""
    db.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")
    db.commit()


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except sqlite3.DatabaseError as error:
        if getattr(error, "sqlite_errorcode", 0) == sqlite3.SQLITE_IOERR_SHORT_READ:
            raise LedgerDamaged("its file has been cut short") from error
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            raise LedgerDamaged(str(error)) from error
        outside = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_BUSY, sqlite3.SQLITE_CANTOPEN)
        if code in (*outside, sqlite3.SQLITE_READONLY):
            raise _unavailable(str(error)) from error
        raise


def _unavailable(reason: str) -> Unavailable:
    return Unavailable(
        "ledger_unavailable",
        f"The ledger cannot be used: {reason}.",
        "Check that the state folder's disk has room and that this user may write to it.",
    )
