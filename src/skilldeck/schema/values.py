"""One spelling for each value, so that two calls can be compared by what their skill would receive."""

import decimal
import re
from collections.abc import Callable
from datetime import UTC, date, datetime
from decimal import Decimal
from functools import cache, lru_cache
from ipaddress import IPv6Address
from pathlib import PurePosixPath
from typing import Any

import msgspec

from skilldeck.core.data import JsonObject
from skilldeck.schema.shape import Document, Shape, type_of
from skilldeck.schema.strict import LONGEST_NUMBER, fingerprint

_NO_ROUNDING = decimal.Context(prec=decimal.MAX_PREC, Emax=decimal.MAX_EMAX, Emin=decimal.MIN_EMIN)
_NUMBER_FORMATS = ("decimal", "int64", "uint64")
_CODE = re.compile(r"\s*[+-]?0[0-9]")
_ANY_DAY = date(2000, 1, 2)


def by_value(schema: JsonObject, arguments: JsonObject) -> JsonObject:
    """Validated arguments as plain JSON that is equal when the skill would receive equal values.

    Digests of the result are stored, so a change of spelling here makes an old write look like a new one.
    """
    spelt: JsonObject = canonical(arguments, _document(msgspec.json.encode(schema)).root)
    return spelt


@lru_cache(maxsize=256)
def _document(schema: bytes) -> Document:
    return Document(msgspec.json.decode(schema))


def canonical(value: Any, shape: Shape, filling: frozenset[Shape] = frozenset()) -> Any:
    """One value in its one spelling. `filling` holds the fields whose defaults it is a part of."""
    if isinstance(value, dict):
        return _object(value, _variant_for(value, shape), filling)
    if isinstance(value, list | tuple):
        return _array(value, _variant_for(value, shape), filling)
    if isinstance(value, str):
        return _text(value, shape)
    if isinstance(value, float):
        if value.is_integer() and abs(value) < 2**63 and not shape.holds_decimal:
            return int(value)
        return _number(Decimal(repr(value)))
    if isinstance(value, Decimal):
        return _number(value)
    return value


def _variants_for(value: Any, shape: Shape) -> list[Shape]:
    """The branches of a union that the value may belong to."""
    same_type = [variant for variant in shape.variants if type_of(value) in variant.types]
    if len(same_type) < 2:
        return same_type
    return [variant for variant in same_type if variant.accepts(value)]


def _variant_for(value: Any, shape: Shape) -> Shape:
    variants = _variants_for(value, shape)
    if not variants:
        return shape.anything
    if isinstance(value, dict) and len(variants) > 1:
        # As pydantic chooses among models: the one that takes the most fields.
        return max(variants, key=lambda variant: len(value.keys() & variant.properties.keys()))
    return variants[0]


def _object(value: JsonObject, shape: Shape, filling: frozenset[Shape]) -> JsonObject:
    if shape.is_patch:
        return {name: canonical(item, shape.key(name) or shape.anything, filling) for name, item in value.items()}
    spelt = {}
    for name, item in value.items():
        field = shape.key(name) or shape.anything
        is_optional = name in shape.properties and name not in shape.required
        if item is None and is_optional and name not in shape.defaults:
            continue  # the same as leaving it out
        spelt[_key(name, shape)] = canonical(item, field, filling)
    for name, default in shape.defaults.items():
        field = shape.properties[name]
        if name not in spelt and field not in filling:  # in a recursive schema, a default can lack itself
            spelt[name] = canonical(default, field, filling | {field})
    return spelt


def _key(name: str, shape: Shape) -> str:
    names = shape.get("propertyNames")
    if name in shape.properties or not isinstance(names, dict):
        return name
    return _formatted(name, names.get("format"))


def _array(value: list[Any] | tuple[Any, ...], shape: Shape, filling: frozenset[Shape]) -> list[Any]:
    items = [canonical(item, shape.item(at), filling) for at, item in enumerate(value)]
    if not shape.get("uniqueItems") or shape.has("prefixItems"):
        return items
    members = {fingerprint(item): item for item in items}
    return [members[key] for key in sorted(members)]


def _text(text: str, shape: Shape) -> Any:
    if _is_number(text, shape):
        try:
            number = Decimal(text)
        except decimal.InvalidOperation:
            return text
        return _number(number) if number.is_finite() else text
    formats = [variant.get("format") for variant in _variants_for(text, shape)]
    if not formats or None in formats:  # where plain text may stand, the skill gets it as it is
        return text
    return _formatted(text, formats[0])


def _is_number(text: str, shape: Shape) -> bool:
    if "string" not in shape.types:
        return "integer" in shape.types
    if any(variant.get("format") in _NUMBER_FORMATS for variant in shape.variants):
        return True
    # Outside our own hints, `float | str` can have a Decimal's schema, so what begins like a code, "007", stays text.
    return shape.holds_decimal and not _CODE.match(text)


def _number(number: Decimal) -> int | float | str:
    """A JSON number if one holds it exactly, and otherwise its digits as text."""
    number = _NO_ROUNDING.normalize(number)
    if abs(number.adjusted()) > LONGEST_NUMBER:  # 1e999999999 must never be written out
        return str(number)
    if number == int(number):
        return int(number)
    if number == Decimal(repr(float(number))):
        return float(number)
    return str(number)


def _formatted(text: str, text_format: object) -> str:
    respell = _FORMATS.get(str(text_format))
    if respell is None:
        return text
    try:
        return respell(text)
    except (ValueError, OverflowError):  # such as a leap second, which Python cannot hold
        return text


@cache
def _reader(type_name: str) -> Callable[[str], Any]:
    """Reads text as a function's hint would. Most skills need none, and so never import pydantic."""
    from pydantic_core import SchemaValidator

    core_schema: Any = {"type": type_name}
    return SchemaValidator(core_schema).validate_python


def _in_utc(moment: datetime) -> str:
    if moment.tzinfo is None:
        return moment.isoformat()
    return moment.astimezone(UTC).isoformat().replace("+00:00", "Z")


def _instant(text: str) -> str:
    return _in_utc(_reader("datetime")(text))


def _time_of_day(text: str) -> str:
    moment = datetime.combine(_ANY_DAY, _reader("time")(text))
    return _in_utc(moment).removeprefix(f"{_ANY_DAY}T")


def _duration(text: str) -> str:
    return str(msgspec.to_builtins(_reader("timedelta")(text)))


def _uuid(text: str) -> str:
    return str(_reader("uuid")(text))


def _url(text: str) -> str:
    return str(_reader("url")(text))


def _path(text: str) -> str:
    return str(PurePosixPath(text))


def _ipv6(text: str) -> str:
    return str(IPv6Address(text))


_FORMATS: dict[str, Callable[[str], str]] = {
    "date-time": _instant,
    "time": _time_of_day,
    "duration": _duration,
    "uri": _url,
    "ipv6": _ipv6,
    **dict.fromkeys(["path", "file-path", "directory-path"], _path),
    **dict.fromkeys(["uuid", *(f"uuid{version}" for version in range(1, 9))], _uuid),
}
