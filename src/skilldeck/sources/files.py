"""Reads one file, by its name and its top-level key."""

import itertools
import os
import re
import sys
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

from skilldeck.core import limits
from skilldeck.core.errors import SkilldeckError
from skilldeck.core.skill import Definition, Reading
from skilldeck.core.text import clip, suggest
from skilldeck.sources.documents import Document, read_text

PACK_FILES = ("pack.yaml", "pack.yml")
_OPENAPI_YAML = re.compile(r"""^["']?(openapi|swagger)["']? *:""", re.MULTILINE)
_MCP_SERVERS = re.compile(r'"(mcpServers|servers)"\s*:\s*\{')
# A reader's module is imported when a file first needs it.
_BY_TOP_KEY = {
    "skill": "sources.manifest.read_manifest",
    "workflow": "kinds.workflow.reader.read_with_warnings",
    "system_prompt": "sources.manifest.read_system_prompt",
}
_BY_JSON_KEY = {
    "mcpServers": "kinds.mcp.reader.read_mcp_servers",
    "openapi": "kinds.openapi.reader.read_openapi",
    "swagger": "kinds.openapi.reader.read_openapi",
    "servers": "kinds.mcp.reader.read_mcp_servers",  # as VS Code writes it; last, since OpenAPI has this key too
}
TOP_KEYS = (*_BY_TOP_KEY, "pack")


def reader(name: str) -> Callable[..., Any]:
    module, _, function = name.rpartition(".")
    found: Callable[..., Any] = getattr(import_module(f"skilldeck.{module}"), function)
    return found


def refuse_options(options: dict[str, Any], source: object) -> None:
    for name, value in options.items():
        if value:
            mend = "Options are for OpenAPI descriptions and MCP servers."
            raise SkilldeckError(f"The option {name!r} does not apply to {source}.", mend)


def is_skill_md(path: Path) -> bool:
    return path.name.lower() == "skill.md"


def read_file(path: Path, **options: Any) -> Reading:
    if (shown := os.fsencode(path).decode(sys.getfilesystemencoding(), "backslashreplace")) != str(path):
        raise SkilldeckError("A name in its path is not UTF-8.", "Rename that file or folder.", file=shown)
    suffix = path.suffix.lower()
    if suffix in (".json", ".jsonl", ".ndjson"):
        return _read_json(path, options)
    if suffix in (".yaml", ".yml"):
        if _OPENAPI_YAML.search(read_text(path, limits.DEFINITION_LIST_BYTES)):
            return _as_reading(reader("kinds.openapi.reader.read_openapi")(path, **options))
        refuse_options(options, path)
        return _read_document(reader("sources.yaml_reader.read_yaml")(path))
    refuse_options(options, path)
    if suffix == ".py":
        return _as_reading(reader("kinds.function.python_file.read_python")(path))
    if is_skill_md(path):
        return _as_reading(reader("kinds.guide.reader.read_skill_md")(path))
    mend = "Give a .yaml manifest, a .py file, a SKILL.md, a .json or .jsonl list of definitions, or a folder."
    raise SkilldeckError("This kind of file holds no skills.", mend, file=path)


def _read_json(path: Path, options: dict[str, Any]) -> Reading:
    from skilldeck.kinds.function.definitions import read_definitions
    from skilldeck.sources.json_reader import json_values

    text = read_text(path, limits.DEFINITION_LIST_BYTES)
    values = json_values(text, path)
    try:
        first = list(itertools.islice(values, 1))
    except SkilldeckError:
        if not _MCP_SERVERS.search(text):
            raise
        return _as_reading(reader("kinds.mcp.reader.read_mcp_servers")(path, **options))  # which allows comments
    for key, name in _BY_JSON_KEY.items():
        if first and isinstance(first[0][1], dict) and key in first[0][1]:
            return _as_reading(reader(name)(path, **options))
    refuse_options(options, path)
    return read_definitions(itertools.chain(first, values), path)


def top_key(document: Document) -> str:
    """The one key of a manifest file, which has keys of its own under it."""
    begin = "Begin it with `skill:` or `workflow:`, and indent the rest."
    if not isinstance(document.data, dict) or not document.data:
        raise document.error("", "The file is empty." if document.data is None else "This is not a manifest.", begin)
    key, *others = sorted(document.data, key=lambda key: key not in TOP_KEYS)
    if key not in TOP_KEYS:
        raise document.error(key, f"Unknown top-level key {clip(key, 60)!r}.", suggest(key.lower(), TOP_KEYS) or begin)
    if others:
        mend = "Give it its own file." if others[0] in TOP_KEYS else f"Indent it under `{key}:`."
        raise document.error(others[0], f"{clip(others[0], 60)!r} stands beside `{key}`.", mend)
    if not isinstance(document.data[key], dict):
        first = "text" if key == "system_prompt" else "id"
        raise document.error(key, f"`{key}` must hold keys with values.", f"Indent them under it, `{first}:` first.")
    return str(key)


def _read_document(document: Document) -> Reading:
    key = top_key(document)
    if key == "pack":
        raise document.error(key, "A pack is declared in a file named pack.yaml.", "Rename the file.")
    return _as_reading(reader(_BY_TOP_KEY[key])(document.child(key)))


def _as_reading(read: Reading | Definition) -> Reading:
    return Reading([read]) if isinstance(read, Definition) else read
