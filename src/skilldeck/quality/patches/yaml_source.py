"""Setting keys in a manifest or a SKILL.md, and leaving every other character as it is."""

import re
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ruamel.yaml import YAML, MappingNode, Node, ScalarNode

from skilldeck.core.data import JsonObject, to_json
from skilldeck.core.errors import SkilldeckError
from skilldeck.core.skill import Skill
from skilldeck.kinds.guide.frontmatter import Frontmatter, read_frontmatter
from skilldeck.sources.yaml_reader import parse_yaml

_WIDTH = 100
_FRONTMATTER = re.compile(r"^-{3,}[ \t]*\n(.*?)^(?:-{3,}|\.\.\.)[ \t]*$", re.MULTILINE | re.DOTALL)


def as_yaml(values: JsonObject) -> str:
    return "".join(f"{_entry(key, value, '')}\n" for key, value in values.items())


def patched_manifest(text: str, skill: Skill, values: JsonObject, version: str) -> str | None:
    data = _parsed(text)
    if not isinstance(data, dict) or len(data) != 1:
        return None
    [(top, fields)] = data.items()
    if not isinstance(fields, dict):
        return None
    values = {key: value for key, value in values.items() if fields.get(key, []) != value}
    if values and fields.get("version"):  # a version never changes
        values["version"] = version
    for as_json in (False, True):  # a comment after a value would become part of a block of text
        patched = text
        for key, value in values.items():
            if _parsed(patched) is not None:
                patched = _with_key(patched, key, value, as_json)
        if _parsed(patched) == {top: fields | values}:
            return patched
    return None


def patched_frontmatter(text: str, skill: Skill, values: JsonObject, version: str) -> str | None:
    """By lines, since a frontmatter is often not valid YAML."""
    before, found = _frontmatter(text), _FRONTMATTER.search(text)
    if before is None or found is None:
        return None
    if "keywords" in values and before.fields.get("triggers"):  # they count as keywords
        values = values | {"triggers": []}
    header = found[1]
    for key, value in values.items():
        if before.fields.get(key) == value:
            continue
        old = re.search(rf"^{key} ?[:：].*\n(?:\n*(?:[ \t]|- ).*\n)*", header, re.MULTILINE | re.IGNORECASE)
        start, end = old.span() if old else (len(header), len(header))
        header = f"{header[:start]}{_entry(key, value, '')}\n{header[end:]}"
    patched = text[: found.start(1)] + header + text[found.end(1) :]
    after = _frontmatter(patched)
    return patched if after and (after.fields, after.body) == (before.fields | values, before.body) else None


def _with_key(text: str, key: str, value: Any, as_json: bool) -> str:
    documents = YAML(typ="safe", pure=True).compose_all(text)
    mapping = next(each for each in documents if isinstance(each, MappingNode)).value[0][1]
    entries = {name.value: (name, node) for name, node in mapping.value}
    indent = " " * mapping.value[0][0].start_mark.column
    entry = f"{key}: {to_json(value)}" if as_json or mapping.flow_style else _entry(key, value, indent)
    if key in entries:
        name, node = entries[key]
        return text[: name.start_mark.index] + entry + text[_end_of(node, text) :]
    _, neighbour = next(filter(None, map(entries.get, ("keywords", "description", "id"))), mapping.value[0])
    at = _end_of(neighbour, text)
    if mapping.flow_style:
        return f"{text[:at]}, {entry}{text[at:]}"
    at += len(text[at:].partition("\n")[0])
    return f"{text[:at]}\n{indent}{entry}{text[at:]}"


def _end_of(node: Node, text: str) -> int:
    """Of its last character. The parser's own end takes in the blank lines and comments after a block."""
    if not isinstance(node, ScalarNode) and not node.flow_style:  # type: ignore[attr-defined]
        last = node.value[-1]
        return _end_of(last[1] if isinstance(node, MappingNode) else last, text)
    return len(text[: node.end_mark.index].rstrip())


def _entry(key: str, value: str | list[str], indent: str) -> str:
    """In the plainest form that reads back as the value."""
    if isinstance(value, list):
        in_line = f"{key}: [{', '.join(value)}]"
        items = (item if _parsed(f"- {item}") == [item] else to_json(item) for item in value)
        forms = [in_line] if len(in_line) <= _WIDTH else []
        forms.append(f"{key}:" + "".join(f"\n  - {item}" for item in items))
    elif "\n" in value:
        forms = [f"{key}: |-" + "".join(f"\n  {line}" if line else "\n" for line in value.split("\n"))]
    else:
        forms = [f"{key}: {value}"]
    form = next((form for form in forms if _parsed(form) == {key: value}), f"{key}: {to_json(value)}")
    return re.sub(r"\n(?!\n)", f"\n{indent}", form)


def _parsed(text: str) -> Any:
    with suppress(SkilldeckError):
        return parse_yaml(text).data
    return None


def _frontmatter(text: str) -> Frontmatter | None:
    with TemporaryDirectory() as folder, suppress(SkilldeckError):
        path = Path(folder) / "SKILL.md"
        path.write_bytes(text.encode())
        return read_frontmatter(path)
    return None
