"""What differs between two versions, and which of it breaks callers."""

import difflib
from collections.abc import Callable, Iterator
from typing import Any

import msgspec

from skilldeck.core.data import JsonObject, to_json
from skilldeck.core.kind_table import KINDS
from skilldeck.core.run import View
from skilldeck.core.skill import Skill
from skilldeck.registry.registry import Registry
from skilldeck.sources.credentials import mask_credentials

_COMPARED_APART = ("version", "origin", "files", "input_schema", "output_schema")
_LOWER_BOUNDS = ("minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties")
_UPPER_BOUNDS = ("maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties")
_HARMLESS = ("description", "title", "examples", "$comment", "$schema", "deprecated", "secret", "trim")
_NULL = {"type": "null"}
_STRUCTURE = ("properties", "required", "items", "$defs", "definitions")


class Difference(View, frozen=True, kw_only=True):
    path: str
    old: Any
    new: Any
    breaking: bool


class Diff(View, frozen=True, kw_only=True):
    id: str
    old_version: str
    new_version: str
    breaking: bool
    changes: list[Difference]
    files: dict[str, str]  # a unified diff for each stored file that differs


def diff_versions(registry: Registry, skill_id: str, old: str | None = None, new: str | None = None) -> Diff:
    """By default `new` is the newest version, and `old` the one before it."""
    versions = [entry.version for entry in registry.history(skill_id)]
    newer = registry.get(skill_id, new or versions[-1])
    earlier = versions[: versions.index(newer.version)] if newer.version in versions else versions
    older = registry.get(skill_id, old or (earlier[-1] if earlier else newer.version))
    return compare(older, newer, registry.file)


def compare(old: Skill, new: Skill, read_file: Callable[[str], bytes]) -> Diff:
    changes = [
        *_field_changes(old, new),
        *_schema_changes("input_schema", old.input_schema, new.input_schema, is_input=True),
        *_schema_changes("output_schema", old.output_schema or {}, new.output_schema or {}, is_input=False),
    ]

    def lines(skill: Skill, name: str) -> list[str]:
        content = read_file(skill.files[name]) if name in skill.files else b""
        if name.endswith(".py"):
            content = mask_credentials(content).source
        return content.decode(errors="replace").splitlines()

    files = {
        name: "\n".join(
            difflib.unified_diff(
                lines(old, name), lines(new, name), f"{name} ({old.version})", f"{name} ({new.version})", lineterm=""
            )
        )
        for name in sorted(old.files.keys() | new.files.keys())
        if old.files.get(name) != new.files.get(name)
    }
    breaking = any(change.breaking for change in changes)
    return Diff(
        id=new.id, old_version=old.version, new_version=new.version, breaking=breaking, changes=changes, files=files
    )


def _field_changes(old: Skill, new: Skill) -> Iterator[Difference]:
    for name in Skill.__struct_fields__:
        before, after = getattr(old, name), getattr(new, name)
        if name not in _COMPARED_APART and before != after:
            breaking = _breaks_callers(name, old, new)
            before, after = msgspec.json.decode(to_json([before, after]))
            yield Difference(path=name, old=before, new=after, breaking=breaking)


def _breaks_callers(field: str, old: Skill, new: Skill) -> bool:
    if field in ("permissions", "dependencies"):
        return not set(getattr(new, field)) <= set(getattr(old, field))
    if field == "body":
        return old.kind == new.kind and KINDS[new.kind].breaks_callers(old, new)
    if field == "confirm":
        return not old.confirm
    return field in ("approval", "check") and bool(getattr(new, field)) and getattr(old, field) is not True


def _schema_changes(path: str, old: Any, new: Any, *, is_input: bool) -> Iterator[Difference]:
    """Callers break when the input accepts less than it did, or the output promises less."""
    if old == new:
        return
    if not isinstance(old, dict) or not isinstance(new, dict):
        yield Difference(path=path, old=old, new=new, breaking=is_input or old is not None)
        return
    old, new = _comparable(old, is_input=is_input), _comparable(new, is_input=is_input)
    for keyword in sorted((old.keys() | new.keys()) - set(_STRUCTURE)):
        before, after = old.get(keyword), new.get(keyword)
        if before != after:
            breaking = _narrows(keyword, before, after) if is_input else _narrows(keyword, after, before)
            yield Difference(path=f"{path}.{keyword}", old=before, new=after, breaking=breaking)
    yield from _schema_changes(f"{path}.items", old.get("items", {}), new.get("items", {}), is_input=is_input)
    yield from _property_changes(path, old, new, is_input=is_input)
    for group in ("$defs", "definitions"):
        for name in sorted(old.get(group, {}).keys() & new.get(group, {}).keys()):
            yield from _schema_changes(f"{path}.{group}.{name}", old[group][name], new[group][name], is_input=is_input)


def _comparable(schema: JsonObject, *, is_input: bool) -> JsonObject:
    """With "X or null" as one schema, and with what a call does about unknown keys spelt out."""
    choices = schema.get("anyOf", ())
    if len(choices) == 2 and _NULL in choices:
        other = choices[choices[0] == _NULL]
        if isinstance(other, dict) and isinstance(other.get("type"), str):
            schema = other | {key: value for key, value in schema.items() if key != "anyOf"}
            schema["type"] = [other["type"], "null"]
    return {"additionalProperties": False} | schema if is_input and "properties" in schema else schema


def _property_changes(path: str, old: JsonObject, new: JsonObject, *, is_input: bool) -> Iterator[Difference]:
    before, after = old.get("properties", {}), new.get("properties", {})
    for name in before | after:
        place = f"{path}.{name}"
        was_required, is_required = name in old.get("required", ()), name in new.get("required", ())
        if name not in after:
            yield Difference(path=place, old=before[name], new=None, breaking=True)
        elif name not in before:
            yield Difference(path=place, old=None, new=after[name], breaking=is_input and is_required)
        else:
            if was_required != is_required:
                yield Difference(
                    path=f"{place}.required", old=was_required, new=is_required, breaking=is_required == is_input
                )
            yield from _schema_changes(place, before[name], after[name], is_input=is_input)


def _narrows(keyword: str, before: Any, after: Any) -> bool:
    """Whether some value that `before` allowed is refused, or read differently, under `after`."""
    if keyword in _HARMLESS:
        return False
    if keyword == "default":
        return before is not None
    if keyword == "additionalProperties" and (before is False or after is True):
        return False
    if after is None or before is None:
        return after is not None
    if keyword in _LOWER_BOUNDS:
        return bool(after > before)
    if keyword in _UPPER_BOUNDS:
        return bool(after < before)
    if keyword in ("type", "enum", "anyOf"):
        allowed = after if isinstance(after, list) else [after]
        allowed = [*allowed, "integer"] if keyword == "type" and "number" in allowed else allowed
        return any(value not in allowed for value in (before if isinstance(before, list) else [before]))
    return True
