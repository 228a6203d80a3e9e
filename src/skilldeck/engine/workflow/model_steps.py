"""The two kinds of step that a model carries out."""

from skilldeck.core.effects import Outcome, Select
from skilldeck.core.errors import Failure
from skilldeck.core.messages import UserMessage
from skilldeck.core.translatable import joined, tr
from skilldeck.engine import keys
from skilldeck.engine.agent import Agent
from skilldeck.engine.prompt import Asking, ask_for_answer, format_correction, format_instruction
from skilldeck.engine.scope import Scope
from skilldeck.engine.workflow.plan import PlanStep
from skilldeck.schema.output import OutputChecker

_CORRECTIONS = 1
_PROMPT_SECONDS = 120.0


async def answer_prompt(scope: Scope, key: str, step: PlanStep, prompt: str) -> Outcome:
    """As a prompt skill would, but nothing in the text is evaluated again."""
    return await ask_for_answer(
        scope, key, prompt, Asking(step.output_schema, step.model, _PROMPT_SECONDS, _CORRECTIONS)
    )


async def pursue_goal(scope: Scope, key: str, step: PlanStep, goal: str) -> Outcome:
    hand = await scope.host.perform(keys.select(key), Select(goal, only=step.skills))
    if not hand.skills and not hand.more:  # the model could only make its answer up
        message = tr("None of its skills ({skills}) can be offered.", skills=", ".join(step.skills))
        return Outcome(failure=Failure("unavailable", message, joined(" ", hand.warnings)))
    agent = Agent(scope, key, hand, model=step.model)
    message_to_model = UserMessage(goal + format_instruction(step.output_schema))
    notes: list[str] = []
    for _ in range(1 + _CORRECTIONS):
        ending = await agent.answer(message_to_model)
        if ending.failure or step.output_schema is None:
            return Outcome(ending.output, ending.failure)
        value, repairs, failure = OutputChecker(step.output_schema).parse(ending.output)
        if failure is None:
            return Outcome(value, notes=(*notes, *repairs))
        notes.append(tr("asked again for the format: {message}", message=failure.message))
        message_to_model = format_correction(failure)
    return Outcome(failure=failure)
