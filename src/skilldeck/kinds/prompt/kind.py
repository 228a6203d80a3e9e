"""The kind `prompt`."""

from collections.abc import Awaitable, Iterable, Mapping, Sequence
from typing import Any, Literal

from skilldeck.core.data import JsonObject
from skilldeck.core.document import SourceDocument
from skilldeck.core.effects import Outcome
from skilldeck.core.kind import CodeAtHand, Flaw, Kind
from skilldeck.core.reader import Reader
from skilldeck.core.skill import Reading, Skill
from skilldeck.kinds.prompt.body import NAME, PromptBody


class PromptReader(Reader):
    skill_key = "prompt"

    def manifest_keys(self) -> Sequence[str]:
        from skilldeck.kinds.prompt.manifest import PromptManifest

        return PromptManifest.__struct_fields__

    def read_manifest(self, document: SourceDocument) -> Reading:
        from skilldeck.kinds.prompt.manifest import read_manifest

        return Reading([read_manifest(document)])


class PromptKind(Kind[PromptBody]):
    name = NAME
    body_type = PromptBody
    reader = PromptReader()
    interpreted = True
    default_timeout = 120.0
    timeout_when_absent = 120.0
    lint_rules: Mapping[str, Literal["error", "warning"]] = {"no-output-constraint": "warning"}

    def interpret(self, scope: Any, key: str, skill: Skill, arguments: JsonObject) -> Awaitable[Outcome]:
        from skilldeck.engine.prompt import Asking, run_prompt

        body = self.body(skill)
        left_out = dict.fromkeys(skill.input_schema["properties"])
        timeout = skill.timeout or self.default_timeout
        asking = Asking(skill.output_schema, body.model, timeout, body.regenerations)
        return run_prompt(scope, key, body.template, left_out | arguments, asking)

    def text(self, skill: Skill) -> str:
        return self.body(skill).template

    def lint(self, skill: Skill, code: CodeAtHand) -> Iterable[Flaw]:
        from skilldeck.kinds.prompt.lint import check_output

        return check_output(skill, self.text(skill))

    def directions(self, skill: Skill) -> tuple[str, str]:
        return "Fill the inputs into this template, and do what it says.", self.text(skill)


KIND = PromptKind()
