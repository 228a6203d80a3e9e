"""Prompt skills: a template that a model carries out."""

from minijinja import Environment, TemplateError

from skilldeck.core.data import JsonObject, to_json
from skilldeck.core.effects import AskModel, Conversation, Outcome
from skilldeck.core.errors import Failure
from skilldeck.core.messages import Message, UserMessage
from skilldeck.core.skill import Skill
from skilldeck.engine.scope import Scope
from skilldeck.schema.describe import for_model
from skilldeck.schema.output import OutputChecker

DEFAULT_TIMEOUT = 120.0
_NARROWING = {"enum", "pattern", "maxLength"}  # any other text needs no word about its format
_CUT_OFF = Failure("invalid_output", "The model's answer was cut off at its output limit.")


async def run_prompt(scope: Scope, key: str, skill: Skill, arguments: JsonObject) -> Outcome:
    try:
        prompt = _render(skill, arguments)
    except TemplateError as error:
        return Outcome(failure=Failure("internal", "The skill's prompt could not be filled in.", detail=str(error)))
    checker = OutputChecker(skill.output_schema) if skill.output_schema else None
    instruction, timeout = format_instruction(skill.output_schema), skill.timeout or DEFAULT_TIMEOUT
    wanted = skill.output_schema if instruction else None
    messages: list[Message] = [UserMessage(prompt + instruction)]
    notes: list[str] = []
    failure: Failure | None = None
    for attempt in range(1 + skill.body.get("regenerations", 1)):
        if failure:
            notes.append(f"asked again for the format: {failure.message}")
            messages.append(format_correction(failure))
        ask = AskModel(Conversation(tuple(messages)), None, skill.body.get("model"), timeout, wanted)
        reply = await scope.host.perform(f"{key}/turn/{attempt}/model", ask)
        if reply.failure or reply.finish == "length":
            return Outcome(failure=reply.failure or _CUT_OFF, notes=tuple(notes))
        if reply.finish == "refusal":
            return Outcome(failure=Failure("model", "The model declined to answer."), notes=tuple(notes))
        if checker is None:
            return Outcome(reply.text.strip())
        value, repairs, failure = checker.parse(reply.text)
        if failure is None:
            return Outcome(value, notes=(*notes, *repairs))
        messages.append(reply)
    return Outcome(failure=failure, notes=tuple(notes))


def format_instruction(output_schema: JsonObject | None) -> str:
    if not output_schema or (output_schema.get("type") == "string" and not _NARROWING & output_schema.keys()):
        return ""
    return f"\n\nAnswer with only JSON that fits this schema: {to_json(for_model(output_schema))}"


def format_correction(failure: Failure) -> UserMessage:
    text = f"{failure.message} Keep the content of your answer, and correct only its format. Reply with nothing else."
    return UserMessage(text, from_runtime=True)


def _render(skill: Skill, arguments: JsonObject) -> str:
    environment = Environment(undefined_behavior="strict", fuel=1_000_000, debug=False, finalizer=_as_text)
    left_out = dict.fromkeys(skill.input_schema["properties"])
    return environment.render_str(skill.body["template"], None, **(left_out | arguments))


def _as_text(value: object) -> object:
    if value is None:
        return ""
    return to_json(value) if isinstance(value, dict | list) else value
