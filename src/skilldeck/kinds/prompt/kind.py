"""The kind `prompt`."""

from collections.abc import Awaitable
from typing import Any

from skilldeck.core.data import JsonObject
from skilldeck.core.effects import Outcome
from skilldeck.core.kind import Kind
from skilldeck.core.skill import Skill


class PromptKind(Kind):
    name = "prompt"
    interpreted = True

    def interpret(self, scope: Any, key: str, skill: Skill, arguments: JsonObject) -> Awaitable[Outcome]:
        from skilldeck.engine.prompt import run_prompt

        return run_prompt(scope, key, skill, arguments)


KIND = PromptKind()
