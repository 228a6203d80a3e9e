"""JSON read with nothing lost: no repeated key overwritten, no long number rounded."""

import json
import math
from decimal import Decimal
from typing import Any

import msgspec

from skilldeck.core.data import JsonObject
from skilldeck.core.limits import NESTING
from skilldeck.core.text import clip
from skilldeck.core.translatable import tr

TOO_DEEP = tr("it is nested more than {limit} levels deep", limit=NESTING)
LONGEST_NUMBER = 400  # characters; a float overflows at 309 digits

_encoder = msgspec.json.Encoder(decimal_format="number")
_sorted_encoder = msgspec.json.Encoder(decimal_format="number", order="deterministic")


class Unreadable(Exception):
    """Text with no single reading. The reason quotes no value, since one may be secret."""

    def __init__(self, reason: str, at: int = 0) -> None:
        super().__init__(reason)
        self.reason = reason
        self.at = at


class Unfinished(Unreadable):
    def __init__(self, at: int) -> None:
        super().__init__(tr("it ends before it is complete"), at)


class NotJson(Unreadable):
    """Wrong in syntax alone, so a repair may help."""


def load(text: str) -> Any:
    """The value of a JSON text. A number that a float would round is a Decimal, until a schema says what it is."""
    try:
        value = _decoder.decode(text)
    except json.JSONDecodeError as error:
        raise NotJson(tr("it is not JSON"), error.pos) from None
    except RecursionError:
        raise Unreadable(TOO_DEEP) from None
    except ValueError:
        raise Unreadable(tr("a number in it is too large")) from None
    if "\\u" in text or not text.isascii():
        dump(value)
    return value


def dump(value: object) -> str:
    try:
        return _encoder.encode(value).decode()
    except UnicodeEncodeError:
        raise Unreadable(tr("it holds half of a surrogate pair, which is not a character")) from None
    except RecursionError:
        raise Unreadable(TOO_DEEP) from None
    except (TypeError, ValueError, msgspec.EncodeError):
        raise Unreadable(tr("it holds a value that JSON cannot express")) from None


def fingerprint(value: object) -> bytes:
    """Equal for the same JSON value, whatever the order of keys. Unlike `==`, it tells 1 from true."""
    try:
        return _sorted_encoder.encode(value)
    except (UnicodeEncodeError, RecursionError):
        return dump(value).encode()


def read_fraction(text: str) -> float | Decimal:
    number = float(text)
    if len(text) < 16 and "e" not in text and "E" not in text:
        return number
    if len(text) > LONGEST_NUMBER or not math.isfinite(number) or len(text.lower().partition("e")[2]) > 5:
        raise Unreadable(tr("a number in it is too large or too long"))
    exact = Decimal(text)
    return number if exact == Decimal(repr(number)) else exact


def build_object(pairs: list[tuple[str, Any]]) -> JsonObject:
    built = dict(pairs)
    if len(built) < len(pairs):
        last: dict[str, bytes] = {}
        for key, value in pairs:
            if value is built[key]:
                continue
            if key not in last:
                last[key] = fingerprint(built[key])
            if fingerprint(value) != last[key]:
                raise Unreadable(tr("the key {key!r} is given twice, with different values", key=clip(key, 60)))
    return built


def _refuse_constant(name: str) -> None:
    raise Unreadable(tr("{name} is not a JSON number", name=name))


_decoder = json.JSONDecoder(object_pairs_hook=build_object, parse_float=read_fraction, parse_constant=_refuse_constant)
