"""A skill's schemas, rewritten for providers that refuse or drop parts of them. Calls are held to the originals."""

import re
from collections.abc import Callable, Mapping
from typing import Any, TypeVar
from urllib.parse import unquote

import msgspec

from skilldeck.core.data import JsonObject, digest, to_json
from skilldeck.core.model import Tool
from skilldeck.schema.keywords import descend, resolve

T = TypeVar("T")

_TOOLS_KEPT = 4096
_PLAIN_KEY = re.compile(r"[a-zA-Z0-9_.-]{1,64}")
_NOT_IN_A_KEY = re.compile(r"[^a-zA-Z0-9.-]+")
_KEPT_BY_OLLAMA = ("type", "description", "enum", "required")
_NOT_WORTH_TELLING = ("$defs", "definitions", "$id", "$anchor", "discriminator")
_INLINED_PARTS = 500  # references that repeat each other could otherwise grow without bound
_STRICT_KEYWORDS = {
    *("type", "description", "title", "enum", "const", "anyOf", "$ref", "$defs", "$schema"),
    *("properties", "required", "additionalProperties", "items", "minItems", "maxItems"),
    *("pattern", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "format"),
}
_STRICT_FORMATS = (None, "date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid")
_STRICT_DEPTH = 16  # steps in a path, which are two for each level of nesting


def once_for_each_tool(rewrite: Callable[[Tool], T]) -> Callable[[Tool], T]:
    """A tool holds dicts and cannot be hashed. Each entry keeps its tool alive, so that its id() is not reused."""
    done: dict[int, tuple[Tool, T]] = {}

    def cached(tool: Tool) -> T:
        entry = done.get(id(tool))
        if entry is None:
            if len(done) >= _TOOLS_KEPT:
                done.clear()
            entry = done[id(tool)] = tool, rewrite(tool)
        return entry[1]

    return cached


def plain_keys(schema: JsonObject) -> dict[str, str]:
    """A stand-in for each property's name that Anthropic refuses. It depends on no other name, so it never shifts."""
    names = (name for _, part in descend(schema) for name in part.get("properties", ()))
    return {name: _plain_key(name) for name in names if not _PLAIN_KEY.fullmatch(name)}


def _plain_key(name: str) -> str:
    stem = _NOT_IN_A_KEY.sub("_", name).strip("_") or "field"
    return f"{stem[:55]}_{digest(name)[:8]}"


def with_keys(schema: JsonObject, keys: Mapping[str, str]) -> JsonObject:
    """The schema with its properties renamed. Each keeps its own name in its description."""
    renamed = _copy(schema)
    for _, part in list(descend(renamed)):
        for name, field in part.get("properties", {}).items():
            if name in keys and isinstance(field, dict):
                field["description"] = f"{name}: {field.get('description', '')}".removesuffix(": ")
        for keyword in ("properties", "dependentSchemas", "dependentRequired"):
            if keyword in part:
                part[keyword] = {keys.get(name, name): held for name, held in part[keyword].items()}
        for names in (part.get("required", []), *part.get("dependentRequired", {}).values()):
            names[:] = [keys.get(name, name) for name in names]
        if "/properties/" in part.get("$ref", ""):
            part["$ref"] = "/".join(keys.get(unquote(step), step) for step in part["$ref"].split("/"))
    return renamed


def value_with_keys(value: Any, keys: Mapping[str, str]) -> Any:
    if isinstance(value, dict):
        return {keys.get(name, name): value_with_keys(item, keys) for name, item in value.items()}
    if isinstance(value, list):
        return [value_with_keys(item, keys) for item in value]
    return value


def with_own_keys(arguments: str, keys: Mapping[str, str]) -> str:
    """Stand-ins are replaced in the text itself, so that all else reaches the parser as it came."""
    names = {stand_in: name for name, stand_in in keys.items()}
    a_key = rf'"({"|".join(map(re.escape, names))})"(?=\s*:)'
    return re.sub(a_key, lambda found: to_json(names[found[1]]), arguments)


