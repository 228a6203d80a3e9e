"""Prompt skills: a template that a model carries out."""

from typing import NamedTuple

from minijinja import Environment, TemplateError

from skilldeck.core.data import JsonObject, to_json
from skilldeck.core.effects import AskModel, Conversation, Outcome, timeout_within
from skilldeck.core.errors import Failure
from skilldeck.core.messages import Message, UserMessage
from skilldeck.core.translatable import tr
from skilldeck.engine import keys
from skilldeck.engine.scope import Scope
from skilldeck.schema.describe import for_model
from skilldeck.schema.output import OutputChecker

_NARROWING = {"enum", "pattern", "maxLength"}  # any other text needs no word about its format
_CUT_OFF = Failure("invalid_output", tr("The model's answer was cut off at its output limit."))


class Asking(NamedTuple):
    """How a model is asked for one answer."""

    output_schema: JsonObject | None
    model: str | None
    timeout: float
    regenerations: int


async def run_prompt(scope: Scope, key: str, template: str, values: JsonObject, asking: Asking) -> Outcome:
    environment = Environment(undefined_behavior="strict", fuel=1_000_000, debug=False, finalizer=_as_text)
    try:
        prompt = environment.render_str(template, None, **values)
    except TemplateError as error:
        return Outcome(failure=Failure("internal", tr("The skill's prompt could not be filled in."), detail=str(error)))
    return await ask_for_answer(scope, key, prompt, asking)


async def ask_for_answer(scope: Scope, key: str, prompt: str, asking: Asking) -> Outcome:
    checker = OutputChecker(asking.output_schema) if asking.output_schema else None
    instruction = format_instruction(asking.output_schema)
    wanted = asking.output_schema if instruction else None
    messages: list[Message] = [UserMessage(prompt + instruction)]
    timeout = timeout_within(scope.within, asking.timeout)
    notes: list[str] = []
    failure: Failure | None = None
    for attempt in range(1 + asking.regenerations):
        if failure:
            notes.append(tr("asked again for the format: {message}", message=failure.message))
            messages.append(format_correction(failure))
        ask = AskModel(Conversation(tuple(messages)), None, asking.model, timeout, wanted, scope.within)
        reply = await scope.host.perform(keys.model(keys.turn(key, attempt)), ask)
        if reply.failure or reply.finish == "length":
            return Outcome(failure=reply.failure or _CUT_OFF, notes=tuple(notes))
        if reply.finish == "refusal":
            return Outcome(failure=Failure("model", tr("The model declined to answer.")), notes=tuple(notes))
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


def _as_text(value: object) -> object:
    if value is None:
        return ""
    return to_json(value) if isinstance(value, dict | list) else value
