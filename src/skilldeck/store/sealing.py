"""How a record that holds a secret is stored: a masked copy, and on a second line the whole of it, encrypted.

So a lost key loses the secrets alone. A record with no secret is stored as its plain JSON, which has no line break.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, Literal, NamedTuple, get_origin

import msgspec
from msgspec import Struct

from skilldeck.core.masking import Mask
from skilldeck.core.stored_messages import record_from_json, record_to_json
from skilldeck.store.database import Statement
from skilldeck.store.vault import KeyLost, Vault

# Fields that name things. A secret that happens to equal one must not make the masked copy unreadable.
_NAMES = frozenset(
    ("id", "call_id", "run", "skill", "version", "kind", "user", "session", "model", "stop_reason", "lapse")
)
_NO_KEY = "none:"  # in place of the encrypted record, where there was no key to encrypt it with


class Content(NamedTuple):
    """A parameter of a statement that may hold a secret. No database takes it until it has been through `sealed`."""

    value: Any


class Opened(NamedTuple):
    value: Any
    is_masked: bool  # its key is lost, so masks stand where its secrets did


def sealed(statement: Statement, mask: Mask, vault: Vault) -> Statement:
    if Content not in map(type, statement.parameters):
        return statement
    parameters = [seal(each.value, mask, vault) if type(each) is Content else each for each in statement.parameters]
    return Statement(statement.sql, parameters, statement.required)


def seal(value: Any, mask: Mask, vault: Vault) -> str:
    whole = record_to_json(value)
    if not mask:
        return whole
    return _joined(_masked_copy(value, mask, whole), whole, vault)


def seal_again(stored: str, value: Any, mask: Mask, vault: Vault) -> str:
    """For a stored record, read as `value`, once more secrets are known."""
    _, _, encrypted = stored.partition("\n")
    whole = record_to_json(value)
    copy = _masked_copy(value, mask, whole)
    if encrypted:
        return f"{copy}\n{encrypted}"
    return stored if copy == whole else _joined(copy, stored, vault)


def revised(stored: str, vault: Vault, record_type: Any, change: Callable[[Any], Any]) -> str:
    """A stored record with something taken out of it. If its key is not here, only its masked copy can be kept."""
    copy, _, _ = stored.partition("\n")
    opened = unseal(stored, vault, record_type)
    changed = change(opened.value)
    if changed == opened.value:
        return stored
    copy = record_to_json(change(record_from_json(copy, record_type)))
    return f"{copy}\n{_NO_KEY}" if opened.is_masked else _joined(copy, record_to_json(changed), vault)


def unseal(stored: str, vault: Vault, record_type: Any = Any) -> Opened:
    text, is_masked = text_of(stored, vault)
    return Opened(record_from_json(text, record_type), is_masked)


def text_of(stored: str, vault: Vault) -> tuple[str, bool]:
    """The JSON, and whether that is only the masked copy."""
    copy, _, encrypted = stored.partition("\n")
    if not encrypted:
        return copy, False
    try:
        return vault.decrypt(encrypted).decode(), False
    except KeyLost:
        return copy, True


def _joined(copy: str, whole: str, vault: Vault) -> str:
    if copy == whole:
        return whole
    return f"{copy}\n{vault.encrypt(whole.encode()) if vault.can_encrypt else _NO_KEY}"


def _masked_copy(value: Any, mask: Mask, whole: str) -> str:
    copy = _masked(value, mask, is_result=True)
    text = record_to_json(copy)
    if text != whole and hasattr(copy, "fingerprint"):  # a short secret could be found from it
        return record_to_json(msgspec.structs.replace(copy, fingerprint=""))
    return text


def _masked(value: Any, mask: Mask, *, is_result: bool) -> Any:
    if isinstance(value, Struct):
        changes = {
            name: _masked(getattr(value, name), mask, is_result=is_any) for name, is_any in _content_fields(type(value))
        }
        return msgspec.structs.replace(value, **changes)
    if isinstance(value, list | tuple):
        return type(value)(_masked(item, mask, is_result=is_result) for item in value)
    return mask(value, every_key=is_result)


@cache
def _content_fields(record_type: type[Struct]) -> list[tuple[str, bool]]:
    """Those that may hold a secret, and for each whether it takes any data at all."""
    return [
        (field.name, field.type is Any)
        for field in msgspec.structs.fields(record_type)
        if field.name not in _NAMES and not _is_fixed(field.type)
    ]


def _is_fixed(field_type: Any) -> bool:
    """A count, a time or one of a few set words."""
    if hasattr(field_type, "__metadata__"):
        field_type = field_type.__origin__
    return field_type in (int, float, int | None, float | None) or get_origin(field_type) is Literal
