"""SQLite in WAL mode: one file in the home, shared by any number of processes on one machine."""

import os
import sqlite3
import threading
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from weakref import WeakSet

from skilldeck.store.database import Row, StoreError

_BUSY_SECONDS = 120
_opened: WeakSet["Sqlite"] = WeakSet()
_inherited: list["Sqlite"] = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: _inherited.extend(_opened))


class Sqlite:
    column_types: Mapping[str, str] = {"serial": "INTEGER PRIMARY KEY AUTOINCREMENT", "blob": "BLOB"}

    def __init__(self, home: Path) -> None:
        self._path = home / "deck.db"
        self._owners = home / "owners"
        self._lock = threading.RLock()
        self._owner: tuple[str, sqlite3.Connection] | None = None
        try:
            for parents in _inherited:
                if parents._path == self._path:
                    parents._disown()
            # The journal holds what users said, so only the owner may read it. The WAL inherits the mode.
            if not self._path.exists():
                self._path.touch(mode=0o600)
            self._connection = sqlite3.connect(self._path, _BUSY_SECONDS, isolation_level=None, check_same_thread=False)
            self._use_wal()
            self._connection.execute("PRAGMA synchronous = NORMAL")
            self._connection.execute("PRAGMA secure_delete = FAST")
        except (OSError, sqlite3.Error) as error:
            raise self._problem(error) from error
        _opened.add(self)

    def query(self, sql: str, parameters: Sequence[object] = ()) -> list[Row]:
        with self._lock:
            return self._run(sql, parameters).fetchall()

    def execute(self, sql: str, parameters: Sequence[object] = ()) -> int:
        with self._lock:
            return self._run(sql, parameters).rowcount

    def execute_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        with self.transaction():
            for row in rows:
                self._run(sql, row)

    @contextmanager
    def transaction(self, *, durable: bool = False, exclusive: bool = False) -> Iterator[None]:
        with self._lock:
            if self._connection.in_transaction:
                yield
                return
            if durable:
                self._run("PRAGMA synchronous = FULL")
            try:
                self._run("BEGIN IMMEDIATE")  # SQLite has one writer, so every transaction is exclusive
                yield
                self._run("COMMIT")
            finally:
                self._connection.rollback()
                if durable:
                    self._run("PRAGMA synchronous = NORMAL")

    def has_table(self, name: str) -> bool:
        return bool(self.query("SELECT 1 FROM sqlite_master WHERE name = ?", (name,)))

    def owner(self) -> str:
        # An empty database held exclusively is a lock that the system frees on any death, on every platform.
        with self._lock:
            if self._owner is None:
                self._owners.mkdir(exist_ok=True)
                token = os.urandom(8).hex()
                held = sqlite3.connect(self._owners / token, isolation_level=None, check_same_thread=False)
                held.execute("PRAGMA journal_mode = OFF")
                held.execute("BEGIN EXCLUSIVE")
                self._owner = token, held
            return self._owner[0]

    def is_alive(self, owner: str) -> bool:
        path = self._owners / owner
        if not path.exists():
            return False
        probe = sqlite3.connect(path, timeout=0)
        try:
            probe.execute("PRAGMA schema_version")
        except sqlite3.OperationalError:
            return True
        finally:
            probe.close()
        path.unlink(missing_ok=True)
        return False

    def close(self) -> None:
        with self._lock:
            self._connection.close()
            if self._owner:
                token, held = self._owner
                held.close()
                (self._owners / token).unlink(missing_ok=True)
                self._owner = None

    def _disown(self) -> None:
        """In a forked child. While the parent's connection is open here, SQLite believes that this process holds its
        locks and takes none, so the parent's closing would delete a log that the child still writes to."""
        if not self._lock.acquire(blocking=False):
            cause = "This process was forked while its parent was using the store."
            raise StoreError(cause, 'Fork before opening a Deck, or use the "spawn" start method.', file=self._path)
        self._connection.close()
        if self._owner:
            self._owner[1].close()
        self._lock.release()

    def _use_wal(self) -> None:
        # Changing the mode ignores the busy time-out, which matters when several processes create the store at once.
        deadline = time.monotonic() + _BUSY_SECONDS
        while True:
            try:
                self._connection.execute("PRAGMA journal_mode = WAL")
                return
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
                time.sleep(0.02)

    def _run(self, sql: str, parameters: Sequence[object] = ()) -> sqlite3.Cursor:
        try:
            return self._connection.execute(sql, parameters)
        except sqlite3.DatabaseError as error:
            raise self._problem(error) from error

    def _problem(self, error: Exception) -> StoreError:
        mend = "Check that the file is a skilldeck store, that you may write to it, and that the disk has room."
        return StoreError(f"The store cannot be used: {error}.", mend, file=self._path)
