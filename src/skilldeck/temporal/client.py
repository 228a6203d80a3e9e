"""The connection to Temporal. Every value travels by reference: Temporal limits sizes, and its UI masks no secret."""

import os
from collections.abc import Sequence

import msgspec
from temporalio.api.common.v1 import Payload
from temporalio.client import Client
from temporalio.converter import DataConverter, PayloadCodec

from skilldeck.core.data import digest
from skilldeck.core.errors import SkilldeckError
from skilldeck.core.settings import TemporalOptions
from skilldeck.host.project import SETTINGS_NAME
from skilldeck.host.runtime import Runtime
from skilldeck.store.database import Database

_BYTES, _REFERENCE = b"binary/plain", b"skilldeck/reference"


def pack(run_id: str, value: object, *, lasting: bool = True) -> bytes:
    """A value for Temporal. One that is not `lasting` is deleted when its run stops, as no replay reads it."""
    return b"%s %d %s" % (run_id.encode(), lasting, msgspec.json.encode(value))


def unpack(packed: bytes) -> tuple[str, bytes]:
    """The run's id, and the value's JSON."""
    run_id, _, content = packed.split(b" ", 2)
    return run_id.decode(), content


def forget_passing_values(database: Database, run_id: str) -> None:
    """Each holds the conversation so far, so keeping them would make the store grow with its square."""
    database.execute("DELETE FROM payloads WHERE run = ? AND lasting = 0", (run_id,))


class _ByReference(PayloadCodec):
    def __init__(self, database: Database) -> None:
        self._database = database

    async def encode(self, payloads: Sequence[Payload]) -> list[Payload]:
        return [self._store(payload) if payload.metadata["encoding"] == _BYTES else payload for payload in payloads]

    async def decode(self, payloads: Sequence[Payload]) -> list[Payload]:
        return [self._fetch(payload) if payload.metadata["encoding"] == _REFERENCE else payload for payload in payloads]

    def _store(self, payload: Payload) -> Payload:
        run_id, lasting, _ = payload.data.split(b" ", 2)
        row = (run_id.decode(), digest(payload.data), int(lasting), payload.data)
        self._database.execute("INSERT INTO payloads VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING", row)
        return Payload(metadata={"encoding": _REFERENCE}, data=f"{row[0]} {row[1]}".encode())

    def _fetch(self, payload: Payload) -> Payload:
        sql = "SELECT content FROM payloads WHERE run = ? AND digest = ?"
        [(content,)] = self._database.query(sql, payload.data.decode().split())
        return Payload(metadata={"encoding": _BYTES}, data=bytes(content))


def options_of(runtime: Runtime) -> TemporalOptions:
    if runtime.settings.temporal is None:
        mend = 'Add a [temporal] table with `address = "127.0.0.1:7233"`.'
        raise SkilldeckError("No Temporal address is set.", mend, file=runtime.project.root / SETTINGS_NAME)
    return runtime.settings.temporal


async def connect(runtime: Runtime) -> Client:
    options = options_of(runtime)
    try:
        return await Client.connect(
            options.address,
            namespace=options.namespace,
            api_key=os.environ.get("TEMPORAL_API_KEY"),
            data_converter=DataConverter(payload_codec=_ByReference(runtime.database)),
        )
    except (RuntimeError, ValueError) as error:
        mend = "Start it, or correct `address` under [temporal] in skilldeck.toml."
        raise SkilldeckError(f"Temporal cannot be reached at {options.address}.", mend) from error
