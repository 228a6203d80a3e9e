"""Which processes that share a SQLite home are alive.

An empty database that is held exclusively is a lock that the system frees on any death, on every platform.
"""

import os
import sqlite3
import threading
from pathlib import Path


class OwnerFiles:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._lock = threading.Lock()
        self._token = ""
        self._held: sqlite3.Connection | None = None

    def own_token(self) -> str:
        with self._lock:
            if self._held is None:
                self._folder.mkdir(exist_ok=True)
                self._token = os.urandom(8).hex()
                held = sqlite3.connect(self._folder / self._token, isolation_level=None, check_same_thread=False)
                held.execute("PRAGMA journal_mode = OFF")
                held.execute("BEGIN EXCLUSIVE")
                self._held = held
            return self._token

    def is_own(self, token: str) -> bool:
        return self._held is not None and token == self._token

    def is_alive(self, token: str) -> bool:
        if self.is_own(token):
            return True
        path = self._folder / token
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

    def forget(self) -> None:
        """In a forked child: the file stays, as it is the parent's."""
        if self._held:
            self._held.close()

    def close(self) -> None:
        with self._lock:
            if self._held:
                self._held.close()
                self._held = None
                (self._folder / self._token).unlink(missing_ok=True)
