"""The connection to Temporal. Every value travels by reference: Temporal limits sizes, and its UI masks no secret."""

import os
from collections.abc import Sequence
from functools import partial

import msgspec
from temporalio.api.common.v1 import Payload
from temporalio.client import Client
from temporalio.converter import DataConverter, PayloadCodec

from skilldeck.core.data import digest
from skilldeck.core.errors import SkilldeckError
from skilldeck.core.settings import TemporalOptions
from skilldeck.host.ports import Ports
from skilldeck.host.project import SETTINGS_NAME
from skilldeck.store.database import Database
from skilldeck.store.payloads import Payloads

_BYTES, _REFERENCE = b"binary/plain", b"skilldeck/reference"


def pack(run_id: str, value: object, *, lasting: bool = True) -> bytes:
    """A value for Temporal. One that is not `lasting` is deleted when its run stops, as no replay reads it."""
    return b"%s %d %s" % (run_id.encode(), lasting, msgspec.json.encode(value))


def unpack(packed: bytes) -> tuple[str, bytes]:
    """The run's id, and the value's JSON."""
    run_id, _, content = packed.split(b" ", 2)
    return run_id.decode(), content


class _ByReference(PayloadCodec):
    def __init__(self, database: Database) -> None:
        self._database = database
        self._payloads = Payloads(database)

    async def encode(self, payloads: Sequence[Payload]) -> list[Payload]:
        return [await self._database.run(partial(self._store, payload)) for payload in payloads]

    async def decode(self, payloads: Sequence[Payload]) -> list[Payload]:
        return [await self._database.run(partial(self._fetch, payload)) for payload in payloads]

    def _store(self, payload: Payload) -> Payload:
        if payload.metadata["encoding"] != _BYTES:
            return payload
        run_id, lasting, _ = payload.data.split(b" ", 2)
        name = digest(payload.data)
        self._payloads.keep(run_id.decode(), name, payload.data, lasting=lasting == b"1")
        return Payload(metadata={"encoding": _REFERENCE}, data=f"{run_id.decode()} {name}".encode())

    def _fetch(self, payload: Payload) -> Payload:
        if payload.metadata["encoding"] != _REFERENCE:
            return payload
        return Payload(metadata={"encoding": _BYTES}, data=self._payloads.get(*payload.data.decode().split()))


def options_of(ports: Ports) -> TemporalOptions:
    if ports.settings.temporal is None:
        mend = f'Add a [temporal] table with `address = "127.0.0.1:7233"` to {SETTINGS_NAME}.'
        raise SkilldeckError("No Temporal address is set.", mend)
    return ports.settings.temporal


async def connect(ports: Ports) -> Client:
    options = options_of(ports)
    try:
        return await Client.connect(
            options.address,
            namespace=options.namespace,
            api_key=os.environ.get("TEMPORAL_API_KEY"),
            data_converter=DataConverter(payload_codec=_ByReference(ports.store.database)),
        )
    except (RuntimeError, ValueError) as error:
        mend = "Start it, or correct `address` under [temporal] in skilldeck.toml."
        raise SkilldeckError(f"Temporal cannot be reached at {options.address}.", mend) from error
