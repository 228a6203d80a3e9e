"""What to mask in a call that is too broken to tell which of its values is the secret."""

import re
from typing import Any

from skilldeck.schema.arguments import read_object

_VALUE = re.compile(
    r"""["'”]\s*+[:：]\s*+(?:"((?:[^"\\]|\\.)*+)|['“]([^'”]*+)|([\w.@+-]++))|parameter[^<>]{0,200}+>([^<]*+)"""
)


def all_values(arguments: str) -> tuple[str, ...]:
    """The raw text of some arguments and each value in it: what to mask when it is not known which is the secret."""
    return arguments, *(_leaves(read_object(arguments).arguments) or apparent_values(arguments))


def apparent_values(broken: str) -> list[str]:
    """What look like values in a call that cannot be read."""
    return [value.strip() for found in _VALUE.findall(broken) for value in found if value.strip()]


def _leaves(value: Any) -> list[str]:
    if isinstance(value, dict | list):
        return [leaf for item in (value.values() if isinstance(value, dict) else value) for leaf in _leaves(item)]
    return [] if value is None or isinstance(value, bool) else [str(value)]
