"""The kind `guide`, and the two that a call can turn it into: reading a bundled file, and running a script."""

import posixpath

from msgspec.structs import replace

from skilldeck.core.data import JsonObject
from skilldeck.core.kind import Kind
from skilldeck.core.runner import Resources, Runner
from skilldeck.core.skill import SideEffect, Skill

RUN_SCRIPTS = "scripts.run"


class FileKind(Kind):
    name = "guide_file"

    def runner(self, resources: Resources) -> Runner:
        from skilldeck.kinds.guide.runner import FileRunner

        return FileRunner(resources)


class ScriptKind(Kind):
    name = "script"
    default_timeout = 60.0

    def runner(self, resources: Resources) -> Runner:
        from skilldeck.kinds.guide.runner import ScriptRunner

        return ScriptRunner(resources)


class GuideKind(Kind):
    name = "guide"
    variants = (FileKind(), ScriptKind())
    gives_instructions = True

    def runner(self, resources: Resources) -> Runner:
        from skilldeck.kinds.guide.runner import GuideRunner

        return GuideRunner(resources)

    def as_called(self, skill: Skill, arguments: JsonObject) -> Skill:
        if arguments.get("script"):
            return replace(skill, kind=ScriptKind.name, effect="write", permissions=(*skill.permissions, RUN_SCRIPTS))
        if posixpath.normpath(arguments.get("file") or "SKILL.md").lower() != "skill.md":
            return replace(skill, kind=FileKind.name)
        return skill

    def strongest_effect(self, skill: Skill) -> SideEffect:
        """A guide is read, but its scripts are writes."""
        return "write" if skill.body.get("scripts") else skill.effect


KIND = GuideKind()
