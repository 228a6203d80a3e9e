"""Reaching a PostgreSQL server, and the one connection that shows this process to be alive and hears signals."""

import logging
import re
import secrets
import socket
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from skilldeck.core.errors import SkilldeckError
from skilldeck.store.database import Row, StoreError
from skilldeck.store.signals import Signals, owner_topic

CHANNEL = "skilldeck"
LOCKS = 0x5D_EC_00  # the first key of our advisory locks; the second is 0 for exclusive transactions, or an owner
_ENCODINGS = ("UTF8", "SQL_ASCII")  # the second, a bare container's default, keeps whatever bytes it is given
# A link that has gone silent is given up after about 20 s. The URL can say otherwise.
_DEFAULTS = {
    "connect_timeout": 10,
    "keepalives_idle": 5,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 20_000,
}
# The server must notice a machine that has vanished too, or its runs would seem driven for hours. The lock is shared,
# since on reconnecting the server may not yet have noticed that the old connection is gone.
_ENTER = """
    SET tcp_keepalives_idle = 5; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3;
    SET tcp_user_timeout = 20000; LISTEN {channel}; SELECT pg_advisory_lock_shared({locks}, {number})
"""
# After a restart of the server, live owners need a moment to take their locks again.
_ALIVE = f"""
    SELECT number FROM unnest(%s::integer[]) AS number
    WHERE clock_timestamp() < pg_postmaster_start_time() + interval '5 seconds' OR number::oid IN (
        SELECT objid FROM pg_locks WHERE locktype = 'advisory' AND classid = {LOCKS} AND objsubid = 2
    )
"""
_LOOK_SECONDS = 0.5
_RECONNECT_SECONDS = 0.1
_ECHO_SECONDS = 2
_log = logging.getLogger("skilldeck")


def read_address(url: str) -> dict[str, Any]:
    try:
        address: dict[str, Any] = {**_DEFAULTS, **conninfo_to_dict(url), "client_encoding": "UTF8"}
    except psycopg.Error:
        # Its own message would repeat the URL, password and all.
        raise SkilldeckError("`database` is not a PostgreSQL URL.", "Write postgresql://USER@HOST/NAME.") from None
    if _is_split_wrongly(url, address):
        mend = "You must percent-encode the password: write @ as %40, and / as %2F."
        raise SkilldeckError("The PostgreSQL URL in `database` has a stray @, or a port that is not a number.", mend)
    return address


def problem(error: psycopg.Error) -> StoreError:
    cause = " ".join(str(error).split()).rstrip(".?")
    return StoreError(f"PostgreSQL cannot be used: {cause}.", "Check `database` in the settings, and the server.")


def living(connection: psycopg.Connection[Row], owners: Sequence[str]) -> set[str]:
    numbers = [int(owner[2:]) for owner in owners if owner.startswith("pg")]
    return {f"pg{number}" for (number,) in connection.execute(_ALIVE, (numbers,))}


class Link:
    """Holds the process's advisory lock, and listens. A thread of its own connects again whenever it is lost."""

    def __init__(self, address: Mapping[str, Any], signals: Signals) -> None:
        self._address = address
        self._signals = signals
        self._number = 1 + secrets.randbelow(2**31 - 1)
        self._closed = threading.Event()
        self._closing = threading.Lock()  # so that no descriptor is hung up on after it has been given back
        self.owner = f"pg{self._number}"
        self.lost: psycopg.Error | None = None  # why the server cannot be reached just now
        try:
            self._connection = psycopg.connect(**address, autocommit=True)
        except psycopg.Error as error:
            raise problem(error) from None
        try:
            self._check_encoding()
            self._check_pooler()
            self._enter()
        except BaseException as error:
            self._connection.close()
            if isinstance(error, psycopg.Error):
                raise problem(error) from None
            raise
        threading.Thread(target=self._listen, name="skilldeck-signals", daemon=True).start()

    def close(self) -> None:
        """The lock goes at once. The thread that listens on the connection closes it."""
        self._closed.set()
        with self._closing, suppress(psycopg.Error, OSError):
            _hang_up(self._connection.fileno())

    def _enter(self) -> None:
        self._connection.execute(_ENTER.format(channel=CHANNEL, locks=LOCKS, number=self._number))

    def _check_encoding(self) -> None:
        encoding = self._connection.info.parameter_status("server_encoding")
        if encoding not in _ENCODINGS:
            mend = "Make one with `createdb --encoding=UTF8 --locale=C --template=template0 NAME`."
            raise SkilldeckError(f"The PostgreSQL database is in {encoding}, which cannot hold all text.", mend)

    def _check_pooler(self) -> None:
        """A pooler that lends a connection for one transaction keeps no lock for us, and passes no signal on."""
        [(server_process,)] = self._connection.execute("SELECT pg_backend_pid()").fetchall()
        if server_process == self._connection.info.backend_pid:
            return  # there is no pooler
        echo = f"{CHANNEL}_{self._number}"
        self._connection.execute(f"LISTEN {echo}")
        with psycopg.connect(**self._address, autocommit=True) as other:
            other.execute(f"NOTIFY {echo}")
        if not list(self._connection.notifies(timeout=_ECHO_SECONDS, stop_after=1)):
            cause = "`database` names a pooler in transaction mode, which cannot tell a live process from a dead one."
            raise SkilldeckError(cause, "Set the pooler to session mode, or name the PostgreSQL server itself.")

    def _listen(self) -> None:
        while not self._closed.is_set():
            try:
                if self._connection.closed:
                    self._connection = psycopg.connect(**self._address, autocommit=True)
                    self._enter()
                    self.lost = None
                    self._signals.deliver_all()
                self._hear()
            except psycopg.Error as error:
                if self.lost is None and not self._closed.is_set():
                    _log.warning("%s Runs wait for it.", problem(error).cause)
                self.lost = error
                self._disconnect()
                self._closed.wait(_RECONNECT_SECONDS)
        self._disconnect()

    def _disconnect(self) -> None:
        with self._closing:
            self._connection.close()

    def _hear(self) -> None:
        for notice in self._connection.notifies(timeout=_LOOK_SECONDS):
            sender, _, topics = notice.payload.partition(" ")
            if sender != self.owner:
                self._signals.deliver(topics.split())
        self._signals.notice_closed_loops()
        others = set(self._signals.watched_owners()) - {self.owner}
        if others:
            dead = others - living(self._connection, list(others))
            self._signals.deliver(map(owner_topic, dead))


def _hang_up(descriptor: int) -> None:
    connection = socket.socket(fileno=descriptor)
    try:
        connection.shutdown(socket.SHUT_RDWR)
    finally:
        connection.detach()  # the descriptor is still libpq's


def _is_split_wrongly(url: str, address: Mapping[str, Any]) -> bool:
    """A bare @ or / puts part of a password in the host, port or database name, which errors repeat."""
    host = address.get("host", "")
    return bool(
        ("@" in host and not host.startswith("/"))
        or not re.fullmatch(r"[\d,]*", address.get("port", ""))
        or re.match(r"\w+://[^/?]*/[^?]*@", url)
    )
