"""JSON from a provider, read without loss and made fit to store."""

import json
from decimal import Decimal
from typing import Any

import msgspec


def _exact_number(text: str) -> float | Decimal:
    number = float(text)
    return number if repr(number) == text or Decimal(repr(number)) == Decimal(text) else Decimal(text)


_decoder = msgspec.json.Decoder(float_hook=_exact_number)
encode = msgspec.json.Encoder(decimal_format="number").encode


def decode(text: str | bytes) -> Any:
    """Raises `ValueError`. Strings may hold half a surrogate pair, whose other half is in the next chunk."""
    try:
        return _decoder.decode(text)
    except msgspec.DecodeError:
        return json.loads(text, parse_float=_exact_number)


def decode_object(text: str) -> dict[str, Any]:
    """The object that the text holds, or an empty one."""
    try:
        value = decode(text)
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


def is_json(text: str) -> bool:
    try:
        decode(text)
    except (ValueError, RecursionError):
        return False
    return True


def json_text(value: object) -> str:
    try:
        return encode(value).decode()
    except UnicodeEncodeError:
        return json.dumps(value, default=float)


def whole(text: str, errors: str = "replace") -> str:
    """The text with split surrogate pairs joined, and lone halves dealt with as `str.encode` would."""
    if text.isascii():
        return text
    joined = text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
    return joined.encode(errors=errors).decode()


def storable(value: Any) -> Any:
    if isinstance(value, str):
        return whole(value)
    if isinstance(value, dict):
        return {whole(key): storable(item) for key, item in value.items()}
    if isinstance(value, list):
        return [storable(item) for item in value]
    return float(value) if isinstance(value, Decimal) else value
