"""The manifest of an exported folder: all that a SKILL.md cannot say, so that `add` gives the same skill back."""

import dataclasses
from pathlib import Path
from typing import Literal

import msgspec
from msgspec.structs import replace

from skilldeck.core import limits
from skilldeck.core.data import JsonObject, Record
from skilldeck.core.errors import SkilldeckError
from skilldeck.core.skill import Definition, Origin, Pack, Reading, Skill
from skilldeck.kinds.guide.reader import MANIFEST_FILE, read_guide
from skilldeck.schema.normalise import normalise_full
from skilldeck.sources.code import Bundle
from skilldeck.sources.documents import Document, read_text
from skilldeck.sources.fields import check_version, errors_at, id_problem, schema_errors

CODE_FOLDER = "scripts"

_BODY_KEYS = {
    "function": (),
    "prompt": ("template",),
    "preset": ("skill", "arguments"),
    "workflow": ("steps",),
    "guide": ("instructions", "frontmatter", "scripts"),
    "mcp": ("file", "server", "tool"),
    "openapi": (),
}
_AGAIN = "Export the skill again."


class GuideFacts(Record, frozen=True, forbid_unknown_fields=True):
    """For a guide, the SKILL.md is the definition."""

    id: str
    frontmatter: JsonObject = {}  # as it was written, where the standard does not allow that
    pack: Pack | None = None


class Exported(Record, frozen=True, forbid_unknown_fields=True):
    format: Literal[1]
    skill: Skill | None = None
    guide: GuideFacts | None = None
    pinned: bool = False  # not the active version, but one that a workflow or preset names
    includes: tuple[str, ...] = ()  # the folders of a pack's skills, and of those that the skill calls


def read_exported(folder: Path, *, included: bool = False) -> Reading:
    path = folder / MANIFEST_FILE
    if included and not path.exists():
        return read_guide(folder / "SKILL.md", {})
    try:
        exported = msgspec.json.decode(read_text(path, limits.STORED_FILE_BYTES), type=Exported)
    except (msgspec.DecodeError, RecursionError) as error:
        raise SkilldeckError(f"This is not an exported manifest: {error}.", _AGAIN, file=path) from None
    document = Document(None, str(path))
    reading = Reading()
    with errors_at(document, ""):
        for name in () if included else exported.includes:
            bundle = Bundle(folder)
            part = read_exported(folder / bundle.name_of(bundle.root / name), included=True)
            reading.definitions += part.definitions
            reading.warnings += part.warnings
        reading.definitions.sort(key=lambda each: not each.review)
        if facts := exported.guide:
            guide = read_guide(folder / "SKILL.md", facts.frontmatter)
            [definition] = guide.definitions
            skill = replace(definition.skill, id=facts.id, pack=facts.pack)
            skill = replace(skill, name=skill.name or (definition.skill.id if definition.skill.id != facts.id else ""))
            reading.definitions.append(dataclasses.replace(definition, skill=skill))
            reading.warnings += guide.warnings
        elif exported.skill:
            reading.definitions.append(_definition(exported.skill, folder, document, pinned=exported.pinned))
        for each in reading.definitions:
            if problem := id_problem(each.skill.id):
                raise SkilldeckError(*problem)
    return reading


def files_folder(skill: Skill) -> str:
    """Where in its exported folder a skill's stored files lie."""
    return "" if skill.kind == "guide" else CODE_FOLDER


def _definition(skill: Skill, folder: Path, document: Document, *, pinned: bool) -> Definition:
    needed = _BODY_KEYS.get(skill.kind)
    if needed is None or not skill.body.keys() >= set(needed) or (skill.kind == "preset" and not skill.uses):
        raise SkilldeckError(f"This is not a whole skill of the kind {skill.kind!r}.", _AGAIN)
    check_version(document, skill.version)
    with schema_errors(document, "input_schema"):
        inputs = normalise_full(skill.input_schema, role="input")
    with schema_errors(document, "output_schema"):
        normalise_full(skill.output_schema, role="output")
    bundle = Bundle(folder / files_folder(skill))
    if not bundle.root.is_relative_to(folder.resolve()):
        raise SkilldeckError(f"{CODE_FOLDER} leads outside the skill's folder.", _AGAIN)
    for name in skill.files:
        bundle.add(bundle.root / name)
    # Edited code is a new version, and the registry numbers it.
    version = skill.version if bundle.files == skill.files else ""
    skill = replace(skill, version=version, input_schema=inputs, files=bundle.files, origin=Origin(document.file))
    return Definition(skill, bundle.contents, review=pinned)
