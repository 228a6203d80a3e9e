"""Lists of OpenAI-style function definitions, in .json or .jsonl. Each becomes a skill that the project binds."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from skilldeck.core.errors import SkilldeckError
from skilldeck.core.progress import progress
from skilldeck.core.skill import Definition, Origin, Reading, Skill, no_parameters
from skilldeck.core.text import clip, suggest
from skilldeck.schema.normalise import SchemaProblem, normalise_full
from skilldeck.sources.fields import id_problem

_SHAPE = 'Write each as {"name": …, "description": …, "parameters": {…}}.'
_INPUT_KEYS = ("parameters", "input_schema", "inputSchema")
_OUTPUT_KEYS = ("output_schema", "outputSchema")
_KNOWN_KEYS = frozenset({"type", "name", "description", "strict", *_INPUT_KEYS, *_OUTPUT_KEYS})
_SPACE = re.compile(r"\s*")
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_LIST_KEYS = ("tools", "functions")


def _without_duplicates(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        seen: set[str] = set()
        for key, _ in pairs:
            if key in seen:
                raise ValueError(f"the key {clip(key, 60)!r} is given twice")
            seen.add(key)
    return mapping


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is not a JSON number")


_DECODER = json.JSONDecoder(object_pairs_hook=_without_duplicates, parse_constant=_refuse_constant)


def json_values(text: str, path: Path) -> Iterator[tuple[int, Any]]:
    """Each top-level value, or each item of a top-level list, with the line that it starts on."""
    line, counted, at = 1, 0, 0

    def skip_space(start: int) -> int:
        found = _SPACE.match(text, start)
        return found.end() if found else start

    try:
        at = skip_space(0)
        in_list = text.startswith("[", at)
        at = skip_space(at + in_list)
        while at < len(text) and not (in_list and text[at] == "]"):
            line, counted = line + text.count("\n", counted, at), at
            value, end = _DECODER.raw_decode(text, at)
            if _SURROGATE.search(text, at, end):
                json.dumps(value, ensure_ascii=False).encode()  # half a pair could never be stored
            yield line, value
            at = skip_space(end)
            if text.startswith(",", at):
                at = skip_space(at + 1)
            elif in_list and not text.startswith("]", at):
                raise json.JSONDecodeError("Expecting ',' or ']'", text, at)
        if in_list and text[at:].rstrip() != "]":
            raise json.JSONDecodeError("Expecting the list, and the file, to end with ']'", text, at)
    except json.JSONDecodeError as error:
        cause = f"Not valid JSON at column {error.colno}: {error.msg}."
        mend = "JSON takes straight double quotes and ASCII punctuation, and no comments or trailing commas."
        mend = "Remove the Markdown fence lines." if text.startswith("```", error.pos) else mend
        raise SkilldeckError(cause, mend, file=path, line=error.lineno) from None
    except UnicodeError:
        raise SkilldeckError(
            "A \\u escape is half of a Unicode character.", "Remove it.", file=path, line=line
        ) from None
    except ValueError as error:
        raise SkilldeckError(f"Not valid JSON: {error}.", "Correct it.", file=path, line=line) from None
    except RecursionError:
        raise SkilldeckError("The JSON is nested too deeply.", "Simplify it.", file=path, line=line) from None


def read_definitions(values: Iterator[tuple[int, Any]], path: Path) -> Reading:
    reading = Reading()
    file = str(path)
    ignored: dict[str, int] = {}
    with progress(f"Reading {path.name}") as advance:
        for line, value in values:
            for item in _listed(value):
                fields = item.get("function", item) if isinstance(item, dict) else item
                reading.definitions.append(Definition(_skill(fields, file, line)))
                for key in fields.keys() - _KNOWN_KEYS:
                    ignored.setdefault(key, line)
                advance(1)
    if not reading.definitions:
        raise SkilldeckError("The file holds no function definition.", _SHAPE, file=path)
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
