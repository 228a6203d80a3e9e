"""The two kinds of step that a model carries out."""

from skilldeck.core.effects import Outcome, Select
from skilldeck.core.errors import Failure
from skilldeck.core.messages import UserMessage
from skilldeck.core.skill import Skill
from skilldeck.engine.agent import Agent
from skilldeck.engine.prompt import format_correction, format_instruction, run_prompt
from skilldeck.engine.scope import Scope
from skilldeck.engine.workflow.plan import Step
from skilldeck.schema.output import OutputChecker

_CORRECTIONS = 1


async def answer_prompt(scope: Scope, key: str, step: Step, prompt: str) -> Outcome:
    """As a prompt skill would. The text goes in as a value, so nothing in it is evaluated again."""
    body = {"template": "{{ text }}", "model": step.model}
    skill = Skill("", "", kind="prompt", body=body, output_schema=step.output_schema)
    return await run_prompt(scope, key, skill, {"text": prompt})


async def pursue_goal(scope: Scope, key: str, step: Step, goal: str) -> Outcome:
    hand = await scope.host.perform(f"{key}/select", Select(goal, only=step.skills))
    if not hand.skills and not hand.more:  # the model could only make its answer up
        message = f"None of its skills ({', '.join(step.skills)}) can be offered."
        return Outcome(failure=Failure("unavailable", message, " ".join(hand.warnings)))
    agent = Agent(scope, f"{key}/", hand, model=step.model)
    message_to_model = UserMessage(goal + format_instruction(step.output_schema))
    notes: list[str] = []
    for _ in range(1 + _CORRECTIONS):
        ending = await agent.answer(message_to_model)
        if ending.failure or step.output_schema is None:
            return Outcome(ending.output, ending.failure)
        value, repairs, failure = OutputChecker(step.output_schema).parse(ending.output)
        if failure is None:
            return Outcome(value, notes=(*notes, *repairs))
        notes.append(f"asked again for the format: {failure.message}")
        message_to_model = format_correction(failure)
    return Outcome(failure=failure)
