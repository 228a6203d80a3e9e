"""Presets: a call that becomes a call to another skill."""

from skilldeck.core.data import JsonObject
from skilldeck.core.effects import Outcome, Prepare
from skilldeck.engine import keys
from skilldeck.engine.call import call_skill
from skilldeck.engine.scope import Scope


async def run_preset(scope: Scope, key: str, target: str, arguments: JsonObject) -> Outcome:
    """`target` is "id" or "id@version"."""
    skill_id, _, version = target.partition("@")
    _, outcome = await call_skill(scope, keys.preset_target(key), Prepare(skill_id, arguments, version or None))
    return Outcome(outcome.value, outcome.failure)
