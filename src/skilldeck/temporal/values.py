"""Every value travels by reference: Temporal limits sizes, and its UI masks no secret."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import msgspec
from temporalio.api.common.v1 import Payload
from temporalio.converter import PayloadCodec

from skilldeck.core.stored_messages import outlines_of, restored
from skilldeck.store.database import Database
from skilldeck.store.payloads import Payloads

GONE = b""  # what a value reads as once its run has stopped

_BYTES = b"binary/plain"
_REFERENCE = b"skilldeck/reference"


def pack(run_id: str, value: object) -> bytes:
    """A second line keeps its messages translatable."""
    return b"%s %s\n%s" % (run_id.encode(), msgspec.json.encode(value), msgspec.json.encode(outlines_of(value)))


def unpack(packed: bytes, value_type: Any) -> Any:
    _, _, content = packed.partition(b" ")
    content, _, outlines = content.partition(b"\n")
    return restored(msgspec.json.decode(content, type=value_type), msgspec.json.decode(outlines or b"{}"))


class ByReference(PayloadCodec):
    def __init__(self, database: Database) -> None:
        self._database = database
        self._payloads = Payloads(database)

    async def encode(self, payloads: Sequence[Payload]) -> list[Payload]:
        return [await self._keep(payload) for payload in payloads]

    async def decode(self, payloads: Sequence[Payload]) -> list[Payload]:
        return [await self._fetch(payload) for payload in payloads]

    async def _keep(self, payload: Payload) -> Payload:
        if payload.metadata["encoding"] != _BYTES or payload.data == GONE:
            return payload
        content = payload.data
        run_id = content[: content.index(b" ")].decode()
        name = await self._database.run(partial(self._payloads.keep, run_id, content))
        return Payload(metadata={"encoding": _REFERENCE}, data=f"{run_id} {name}".encode())

    async def _fetch(self, payload: Payload) -> Payload:
        if payload.metadata["encoding"] != _REFERENCE:
            return payload
        run_id, name = payload.data.decode().split()
        content = await self._database.run(partial(self._payloads.get, run_id, name))
        return Payload(metadata={"encoding": _BYTES}, data=content)
