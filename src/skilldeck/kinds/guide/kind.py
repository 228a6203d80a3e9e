"""The kind `guide`, and the two that a call can turn it into: reading a bundled file, and running a script."""

import posixpath
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from skilldeck.core.data import JsonObject
from skilldeck.core.errors import SkilldeckError
from skilldeck.core.kind import Kind
from skilldeck.core.reader import Reader, SourceFile
from skilldeck.core.runner import Resources, Runner
from skilldeck.core.skill import Reading, SideEffect, Skill
from skilldeck.kinds.guide.body import NAME, SKILL_MD, STANDARD_FOLDERS, GuideBody, is_skill_md

RUN_SCRIPTS = "scripts.run"


class GuideReader(Reader):
    folder_file = SKILL_MD
    bundled_folders = STANDARD_FOLDERS

    def claims(self, file: SourceFile) -> bool:
        return is_skill_md(file.path)

    def finds_skills_in(self, file: SourceFile) -> bool | None:
        return is_skill_md(file.path) or None

    def read_file(self, file: SourceFile, options: dict[str, Any]) -> Reading:
        from skilldeck.kinds.guide.exported import read_skill_md
        from skilldeck.sources.options import refuse_options

        refuse_options(options, file.path)
        return read_skill_md(file.path)

    def settle(self, reading: Reading, root: Path) -> None:
        from skilldeck.kinds.guide.reader import set_apart

        set_apart(reading, root)


class _Variant(Kind[GuideBody]):
    def body(self, skill: Skill) -> GuideBody:
        raise SkilldeckError(f"Only a call is of the kind {self.name!r}.", f"Write {NAME!r}.", file=skill.origin.file)


class FileKind(_Variant):
    name = "guide_file"

    def runner(self, resources: Resources) -> Runner:
        from skilldeck.kinds.guide.runner import FileRunner

        return FileRunner(resources)


class ScriptKind(_Variant):
    name = "script"
    default_timeout = 60.0

    def runner(self, resources: Resources) -> Runner:
        from skilldeck.kinds.guide.runner import ScriptRunner

        return ScriptRunner(resources)


class GuideKind(Kind[GuideBody]):
    name = NAME
    body_type = GuideBody
    reader = GuideReader()
    variants = (FileKind(), ScriptKind())
    gives_instructions = True

    def text(self, skill: Skill) -> str:
        return self.body(skill).instructions

    def runner(self, resources: Resources) -> Runner:
        from skilldeck.kinds.guide.runner import GuideRunner

        return GuideRunner(resources)

    def as_called(self, skill: Skill, arguments: JsonObject) -> Skill:
        if arguments.get("script"):
            return replace(skill, kind=ScriptKind.name, effect="write", permissions=(*skill.permissions, RUN_SCRIPTS))
        if posixpath.normpath(arguments.get("file") or SKILL_MD).lower() != SKILL_MD:
            return replace(skill, kind=FileKind.name)
        return skill

    def strongest_effect(self, skill: Skill) -> SideEffect:
        """A guide is read, but its scripts are writes."""
        return "write" if self.body(skill).scripts else skill.effect


KIND = GuideKind()
