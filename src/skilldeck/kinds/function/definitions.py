"""Lists of OpenAI-style function definitions, in .json or .jsonl. Each becomes a skill that the project binds."""

import re
from pathlib import Path
from typing import Any

from skilldeck.core.errors import SkilldeckError
from skilldeck.core.progress import progress
from skilldeck.core.skill import Definition, Origin, Reading, Skill, no_parameters
from skilldeck.core.text import clip, suggest
from skilldeck.schema.normalise import SchemaProblem, normalise_full
from skilldeck.sources.documents import read_head
from skilldeck.sources.fields import id_problem
from skilldeck.sources.json_reader import json_values

_SHAPE = 'Write each as {"name": …, "description": …, "parameters": {…}}.'
_INPUT_KEYS = ("parameters", "input_schema", "inputSchema")
_OUTPUT_KEYS = ("output_schema", "outputSchema")
_KNOWN_KEYS = frozenset({"type", "name", "description", "strict", *_INPUT_KEYS, *_OUTPUT_KEYS})
_LIST_KEYS = ("tools", "functions")
_HEAD_BYTES = 20_000
_FIRST_KEY = re.compile(rb"""\s*\[?\s*\{(?=\s*"(?:name|type|function|description|parameters)")""")
_HAS_SCHEMA = re.compile(rb'"parameters"\s*:\s*\{\s*"(type|properties|required)"|"type"\s*:\s*"function"')


def lists_definitions(path: Path) -> bool:
    """Judged from the start of the file, since a folder may hold large files of other data."""
    head = read_head(path, _HEAD_BYTES)
    has_one_a_line = path.suffix.lower() != ".json"
    if has_one_a_line:
        head = head.partition(b"\n")[0]
    elif not head.lstrip().startswith(b"["):
        return False
    return bool(_FIRST_KEY.match(head) and _HAS_SCHEMA.search(head))


def read_definitions(text: str, path: Path) -> Reading:
    reading = Reading()
    file = str(path)
    ignored: dict[str, int] = {}
    with progress(f"Reading {path.name}") as advance:
        for line, value in json_values(text, path):
            for item in _listed(value):
                fields = item.get("function", item) if isinstance(item, dict) else item
                reading.definitions.append(Definition(_skill(fields, file, line)))
                for key in fields.keys() - _KNOWN_KEYS:
                    ignored.setdefault(key, line)
                advance(1)
    if not reading.definitions:
        raise SkilldeckError("The file contains no function definition.", _SHAPE, file=path)
    for key, line in sorted(ignored.items())[:10]:
        reading.warnings.append(
            f"{path}:{line}: The key {clip(key, 60)!r} is not part of a definition, and is ignored."
        )
    return reading


def _listed(value: Any) -> list[Any]:
    """A request's `tools` will do as well as a bare list."""
    if isinstance(value, dict) and "name" not in value:
        return next((value[key] for key in _LIST_KEYS if isinstance(value.get(key), list)), [value])
    return [value]


def _skill(fields: Any, file: str, line: int) -> Skill:
    if not isinstance(fields, dict) or not isinstance(fields.get("name"), str):
        raise SkilldeckError("This is not a function definition with a `name`.", _SHAPE, file=file, line=line)
    name, description = fields["name"].strip(), fields.get("description") or ""
    if unfit := id_problem(name):
        raise SkilldeckError(*unfit, file=file, line=line)
    if not isinstance(description, str):
        raise SkilldeckError(f"The description of {name!r} is not text.", _SHAPE, file=file, line=line)
    inputs = next((fields[key] for key in _INPUT_KEYS if key in fields), None)
    outputs = next((fields[key] for key in _OUTPUT_KEYS if key in fields), None)
    if inputs is None or not description:
        for key in fields.keys() - _KNOWN_KEYS:
            if mend := suggest(key.lower(), {"parameters", "description"} - fields.keys()):
                raise SkilldeckError(f"Unknown key {key!r} in {name!r}.", mend, file=file, line=line)
    try:
        return Skill(
            name,
            description.strip(),
            input_schema=normalise_full(inputs, role="input") if inputs else no_parameters(),
            output_schema=normalise_full(outputs, role="output") if outputs else None,
            origin=Origin(file, {"": line}),
        )
    except SchemaProblem as problem:
        place = f" at `{problem.path}`" if problem.path else ""
        raise SkilldeckError(
            f"The schema of {name!r}{place}: {problem.cause}", problem.mend, file=file, line=line
        ) from None
