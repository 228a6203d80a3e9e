"""The kind `preset`."""

from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import Any

from msgspec.structs import replace

from skilldeck.core.data import JsonObject
from skilldeck.core.document import SourceDocument
from skilldeck.core.effects import Outcome
from skilldeck.core.errors import SkilldeckError
from skilldeck.core.kind import Kind, Lookup
from skilldeck.core.reader import Reader
from skilldeck.core.skill import Reading, Skill
from skilldeck.core.text import suggest
from skilldeck.core.translatable import tr
from skilldeck.kinds.preset.body import NAME, PresetBody


class PresetReader(Reader):
    skill_key = "preset"

    def manifest_keys(self) -> Sequence[str]:
        from skilldeck.kinds.preset.manifest import PresetManifest

        return PresetManifest.__struct_fields__

    def read_manifest(self, document: SourceDocument) -> Reading:
        from skilldeck.kinds.preset.manifest import read_manifest

        return Reading([read_manifest(document)])


class PresetKind(Kind[PresetBody]):
    name = NAME
    body_type = PresetBody
    reader = PresetReader()
    interpreted = True
    composite = True

    def body(self, skill: Skill) -> PresetBody:
        body = super().body(skill)
        if skill.uses != (body.skill,):  # permissions and effects are worked out from `uses`
            cause = tr(
                "{skill} is not a complete skill of the kind {name!r}: `uses` must name its target.",
                skill=skill.id,
                name=self.name,
            )
            raise SkilldeckError(cause, tr("Correct its source, and add it again."), file=skill.origin.file)
        return body

    def interpret(self, scope: Any, key: str, skill: Skill, arguments: JsonObject) -> Awaitable[Outcome]:
        from skilldeck.engine.preset import run_preset

        body = self.body(skill)
        return run_preset(scope, key, body.skill, arguments | body.arguments)

    def inherit(self, skill: Skill, find: Lookup) -> Skill:
        body = self.body(skill)
        target = find(body.skill)
        if target is None:
            return skill
        schema = target.input_schema
        remaining = {
            "properties": {name: field for name, field in schema["properties"].items() if name not in body.arguments},
            "required": [name for name in schema.get("required", ()) if name not in body.arguments],
        }
        return replace(
            skill,
            input_schema=schema | remaining,
            output_schema=target.output_schema,
            model_fields=skill.model_fields or target.model_fields,
        )

    def borrows_parameters(self, skill: Skill) -> bool:
        return True

    def constants(self, skill: Skill) -> object:
        return list(self.body(skill).arguments.values())

    def check_links(self, skill: Skill, find: Lookup, known_ids: Callable[[], Iterable[str]]) -> list[SkilldeckError]:
        body, origin = self.body(skill), skill.origin
        target = find(body.skill)
        if target is None:
            cause, mend = tr("There is no skill {skill!r}.", skill=body.skill), tr("Add it first, or with the preset.")
            raise SkilldeckError(cause, mend, file=origin.file, line=origin.line("preset.skill"))
        parameters = target.input_schema["properties"]
        for name in body.arguments.keys() - parameters.keys():
            cause = tr("{target} has no parameter {name!r}.", target=target.id, name=name)
            mend = suggest(name, parameters) or tr(
                "It takes {parameters}.", parameters=", ".join(parameters) or tr("nothing")
            )
            raise SkilldeckError(cause, mend, file=origin.file, line=origin.line(f"preset.arguments.{name}"))
        return []

    def check_export(self, skill: Skill, find: Lookup) -> None:
        from skilldeck.schema.fields import secret_values

        body = self.body(skill)
        target = find(body.skill)
        if target and secret_values(target.input_schema, body.arguments):
            mend = tr("Take it out, provide it as a dependency, and export the new version.")
            raise SkilldeckError(tr("{skill} contains a value for a secret parameter.", skill=skill.id), mend)


KIND = PresetKind()
