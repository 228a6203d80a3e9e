"""The kind `preset`."""

from collections.abc import Awaitable
from typing import Any

from skilldeck.core.data import JsonObject
from skilldeck.core.effects import Outcome
from skilldeck.core.kind import Kind
from skilldeck.core.skill import Skill


class PresetKind(Kind):
    name = "preset"
    interpreted = True

    def interpret(self, scope: Any, key: str, skill: Skill, arguments: JsonObject) -> Awaitable[Outcome]:
        from skilldeck.engine.preset import run_preset

        return run_preset(scope, key, skill.uses[0], arguments | skill.body["arguments"])


KIND = PresetKind()
