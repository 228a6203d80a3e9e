"""The two prompts that SmolLM2 can follow: one that only calls, and one that only answers."""

import json
import re
from collections.abc import Sequence
from typing import Any

from skilldeck.core.data import JsonObject
from skilldeck.core.model import Tool
from skilldeck.models.local.exchange import Exchange, PlannedCall, arguments_of
from skilldeck.models.names import wire_name
from skilldeck.models.target import describe

# The model was trained on these very words, which are from its card (HuggingFaceTB, Apache-2.0).
_CALLING = """\
You are an expert in composing functions. You are given a question and a set of possible functions.\x20
Based on the question, you will need to make one or more function/tool calls to achieve the purpose.\x20
If none of the functions can be used, point it out and refuse to answer.\x20
If the given question lacks the parameters required by the function, also point it out.

You have access to the following tools:
<tools>TOOLS</tools>

The output MUST strictly adhere to the following format, and NO other text MUST be included.
The example format is as follows. Please make sure the parameter type is correct. \
If no function call is needed, please make the tool calls an empty list '[]'.
<tool_call>[
{"name": "func_name1", "arguments": {"argument1": "value1", "argument2": "value2"}},
... (more tool calls as required)
]</tool_call>"""
_ASSISTANT = "<|im_start|>assistant\n"
_PLAIN = "You are a helpful AI assistant."
_CONTROL_TOKEN = re.compile(r"<\|(?=im_start|im_end|endoftext)")
_UNSHOWN_KEYWORDS = ("minimum", "maximum", "maxLength", "minLength", "maxItems", "additionalProperties")


def calling_start(system: str, tools: Sequence[Tool]) -> str:
    """Sorted, so that a hand dealt in another order finds the same saved state."""
    definitions = [
        {"name": wire_name(tool.name), "description": describe(tool), "parameters": _parameters(tool.parameters)}
        for tool in sorted(tools, key=lambda tool: tool.name)
    ]
    return turn("system", f"{system}\n\n{_CALLING.replace('TOOLS', _json(definitions))}".lstrip())


def calling_rest(exchange: Exchange, question: str) -> str:
    return "".join(turn(*said) for said in (*exchange.earlier, ("user", question))) + _ASSISTANT


def with_facts(exchange: Exchange) -> str:
    """The question, with the results as if the user had said them: only then does the model pass them on."""
    facts = []
    for step in exchange.steps:
        if step.result.ok:
            fields = step.value if isinstance(step.value, dict) else {_subject(step): step.value}
            facts += [f"The {_spoken(name)} is {_plain(value)}." for name, value in fields.items()]
    return " ".join([exchange.question, *facts])


def correction(exchange: Exchange, failed: Sequence[PlannedCall]) -> str:
    return "\n".join([with_facts(exchange), *(f"Note: {step.value}" for step in failed)])


def answering(system: str, exchange: Exchange) -> str:
    """Shown a tool's response as such, the model echoes it or calls again. Shown plain facts, it answers."""
    question = exchange.question
    if exchange.steps:
        question = f"Results:\n{results(exchange)}\n\nUsing these results, answer this: {question}"
    return turn("system", system or _PLAIN) + calling_rest(exchange, f"{question} {exchange.reminder}".rstrip())


def answer_opening(exchange: Exchange) -> str:
    """Left to begin by itself after a chain of calls, the model explains how to write them."""
    return "According to the results," if len(exchange.rounds) > 1 and exchange.question.isascii() else ""


def results(exchange: Exchange) -> str:
    # A failure that was put right is no longer news.
    return "\n".join(_fact(step) for step in exchange.steps if step.result.ok or step in exchange.rounds[-1])


def _fact(step: PlannedCall) -> str:
    arguments = ", ".join(f"{name}={_json(value)}" for name, value in arguments_of(step.call).items())
    return f"{step.call.name}({arguments}) {'=' if step.result.ok else 'failed:'} {_plain(step.value)}"


def _subject(step: PlannedCall) -> str:
    return _spoken(step.call.name.removeprefix("get_"))


def _spoken(name: str) -> str:
    return name.replace("_", " ")


def _plain(value: Any) -> str:
    return value if isinstance(value, str) else _json(value)


def turn(role: str, text: str) -> str:
    return f"<|im_start|>{role}\n{_CONTROL_TOKEN.sub('< |', text)}<|im_end|>\n"


def _parameters(schema: JsonObject) -> JsonObject:
    """Flat, since the model copies a schema's own keys into its arguments, and each token costs a CPU 30 ms."""
    parameters = {}
    for name, field in schema.get("properties", {}).items():
        shown = {k: v for k, v in field.items() if k not in _UNSHOWN_KEYWORDS} if isinstance(field, dict) else {}
        if name not in schema.get("required", ()) and "default" not in shown:
            shown["description"] = f"Optional. {shown.get('description', '')}".strip()
        parameters[name] = shown
    return parameters | {key: schema[key] for key in ("$defs", "definitions") if key in schema}


def _json(value: Any) -> str:
    """With the spaces that the model saw in training."""
    return json.dumps(value, ensure_ascii=False, default=float)
