"""A run with an `output_type`: its answer is read as a value of that type, and asked for once more if it is none."""

from typing import Any

from msgspec.structs import replace

from skilldeck.core.effects import CheckAnswer, Note
from skilldeck.core.errors import Failure
from skilldeck.core.messages import UserMessage
from skilldeck.core.run import Ending, RunSpec
from skilldeck.core.translatable import joined, tr
from skilldeck.engine import keys
from skilldeck.engine.agent import HANDED_OFF, Agent
from skilldeck.engine.results import answer_text
from skilldeck.engine.scope import Scope
from skilldeck.schema.output import OutputChecker

_REGENERATIONS = 1
_CORRECT_IT = "Repeat no call. Give your answer again, corrected, as JSON with nothing else."


async def typed_answer(scope: Scope, agent: Agent, spec: RunSpec, ending: Ending) -> Ending:
    """`ending` is how the agent's conversation has ended so far."""
    attempt = 0
    while ending.status == "done" and ending != HANDED_OFF:
        value, failure = await _read(scope, spec, ending.output, attempt)
        if failure is None:
            return replace(ending, output=value)
        if attempt == _REGENERATIONS:
            return Ending("failed", failure=failure)
        attempt += 1
        await scope.host.perform(
            keys.regeneration(attempt), Note(tr("asked again for the format: {message}", message=failure.message))
        )
        ending = await agent.answer_again(UserMessage(f"{failure.message} {_CORRECT_IT}", True, corrects=True))
    return replace(ending, output=None)


async def _read(scope: Scope, spec: RunSpec, output: Any, attempt: int) -> tuple[Any, Failure | None]:
    value, repairs, failure = OutputChecker(spec.output_schema or {}).parse(answer_text(output))
    if failure:
        return None, failure
    if repairs:
        await scope.host.perform(
            keys.answer_repairs(attempt), Note(tr("repaired the answer: {repairs}", repairs=joined("; ", repairs)))
        )
    if spec.output_type:
        failure = await scope.host.perform(keys.answer_check(attempt), CheckAnswer(value))
    return value, failure
