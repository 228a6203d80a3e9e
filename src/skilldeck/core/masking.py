"""Hiding known secret values wherever they turn up in data."""

import json
import os
import re
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar, cast

import msgspec

from skilldeck.core.errors import Failure

T = TypeVar("T")
MASK = "***"
CREDENTIAL_FILE = re.compile(
    r"\.env(\..*)?|.*\.(env|pem|key|p12|pfx|jks|keystore)|id_(rsa|dsa|ecdsa|ed25519)|\.(netrc|pypirc|npmrc|pgpass)"
    r"|\.git-credentials|(credentials|secrets)(\.(json|ya?ml|toml))?",
    re.IGNORECASE,
)
_DISTINCTIVE_LENGTH = 6
_COULD_BE_A_NAME = re.compile(r"[A-Za-z_]{1,20}|.{1,5}")
_CREDENTIAL_NAME = re.compile(
    r"(?i)(api_?key|token|secret|password|passwd|(?<![a-z])(key|credentials?|dsn)|(?-i:(?<=[a-z])Key))(?![a-z])"
)
_URL_PASSWORD = re.compile(r"://[^/:@\s]*:([^/@\s]+)@")


class Mask:
    def __init__(self, secrets: Iterable[str]) -> None:
        # A model's raw reply holds a secret in its JSON spelling, escaped or not.
        spellings = {
            spelling
            for secret in secrets
            if secret.strip()
            for spelling in (secret, json.dumps(secret)[1:-1], json.dumps(secret, ensure_ascii=False)[1:-1])
        }
        patterns = [_pattern(spelling) for spelling in sorted(spellings, key=len, reverse=True)]
        self._pattern = re.compile("|".join(patterns)) if patterns else None

    def __bool__(self) -> bool:
        return self._pattern is not None

    def __call__(self, value: T, *, every_key: bool = False) -> T:
        """Takes JSON data or a `Failure`.

        A secret such as "status" is left in keys, or it would break each record that has a field of that name.
        `every_key` is for a skill's result that is only shown.
        """
        return cast(T, _masked(value, self._pattern, every_key)) if self._pattern else value


def credentials_mask(named: Mapping[str, object], *, environment: bool = False) -> Mask:
    """A mask for the values whose names say that they are credentials, and for passwords within URLs."""
    values = []
    for name, value in [*named.items(), *(os.environ.items() if environment else ())]:
        if hasattr(value, "get_secret_value"):
            values.append(str(value.get_secret_value()))
        elif isinstance(value, str):
            values += [value] if _CREDENTIAL_NAME.search(name) else _URL_PASSWORD.findall(value)
    return Mask(value for value in values if len(value) >= _DISTINCTIVE_LENGTH)


def _pattern(secret: str) -> str:
    """A short secret is masked only as a whole word, or a PIN of "12" would take every 2012 with it."""
    escaped = re.escape(secret)
    return escaped if len(secret) >= _DISTINCTIVE_LENGTH else f"(?<![0-9A-Za-z]){escaped}(?![0-9A-Za-z])"


def _masked_key(key: str, pattern: re.Pattern[str], every_key: bool) -> str:
    return pattern.sub(lambda found: MASK if every_key or not _COULD_BE_A_NAME.fullmatch(found[0]) else found[0], key)


def _masked(value: Any, pattern: re.Pattern[str], every_key: bool) -> Any:
    if isinstance(value, str):
        return pattern.sub(MASK, value)
    if isinstance(value, dict):
        entries: dict[Any, Any] = {}
        for place, (key, item) in enumerate(value.items(), 1):
            name = _masked_key(key, pattern, every_key) if isinstance(key, str) else key
            entries[f"{name} ({place})" if name in entries else name] = _masked(item, pattern, every_key)
        return entries
    if isinstance(value, list | tuple):
        return type(value)(_masked(item, pattern, every_key) for item in value)
    if isinstance(value, Failure):
        return Failure(value.kind, *_masked(msgspec.structs.astuple(value)[1:], pattern, every_key))
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    return MASK if is_number and pattern.fullmatch(str(value)) else value
