"""SQLite in WAL mode: one file in the home, shared by any number of processes on one machine.

A commit costs less than a change of thread, so an event loop does its work in place. SQLite itself is never left to
wait for a lock: a thread sleeps between its tries, and a loop awaits.
"""

import asyncio
import logging
import os
import sqlite3
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar
from weakref import WeakSet

from skilldeck.store.background import Threads
from skilldeck.store.database import Row, Statement, StoreError, Unmet
from skilldeck.store.owner_files import OwnerFiles
from skilldeck.store.signals import Signals, owner_topic
from skilldeck.store.vault import Vault

T = TypeVar("T")

_BUSY_SECONDS = 120
_TRIES_AT_THE_LOG = 100  # while another process reads it
_FIRST_PAUSE, _LONGEST_PAUSE = 0.001, 0.05
_LOOK_SECONDS = 0.2  # between looks for the signals of other processes
_KEPT_SIGNALS = 1000
_MERGING = 2  # a value of `terms_erased`, which each deletion sets to 1
_MERGED_PAGES = 200  # of the index of terms, in one transaction
_opened: WeakSet["Sqlite"] = WeakSet()
_inherited: list["Sqlite"] = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: _inherited.extend(_opened))

_log = logging.getLogger("skilldeck")


class _Busy(BaseException):
    """Another process or thread holds the store. Not an `Exception`, so that it passes through the work's handlers."""


class _ThreadState(threading.local):
    may_wait = True
    in_transaction = False


