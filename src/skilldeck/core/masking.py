"""Hiding known secret values wherever they turn up in data."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeVar, cast

import msgspec

from skilldeck.core.errors import Failure
from skilldeck.core.translatable import edited

T = TypeVar("T")
MASK = "***"
CREDENTIAL_FILE = re.compile(
    r"\.env(\..*)?|.*\.(env|pem|key|p12|pfx|jks|keystore)|id_(rsa|dsa|ecdsa|ed25519)|\.(netrc|pypirc|npmrc|pgpass)"
    r"|\.git-credentials|(credentials|secrets)(\.(json|ya?ml|toml))?",
    re.IGNORECASE,
)
_DISTINCTIVE_LENGTH = 6
_FEW = 64  # up to this many, looking for each secret is quicker than looking up each piece of the text
_CUT = "…"  # ends a text that was shortened
_WORD_GOES_ON = re.compile("[0-9A-Za-z]")
_WORD_BEGINS = re.compile(r"(?<![0-9A-Za-z])|(?<=\\[nrt])|(?<=\\u[0-9a-f]{4})")  # also after an escape in JSON
_COULD_BE_A_NAME = re.compile(r"[A-Za-z_]{1,20}|.{1,5}")
_CREDENTIAL_NAME = re.compile(
    r"(?i)(api_?key|token|secret|password|passwd|(?<![a-z])(key|credentials?|dsn)|(?-i:(?<=[a-z])Key))(?![a-z])"
)
_URL_PASSWORD = re.compile(r"://[^/:@\s]*:([^/@\s]+)@")


class Mask:
    """Neither adding a secret nor masking a value costs more for the secrets that it holds already.

    One thread may add to it while others use it.
    """

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self._secrets: set[str] = set()
        self._spellings: set[str] = set()
        self._lengths: dict[str, frozenset[int]] = {}  # of the spellings, by their first few characters
        self._widths: frozenset[int] = frozenset()  # of those beginnings
        self.add(secrets)

    def add(self, secrets: Iterable[str]) -> None:
        for secret in filter(str.strip, secrets):
            for spelling in spellings_of(secret):
                beginning = spelling[:_DISTINCTIVE_LENGTH]
                self._spellings.add(spelling)
                self._lengths[beginning] = self._lengths.get(beginning, frozenset()) | {len(spelling)}
                self._widths |= {len(beginning)}
            self._secrets.add(secret)

    def __bool__(self) -> bool:
        return bool(self._secrets)

    def __contains__(self, secret: str) -> bool:
        return secret in self._secrets

    def __iter__(self) -> Iterator[str]:
        return iter(list(self._secrets))

    def __call__(self, value: T, *, every_key: bool = False) -> T:
        """Takes JSON data or a `Failure`.

        A secret such as "status" is left in keys, or it would break each record that has a field of that name.
        `every_key` is for a skill's result that is only shown.
        """
        return cast(T, self._masked(value, every_key)) if self else value

    def finds(self, text: str) -> bool:
        return any(self._places(text))

    def _masked(self, value: Any, every_key: bool) -> Any:
        if isinstance(value, str):
            return edited(value, self._without_secrets)
        if isinstance(value, dict):
            entries: dict[Any, Any] = {}
            for place, (key, item) in enumerate(value.items(), 1):
                name = self._masked_key(key, every_key) if isinstance(key, str) else key
                entries[f"{name} ({place})" if name in entries else name] = self._masked(item, every_key)
            return entries
        if isinstance(value, list | tuple):
            return type(value)(self._masked(item, every_key) for item in value)
        if isinstance(value, Failure):
            return Failure(value.kind, *self._masked(msgspec.structs.astuple(value)[1:], every_key))
        is_number = isinstance(value, int | float) and not isinstance(value, bool)
        return MASK if is_number and str(value) in self._spellings else value

    def _without_secrets(self, text: str) -> str:
        return self._masked_text(text, self._places(text))

    def _masked_key(self, key: str, every_key: bool) -> str:
        places = [place for place in self._places(key) if every_key or not _COULD_BE_A_NAME.fullmatch(key, *place)]
        return self._masked_text(key, places)

    @staticmethod
    def _masked_text(text: str, places: Iterable[tuple[int, int]]) -> str:
        pieces, done = [], 0
        for start, end in sorted(places):
            if start >= done:
                pieces += [text[done:start], MASK]
            done = max(done, end)
        return "".join([*pieces, text[done:]])

    def _places(self, text: str) -> Iterator[tuple[int, int]]:
        """Where each secret starts and ends. They may overlap."""
        for start, beginning in self._beginnings(text):
            lengths = self._lengths[beginning]
            ends = [start + length for length in lengths if self._stands_at(text, start, length)]
            if not ends and len(beginning) == _DISTINCTIVE_LENGTH:
                cut = text.find(_CUT, start + len(beginning), start + max(lengths))
                if cut > 0 and any(spelling.startswith(text[start:cut]) for spelling in list(self._spellings)):
                    ends = [cut]
            if ends:
                yield start, max(ends)

    def _beginnings(self, text: str) -> Iterator[tuple[int, str]]:
        known = self._lengths
        if len(known) <= _FEW:
            for beginning in list(known):
                start = text.find(beginning)
                while start >= 0:
                    yield start, beginning
                    start = text.find(beginning, start + 1)
            return
        for width in self._widths:
            for start in range(len(text) - width + 1):
                if text[start : start + width] in known:
                    yield start, text[start : start + width]

    def _stands_at(self, text: str, start: int, length: int) -> bool:
        """A short secret counts only as a whole word, or a PIN of "12" would take every 2012 with it."""
        end = start + length
        if end > len(text) or text[start:end] not in self._spellings:
            return False
        return length >= _DISTINCTIVE_LENGTH or bool(
            _WORD_BEGINS.match(text, start) and not _WORD_GOES_ON.match(text, end)
        )


def spellings_of(secret: str) -> set[str]:
    """A model's raw reply holds a secret in its JSON spelling, escaped or not."""
    return {secret, json.dumps(secret)[1:-1], json.dumps(secret, ensure_ascii=False)[1:-1]}


def credentials_mask(named: Mapping[str, object], *, environment: bool = False) -> Mask:
    """A mask for the values whose names say that they are credentials, and for passwords within URLs."""
    values = []
    for name, value in [*named.items(), *(os.environ.items() if environment else ())]:
        if hasattr(value, "get_secret_value"):
            values.append(str(value.get_secret_value()))
        elif isinstance(value, str):
            values += [value] if _CREDENTIAL_NAME.search(name) else _URL_PASSWORD.findall(value)
    return Mask(value for value in values if len(value) >= _DISTINCTIVE_LENGTH)
