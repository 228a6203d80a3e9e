"""The manifest of an exported folder: all that a SKILL.md cannot say, so that `add` gives the same skill back."""

import dataclasses
from pathlib import Path
from typing import Literal

import msgspec
from msgspec.structs import replace

from skilldeck.core import limits
from skilldeck.core.data import JsonObject
from skilldeck.core.document import SourceDocument
from skilldeck.core.errors import SkilldeckError
from skilldeck.core.kind_table import KINDS
from skilldeck.core.skill import Definition, Origin, Pack, Reading, Skill
from skilldeck.core.stored import Stored, from_stored_json
from skilldeck.kinds.guide.body import is_guide
from skilldeck.kinds.guide.reader import MANIFEST_FILE, read_guide
from skilldeck.schema.normalise import normalise_full
from skilldeck.sources.code import Bundle
from skilldeck.sources.documents import read_text
from skilldeck.sources.fields import check_version, errors_at, id_problem, schema_errors

CODE_FOLDER = "scripts"

_AGAIN = "Export the skill again."


class GuideFacts(Stored, frozen=True, forbid_unknown_fields=True):
    """For a guide, the SKILL.md is the definition."""

    id: str
    frontmatter: JsonObject = {}  # as it was written, where the standard does not allow that
    pack: Pack | None = None


class Exported(Stored, frozen=True, forbid_unknown_fields=True):
    format: Literal[1]
    skill: Skill | None = None
    guide: GuideFacts | None = None
    pinned: bool = False  # not the active version, but one that a workflow or preset names
    includes: tuple[str, ...] = ()  # the folders of a pack's skills, and of those that the skill calls


def read_skill_md(path: Path) -> Reading:
    if (path.parent / MANIFEST_FILE).is_file():
        return read_exported(path.parent)
    return read_guide(path, {})


def read_exported(folder: Path, *, included: bool = False) -> Reading:
    path = folder / MANIFEST_FILE
    if included and not path.exists():
        return read_guide(folder / "SKILL.md", {})
    try:
        exported = from_stored_json(read_text(path, limits.STORED_FILE_BYTES), Exported)
    except (msgspec.DecodeError, RecursionError) as error:
        raise SkilldeckError(f"This is not an exported manifest: {error}.", _AGAIN, file=path) from None
    document = SourceDocument(None, str(path))
    reading = Reading()
    with errors_at(document, ""):
        for name in () if included else exported.includes:
            bundle = Bundle(folder)
            reading.extend(read_exported(folder / bundle.name_of(bundle.root / name), included=True))
        reading.definitions.sort(key=lambda each: not each.review)
        if facts := exported.guide:
            guide = read_guide(folder / "SKILL.md", facts.frontmatter)
            [definition] = guide.definitions
            skill = replace(definition.skill, id=facts.id, pack=facts.pack)
            if not skill.name and definition.skill.id != facts.id:
                skill = replace(skill, name=definition.skill.id)
            guide.definitions = [dataclasses.replace(definition, skill=skill)]
            reading.extend(guide)
        elif exported.skill:
            reading.definitions.append(_definition(exported.skill, folder, document, pinned=exported.pinned))
        for each in reading.definitions:
            if problem := id_problem(each.skill.id):
                raise SkilldeckError(*problem)
    return reading


def files_folder(skill: Skill) -> str:
    """Where in its exported folder a skill's stored files lie."""
    return "" if is_guide(skill) else CODE_FOLDER


def _definition(skill: Skill, folder: Path, document: SourceDocument, *, pinned: bool) -> Definition:
    KINDS[skill.kind].body(skill)  # refuses one that is not whole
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
    return Definition(skill, bundle.contents, review=pinned, as_stored=True)