class Sqlite:
    dialect = "sqlite"
    column_types: Mapping[str, str] = {"serial": "INTEGER PRIMARY KEY AUTOINCREMENT", "blob": "BLOB"}

    def __init__(self, home: Path, *, in_memory: bool = False) -> None:
        self.vault = Vault(home)
        self.signals = Signals(self._start_listening)
        self._path = home / "deck.db"
        self._owners = OwnerFiles(home / "owners")
        self._lock = threading.RLock()
        self._thread = _ThreadState()
        self._background = Threads(1)
        self._listening = threading.Lock()  # taken once, for good
        self._closed = threading.Event()
        try:
            for parents in _inherited:
                if parents._path == self._path:
                    parents._disown()
            # The journal holds what users said, so only the owner may read it. The WAL inherits the mode.
            if not in_memory and not self._path.exists():
                self._path.touch(mode=0o600)
            place = ":memory:" if in_memory else self._path
            self._connection = sqlite3.connect(place, timeout=0, isolation_level=None, check_same_thread=False)
        except (OSError, sqlite3.Error) as error:
            raise self._problem(error) from error
        for setting in ("journal_mode = WAL", "synchronous = NORMAL", "secure_delete = ON"):
            self.query(f"PRAGMA {setting}")
        _opened.add(self)

    async def run(self, work: Callable[[], T], *, if_abandoned: Callable[[], object] | None = None) -> T:
        try:
            return await self._in_place(work)
        except (asyncio.CancelledError, StoreError):
            if if_abandoned:
                self.eventually(if_abandoned)
            raise

    async def _in_place(self, work: Callable[[], T]) -> T:
        pauses = self._pauses()
        while True:
            self._thread.may_wait = False
            try:
                return work()
            except _Busy:
                pass
            finally:
                self._thread.may_wait = True
            await asyncio.sleep(next(pauses))

    def eventually(self, work: Callable[[], object]) -> None:
        self._background.keep_trying(work)

    def query(self, sql: str, parameters: Sequence[object] = ()) -> list[Row]:
        rows, _ = self._lock_and_run(sql, parameters)
        self._lock.release()
        return rows

    def execute(self, sql: str, parameters: Sequence[object] = ()) -> int:
        _, changed = self._lock_and_run(sql, parameters)
        self._lock.release()
        return changed

    def execute_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        with self.transaction():
            for row in rows:
                self._run(sql, row)

    def batch(
        self, statements: Sequence[Statement], *, lock: str = "", durable: bool = False, announce: Sequence[str] = ()
    ) -> list[list[Row]]:
        results = []
        with self.transaction(durable=durable):
            for sql, parameters, required in statements:
                rows, _ = self._run(sql, parameters)
                if required and not rows:
                    raise Unmet
                results.append(rows)
            for topic in announce:
                self._run("INSERT INTO signals (sender, topic) VALUES (?, ?)", (self.owner(), topic))
                self._run("DELETE FROM signals WHERE seq <= last_insert_rowid() - ?", (_KEPT_SIGNALS,))
        if announce:
            self.signals.deliver(announce)
        return results

    @contextmanager
    def transaction(self, *, durable: bool = False, exclusive: bool = False) -> Iterator[None]:
        if self._thread.in_transaction:
            yield
            return
        # SQLite has one writer, so every transaction is exclusive.
        self._lock_and_run("BEGIN IMMEDIATE", durable=durable)
        try:
            self._thread.in_transaction = True
            yield
            self._run("COMMIT")
        finally:
            self._thread.in_transaction = False
            self._leave(durable)

    def erase_remains(self, *, thoroughly: bool = False) -> None:
        if thoroughly:
            self._merge_terms()
            self.execute("VACUUM")
            for _ in range(_TRIES_AT_THE_LOG):
                with suppress(StoreError):
                    self._empty_the_log()
                    return
                time.sleep(0.05)
            _log.warning("Another program is reading %s, whose log keeps deleted data until it stops.", self._path)
        try:
            is_merged = self._merge_some_terms()
            self._empty_the_log()
        except (_Busy, StoreError):
            is_merged = False
        if not is_merged:
            self.eventually(self._merge_terms)
            self.eventually(self._empty_the_log)

    def _merge_terms(self) -> None:
        while not self._merge_some_terms():
            time.sleep(_FIRST_PAUSE)  # so that others get their turn

    def _merge_some_terms(self) -> bool:
        """The index keeps deleted terms until its parts are merged into one. Gives whether none is left."""
        if self.query("SELECT terms_erased FROM meta") == [(0,)]:
            return True
        with self.transaction():
            [(state,)] = self.query("SELECT terms_erased FROM meta")
            pages = _MERGED_PAGES if state == _MERGING else -_MERGED_PAGES  # a negative number begins a whole merge
            before = self._connection.total_changes
            self._run("INSERT INTO term_index (term_index, rank) VALUES ('merge', ?)", (pages,))
            is_merged = self._connection.total_changes - before < 2  # SQLite's sign that there was nothing to do
            self._run("UPDATE meta SET terms_erased = ?", (0 if is_merged else _MERGING,))
        return is_merged

    def _empty_the_log(self) -> None:
        [(is_in_use, _, _)] = self.query("PRAGMA wal_checkpoint(TRUNCATE)")
        if is_in_use:
            raise StoreError("Another process is reading the store's log.", file=self._path)

    def has_table(self, name: str) -> bool:
        return bool(self.query("SELECT 1 FROM sqlite_master WHERE name = ?", (name,)))

    def owner(self) -> str:
        try:
            return self._owners.own_token()
        except (OSError, sqlite3.Error) as error:
            raise self._problem(error) from error

    def is_alive(self, owner: str) -> bool:
        return self._owners.is_alive(owner)

    def is_away(self) -> bool:
        return False

    def close(self) -> None:
        self._closed.set()
        self._background.close()
        with self._lock:
            self._connection.close()
        self._owners.close()
        self.signals.deliver_all()  # so that those who wait find out

    def _lock_and_run(
        self, sql: str, parameters: Sequence[object] = (), *, durable: bool = False
    ) -> tuple[list[Row], int]:
        """On success the caller holds the connection. Nobody holds it while waiting, so reads go on meanwhile."""
        pauses = None
        while True:
            if not self._lock.acquire(blocking=self._thread.may_wait):
                raise _Busy
            try:
                if durable:
                    self._run("PRAGMA synchronous = FULL")
                return self._run(sql, parameters)
            except BaseException as error:
                if self._thread.in_transaction:
                    self._lock.release()
                else:
                    self._leave(durable)
                if not (isinstance(error, _Busy) and self._thread.may_wait):
                    raise
            pauses = pauses or self._pauses()
            time.sleep(next(pauses))

    def _leave(self, durable: bool) -> None:
        try:
            self._connection.rollback()
            if durable:
                self._connection.execute("PRAGMA synchronous = NORMAL")
        except sqlite3.Error:
            pass  # it has been closed
        finally:
            self._lock.release()

    def _run(self, sql: str, parameters: Sequence[object] = ()) -> tuple[list[Row], int]:
        try:
            cursor = self._connection.execute(sql, parameters)
            return cursor.fetchall(), cursor.rowcount
        except sqlite3.DatabaseError as error:
            if getattr(error, "sqlite_errorname", "").startswith("SQLITE_BUSY"):
                raise _Busy from None
            raise self._problem(error) from error

    def _pauses(self) -> Iterator[float]:
        deadline = time.monotonic() + _BUSY_SECONDS
        pause = _FIRST_PAUSE
        while time.monotonic() < deadline:
            yield pause
            pause = min(pause * 2, _LONGEST_PAUSE)
        cause = f"The store has been locked by another process for {_BUSY_SECONDS} s."
        raise StoreError(cause, "Let that process finish, or stop it.", file=self._path)

    def _start_listening(self) -> None:
        if self._listening.acquire(blocking=False):
            threading.Thread(target=self._listen, name="skilldeck-signals", daemon=True).start()

    def _listen(self) -> None:
        """One look serves all the listeners of this process."""
        last = 0
        while not self._closed.wait(_LOOK_SECONDS):
            if not self.signals:
                continue
            self.signals.notice_closed_loops()
            with suppress(StoreError, OSError, sqlite3.Error):
                news = self.query("SELECT seq, sender, topic FROM signals WHERE seq > ? ORDER BY seq", (last,))
                if news:
                    last = news[-1][0]
                if len(news) >= _KEPT_SIGNALS:
                    self.signals.deliver_all()
                self.signals.deliver([topic for _, sender, topic in news if not self._owners.is_own(sender)])
                dead = [owner for owner in self.signals.watched_owners() if not self.is_alive(owner)]
                self.signals.deliver(map(owner_topic, dead))

    def _disown(self) -> None:
        """In a forked child. While the parent's connection is open here, SQLite believes that this process holds its
        locks and takes none, so the parent's closing would delete a log that the child still writes to."""
        if not self._lock.acquire(blocking=False):
            cause = "This process was forked while its parent was using the store."
            raise StoreError(cause, 'Fork before opening a Deck, or use the "spawn" start method.', file=self._path)
        self._connection.close()
        self._owners.forget()
        self._lock.release()

    def _problem(self, error: Exception) -> StoreError:
        mend = "Check that the file is a skilldeck store, that you may write to it, and that the disk has room."
        return StoreError(f"The store cannot be used: {error}.", mend, file=self._path)
