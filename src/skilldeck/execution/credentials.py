"""Keeping credentials out of the journal, where a skill's error or result repeats one."""

import os
import re
from collections.abc import Mapping

from skilldeck.core.masking import Mask

_CREDENTIAL_NAME = re.compile(r"(?i)(?<![a-z])(api_?key|key|token|secret|password|passwd|credentials?|dsn)(?![a-z])")
_URL_PASSWORD = re.compile(r"://[^/:@\s]*:([^/@\s]+)@")
_SHORTEST = 6


def credentials_mask(named: Mapping[str, object], *, environment: bool = False) -> Mask:
    """A mask for the values whose names say that they are credentials, and for passwords within URLs."""
    values = []
    for name, value in [*named.items(), *(os.environ.items() if environment else ())]:
        if hasattr(value, "get_secret_value"):
            values.append(str(value.get_secret_value()))
        elif isinstance(value, str):
            values += [value] if _CREDENTIAL_NAME.search(name) else _URL_PASSWORD.findall(value)
    return Mask(value for value in values if len(value) >= _SHORTEST)
