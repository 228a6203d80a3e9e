"""A file that may hold skills, and what can be told of it without parsing it whole."""

import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from skilldeck.core import limits
from skilldeck.core.accounts import Accounts
from skilldeck.core.errors import SkilldeckError
from skilldeck.sources.documents import read_head, read_text

YAML_SUFFIXES = (".yaml", ".yml")
JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")

_KEY = r"""["']?(\w+)["']?\s*[:：]"""
_MAPPING_FOLLOWS = r"[ \t]*(?:[{#&!].*)?\r?$"
# Comments, directives, tags, anchors and the brace of the flow style may come before a file's first key.
_BEFORE_FIRST_KEY = r"\A(?:\s|#.*|%.*|---|[!&]\S*|[{?])*+"


class File:
    def __init__(self, path: Path, accounts: Accounts | None = None) -> None:
        self.path = path
        self.accounts = accounts
        self.suffix = path.suffix.lower()

    @cached_property
    def text(self) -> str:
        return read_text(self.path, limits.DEFINITION_LIST_BYTES)

    @cached_property
    def top_keys(self) -> Sequence[str]:
        if self.suffix in YAML_SUFFIXES:
            return self._yaml_keys()
        if self.suffix in JSON_SUFFIXES:
            return self._json_keys()
        return ()

    @cached_property
    def head(self) -> str:
        """As much as a manifest may hold. Never refused for its encoding, so that a broken one is still recognised."""
        return read_head(self.path, limits.MANIFEST_BYTES).decode(errors="replace")

    @cached_property
    def opening_keys(self) -> Sequence[str]:
        """The top-level keys that open a mapping. `skill: name` or `system_prompt: text` belongs to some other file."""
        return _top_keys(self.head, _KEY + _MAPPING_FOLLOWS)

    def _yaml_keys(self) -> Sequence[str]:
        may_be_json = self.text.lstrip().startswith("{")
        if may_be_json and (keys := self._json_keys()):
            return keys
        return _top_keys(self.text, _KEY)

    def _json_keys(self) -> Sequence[str]:
        from skilldeck.sources.json_reader import json_values

        values = json_values(self.text, self.path)
        try:
            _, first = next(values, (0, None))
        except SkilldeckError:
            return ()  # whoever reads it says what is wrong
        return list(first) if isinstance(first, dict) else ()


def _top_keys(text: str, key: str) -> list[str]:
    """The first key, however it is written, and each one that begins a line."""
    first = re.match(_BEFORE_FIRST_KEY + key, text, re.MULTILINE)
    at_margin = re.findall("^" + key, text, re.MULTILINE)
    return list(dict.fromkeys([first[1], *at_margin] if first else at_margin))