def with_types_in_branches(schema: JsonObject) -> JsonObject:
    """Moonshot refuses `type` beside `anyOf`."""
    moved = _copy(schema)
    for _, part in descend(moved):
        if "anyOf" in part and "type" in part:
            kind = part.pop("type")
            for branch in part["anyOf"]:
                if isinstance(branch, dict) and "$ref" not in branch:
                    branch.setdefault("type", kind)
    return moved


def for_ollama(schema: JsonObject) -> JsonObject:
    """Ollama keeps only a few keywords. References are written out, and the other rules go into descriptions."""
    parts = 0

    def kept(part: Any, within: tuple[str, ...]) -> JsonObject:
        nonlocal parts
        parts += 1
        rules, within = _merged(part, schema, within, follow=parts < _INLINED_PARTS)
        if "const" in rules:
            rules["enum"] = [rules.pop("const")]
        result = {keyword: rules.pop(keyword) for keyword in _KEPT_BY_OLLAMA if keyword in rules}
        if "properties" in rules:
            result["properties"] = {name: kept(field, within) for name, field in rules.pop("properties").items()}
        if "items" in rules:
            result["items"] = kept(rules.pop("items"), within)
        if branches := [*rules.pop("anyOf", ()), *rules.pop("oneOf", ())]:
            result["anyOf"] = [kept(branch, within) for branch in branches]
        if isinstance(rules.get("additionalProperties"), dict):
            rules["additionalProperties"] = kept(rules["additionalProperties"], within)
        else:
            rules.pop("additionalProperties", None)
        told = [f"{keyword}: {to_json(rule)}" for keyword, rule in rules.items() if keyword not in _NOT_WORTH_TELLING]
        if told:
            result["description"] = f"{result.get('description', '')} ({', '.join(told)})".lstrip()
        return result

    return kept(schema, ())


def _merged(
    part: Any, root: JsonObject, within: tuple[str, ...], *, follow: bool
) -> tuple[JsonObject, tuple[str, ...]]:
    """A schema's own rules with those of its `$ref` and `allOf`. `within` are the references that led here."""
    rules = dict(part) if isinstance(part, dict) else {}
    inherited = list(rules.pop("allOf", ()))
    if reference := rules.pop("$ref", None):
        _, target = resolve(root, reference) or ((), {})
        if isinstance(target, dict) and (reference in within or not follow):
            target = {"type": target.get("type", "object")}
        inherited.append(target)
        within = (*within, reference)
    for other in inherited:
        more, within = _merged(other, root, within, follow=follow)
        if "properties" in more and "properties" in rules:
            rules["properties"] = more["properties"] | rules["properties"]
        if "required" in more and "required" in rules:
            rules["required"] = list(dict.fromkeys([*more["required"], *rules["required"]]))
        rules = more | rules
    return rules, within


def is_strict(schema: JsonObject) -> bool:
    """Whether it is within the subset that OpenAI calls strict: every object closed, and every property required."""
    for path, part in descend(schema):
        if part.keys() - _STRICT_KEYWORDS or part.get("format") not in _STRICT_FORMATS or len(path) > _STRICT_DEPTH:
            return False
        if "$ref" in part:
            if not part["$ref"].startswith("#/$defs/") or part.keys() - {"$ref", "$defs"}:
                return False
        elif "type" not in part and "anyOf" not in part:
            return False
        kinds = part.get("type", ())
        if "array" in kinds and not isinstance(part.get("items"), dict):
            return False
        if "object" in kinds and not _is_closed(part):
            return False
    return True


def _is_closed(part: JsonObject) -> bool:
    fields = part.get("properties", {})
    if part.get("additionalProperties") is not False or set(part.get("required", ())) != fields.keys():
        return False
    return all(isinstance(field, dict) for field in fields.values())


def _copy(schema: JsonObject) -> JsonObject:
    copied: JsonObject = msgspec.json.decode(msgspec.json.encode(schema))
    return copied
