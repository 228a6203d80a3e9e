"""YAML manifests: which kind one belongs to, by its top key or by a key under `skill:`."""

import dataclasses
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from skilldeck.core.document import SourceDocument
from skilldeck.core.kind import Kind
from skilldeck.core.kind_table import KINDS
from skilldeck.core.skill import DEFAULT_KIND, Reading
from skilldeck.core.text import clip, suggest
from skilldeck.core.translatable import tr
from skilldeck.sources.rules import with_rule_code

SKILL_KEY, PACK_KEY = "skill", "pack"


def top_keys() -> Iterator[str]:
    """Lazily, so that the usual keys are found without loading any kind."""
    yield from (SKILL_KEY, PACK_KEY)
    yield from (kind.reader.top_key for kind in KINDS if kind.reader.top_key)


def read_manifest(document: SourceDocument) -> Reading:
    key = top_key(document)
    if key == PACK_KEY:
        raise document.error(key, tr("A pack is declared in a file named pack.yaml."), tr("Rename the file."))
    if key == SKILL_KEY:
        reading = _read_skill(document.child(key))
    else:
        reading = _kind_under(key).reader.read_manifest(document.child(key))
    reading.definitions = [with_rule_code(each, Path(document.file).parent) for each in reading.definitions]
    return reading


def top_key(document: SourceDocument) -> str:
    """The one key of a manifest file, which has keys of its own under it."""
    begin = tr("Begin it with `skill:` or `workflow:`, and indent the rest.")
    if document.data is None:
        raise document.error("", tr("The file is empty."), begin)
    if not isinstance(document.data, dict) or not document.data:
        raise document.error("", tr("This is not a manifest."), begin)
    key, *others = sorted(document.data, key=lambda key: key not in top_keys())
    if key not in top_keys():
        mend = suggest(key.lower(), list(top_keys())) or begin
        raise document.error(key, tr("Unknown top-level key {key!r}.", key=clip(key, 60)), mend)
    if others:
        mend = tr("Give it its own file.") if others[0] in top_keys() else tr("Indent it under `{key}:`.", key=key)
        raise document.error(others[0], tr("{other!r} is beside `{key}`.", other=clip(others[0], 60), key=key), mend)
    if not isinstance(document.data[key], dict):
        first = "id" if key in (SKILL_KEY, PACK_KEY) else _kind_under(key).reader.first_key
        raise document.error(
            key,
            tr("`{key}` must be a mapping of keys to values.", key=key),
            tr("Indent them under it, `{first}:` first.", first=first),
        )
    return str(key)


def _kind_under(key: str) -> Kind[Any]:
    return next(kind for kind in KINDS if kind.reader.top_key == key)


def _read_skill(document: SourceDocument) -> Reading:
    """`document` is what stands under `skill`."""
    kind = _kind_of(document)
    own = kind.reader.manifest_keys()
    for key in document.data:
        if key not in own:
            _check_stray_key(document, key, kind)
    document = dataclasses.replace(document, data={key: value for key, value in document.data.items() if key in own})
    description = document.data.get("description")
    if document.data.get("id") is not None and (description is None or not str(description).strip()):
        raise document.error(
            "description", tr("`description` is missing."), tr("Say what the skill does and when to use it.")
        )
    return kind.reader.read_manifest(document)


def _kind_of(document: SourceDocument) -> Kind[Any]:
    usual = KINDS[DEFAULT_KIND]
    if document.data.keys() <= set(usual.reader.manifest_keys()):
        return usual
    named = (kind for kind in KINDS if kind.reader.skill_key and document.data.get(kind.reader.skill_key) is not None)
    return next(named, usual)


def _check_stray_key(document: SourceDocument, key: str, kind: Kind[Any]) -> None:
    """Another kind's key would be silently ignored, so it may stand only if it is left empty."""
    owners = [other for other in KINDS if key in other.reader.manifest_keys()]
    if not owners:
        known = dict.fromkeys(name for each in (kind, *KINDS) for name in each.reader.manifest_keys())
        mend = suggest(str(key).lower(), known) or tr("The keys are: {known}.", known=", ".join(known))
        raise document.error(key, tr("Unknown key {key}.", key=clip(repr(key), 60)), mend)
    value = document.data[key]
    if value is not None and any(key == owner.reader.skill_key for owner in owners):
        raise document.error(
            key,
            tr("A skill cannot have both `{skill_key}` and `{key}`.", skill_key=kind.reader.skill_key, key=key),
            tr("Keep one."),
        )
    if value:
        raise document.error(
            key,
            tr("`{key}` is for a {owner} skill, and this is a {kind}.", key=key, owner=owners[0].name, kind=kind.name),
            tr("Remove it."),
        )
